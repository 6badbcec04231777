"""Prepares each new map for the localizer, in the background."""

from __future__ import annotations

from collections.abc import Callable

import torch

from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.matching.grid import Grid
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.ros.background import Background
from discofloc_ros.ros.log import Log
from discofloc_ros.ros.table_source import TableSource


class MapLoader:
    """Hands over a map's grid, and later its table, unless a newer map has overtaken it.

    It belongs to one thread, on which `order` runs what it is given.
    """

    def __init__(
        self,
        log: Log,
        order: Callable[[Callable[[], None]], None],
        take_grid: Callable[[Grid], None],
        take_table: Callable[[RayTable], None],
    ) -> None:
        self._log, self._order = log, order
        self._take_grid, self._take_table = take_grid, take_table
        self._waiting: tuple[FloorPlan, bool] | None = None
        self._job: Background | None = None
        self.tables = TableSource(log)

    @property
    def is_busy(self) -> bool:
        return self._waiting is not None or self._job is not None

    def request(self, plan: FloorPlan, table_expected: bool) -> None:
        self.cancel()
        self._waiting = plan, table_expected

    def start(self, device: torch.device) -> None:
        """Begins on the map that waits, if one does. The device is known once the model is."""
        if self._waiting is None:
            return
        (plan, table_expected), self._waiting = self._waiting, None

        def load(job: Background) -> None:
            table = None
            try:
                grid = Grid(plan, device)
                self._order(lambda: self._hand_over(job, grid))
                # These take up to a second, for which tracking on the old map need not stop.
                _ = grid.caster, grid.shows_furniture
                table = self.tables.table_for(grid, table_expected, job)
            finally:
                self._order(lambda: self._finish(job, table))

        self._job = Background(self._log, load)

    def cancel(self) -> None:
        if self._job is not None:
            self._job.cancel()
        self._waiting = self._job = None

    def _hand_over(self, job: Background, grid: Grid) -> None:
        if job is self._job:
            self._take_grid(grid)

    def _finish(self, job: Background, table: RayTable | None) -> None:
        if job is self._job:
            self._job = None
            if table is not None:
                self._take_table(table)
