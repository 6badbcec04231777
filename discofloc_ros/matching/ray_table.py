"""The range to the nearest obstacle from every cell, in every direction."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import torch
from tqdm import tqdm

from discofloc_ros.geometry import range_bins
from discofloc_ros.geometry.pose import Pose
from discofloc_ros.geometry.ray_casting import RayCaster
from discofloc_ros.matching.grid import HEADINGS, Grid

DIRECTIONS = 2 * HEADINGS
DIRECTION_STEP = math.tau / DIRECTIONS
_CELLS_PER_CAST = 1000


@dataclass(frozen=True)
class RayTable:
    """`bins` (cells, DIRECTIONS) are `range_bins` as bytes; direction 0 is the plan's x axis."""

    grid: Grid
    bins: torch.Tensor

    @classmethod
    def cast(cls, grid: Grid, show_progress: bool = False) -> RayTable:
        caster = _caster_for(grid)
        directions = DIRECTION_STEP * torch.arange(DIRECTIONS)
        chunks = tqdm(
            grid.xy.split(_CELLS_PER_CAST),
            "ray table",
            leave=False,
            disable=not show_progress or None,
        )
        ranges_m = (caster.cast(xy[:, None], directions, range_bins.MAX_M) for xy in chunks)
        return cls(grid, torch.cat([range_bins.position(r).round().byte() for r in ranges_m]))

    @cached_property
    def caster(self) -> RayCaster:
        """For poses between the cells."""
        return _caster_for(self.grid)

    def looks_like(self, other: RayTable, pose_in_map: Pose) -> bool:
        """Whether most of what is seen from this pose is the same on both maps."""
        if not self.grid.reaches(pose_in_map):
            return False
        ranges_m = []
        for table in (self, other):
            x, y, yaw = table.grid.plan.plan_in_map.inverse() @ pose_in_map
            angles = yaw + DIRECTION_STEP * torch.arange(DIRECTIONS)
            ranges_m.append(table.caster.cast(torch.tensor([x, y]), angles, range_bins.MAX_M))
        return bool(ranges_m[0].isclose(ranges_m[1], rtol=0.05, atol=0.2).float().mean() > 0.7)


def _caster_for(grid: Grid) -> RayCaster:
    return RayCaster(grid.plan.structure, grid.plan.resolution_m, grid.device)
