"""The range to the nearest obstacle from every cell, in every direction."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import torch

from discofloc_ros.core.geometry import range_bins
from discofloc_ros.core.matching.cells import DIRECTION_STEP, DIRECTIONS
from discofloc_ros.core.matching.grid import Grid

# As many as a CPU's cache holds; a GPU needs more to be busy.
_CELLS_PER_CAST, _CELLS_PER_CAST_ON_A_GPU = 1000, 20_000

Progress = Callable[[range], Iterable[int]]


@dataclass(frozen=True)
class RayTable:
    """`bins` (cells, DIRECTIONS) are `range_bins` as bytes; direction 0 is the plan's x axis."""

    grid: Grid
    bins: torch.Tensor

    @classmethod
    def cast(cls, grid: Grid, progress: Progress = iter) -> RayTable:
        """The work goes through `progress` piece by piece, as through tqdm."""
        directions = DIRECTION_STEP * torch.arange(DIRECTIONS, device=grid.device)
        bins = torch.empty(len(grid), DIRECTIONS, dtype=torch.uint8, device=grid.device)
        count = _CELLS_PER_CAST if grid.device.type == "cpu" else _CELLS_PER_CAST_ON_A_GPU
        for first in progress(range(0, len(grid), count)):
            cells = slice(first, first + count)
            ranges_m = grid.caster.trace(grid.xy[cells, None], directions, range_bins.MAX_M)
            bins[cells] = range_bins.position(ranges_m).round()
        return cls(grid, bins)
