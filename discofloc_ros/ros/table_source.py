"""Finds a map's ray table for `floc_node`: on the topic, in the cache, or by casting it."""

from __future__ import annotations

import time

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.matching.grid import Grid
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.io.documents import reading
from discofloc_ros.io.table_file import stored_or_cast, table_from_bytes
from discofloc_ros.ros.background import Background
from discofloc_ros.ros.log import Log

# How long a publisher may take: to start, and then to cast on a slow computer.
_PATIENCE_S, _CELLS_PER_S = 20.0, 4000
_POLL_S = 0.05


class TableSource:
    def __init__(self, log: Log) -> None:
        self._log = log
        self.published = b""

    def table_for(self, grid: Grid, has_publisher: bool, job: Background) -> RayTable:
        due_s = time.monotonic() + has_publisher * (_PATIENCE_S + len(grid) / _CELLS_PER_S)
        tried, fault = b"", "no ray table is published"
        while self.published is not tried or time.monotonic() < due_s:
            job.pause(_POLL_S)
            if self.published is not tried:
                tried = self.published
                try:
                    with reading("the published ray table"):
                        table = table_from_bytes(tried, grid)
                except InputError as error:
                    fault = str(error)
                else:
                    self._log.info("using the published ray table")
                    return table
        self._log.info(f"{fault}; using our own")
        return stored_or_cast(grid, None, job.progress)
