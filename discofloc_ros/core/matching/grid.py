"""The places that can be searched: cells, and blocks of them for a rough look."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import torch

from discofloc_ros.core.geometry import range_bins
from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.geometry.furniture import shows_furniture
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.geometry.ray_casting import RayCaster
from discofloc_ros.core.matching.cells import (
    BLOCK_CELLS,
    BLOCK_SIDE,
    CELL_M,
    HEADING_STEP,
    HEADINGS,
    Cells,
)

_OFF_THE_GRID_M = 0.5


class Lattice:
    """Some squares of a raster in the plan frame: `row_col` and `xy` are (squares, 2)."""

    def __init__(
        self, row_col: np.ndarray, side_m: float, prior: np.ndarray, device: torch.device
    ) -> None:
        self.side_m, self.device = side_m, device
        self.row_col = torch.from_numpy(row_col).to(device)
        self.xy = (self.row_col.flip(1) + 0.5) * side_m
        self.prior = torch.from_numpy(prior).float().to(device)
        index = np.full(row_col.max(axis=0) + 3, len(self), np.int32)
        index[tuple(row_col.T + 1)] = np.arange(len(self))
        self._index = torch.from_numpy(index).to(device)

    def __len__(self) -> int:
        return len(self.xy)

    def neighbours(self, squares: torch.Tensor, offsets: torch.Tensor, axis: int) -> torch.Tensor:
        """(offsets, squares): those so far along rows (0) or columns (1), or else `len(self)`."""
        at = list((self.row_col[squares] + 1).T)
        at[axis] = (at[axis] + offsets[:, None]).clamp(0, self._index.shape[axis] - 1)
        return self._index[at[0], at[1]]


class Grid(Lattice):
    """Cells of CELL_M, only where a camera can be. Block b holds the cells 9b to 9b + 8.

    A cell's `prior` is that of `Cells`, and a block's is the sum. `hearts` (blocks,) are the cells
    that stand for the blocks.
    """

    def __init__(self, plan: FloorPlan, device: torch.device, cells: Cells | None = None) -> None:
        """`cells` are the plan's, if the caller has them already."""
        self.plan, self.cells = plan, cells or Cells(plan)
        self.shape, blocks, prior = self.cells.shape, self.cells.blocks, self.cells.prior
        within = np.argwhere(np.ones((BLOCK_SIDE, BLOCK_SIDE)))
        row_col = (BLOCK_SIDE * blocks[:, None] + within).reshape(-1, 2)
        super().__init__(row_col, CELL_M, prior.ravel(), device)
        self.blocks = Lattice(blocks, BLOCK_SIDE * CELL_M, prior.sum(axis=1), device)
        central = (prior - 0.01 * np.abs(within - BLOCK_SIDE // 2).sum(axis=1)).argmax(axis=1)
        self.hearts = torch.from_numpy(BLOCK_CELLS * np.arange(len(blocks)) + central).to(device)

    @cached_property
    def caster(self) -> RayCaster:
        return RayCaster(self.plan.structure, self.plan.resolution_m, self.device)

    @cached_property
    def shows_furniture(self) -> bool:
        return shows_furniture(self.plan)

    def reaches(self, pose_in_map: Pose) -> bool:
        x, y, _ = self.plan.plan_in_map.inverse() @ pose_in_map
        near = (self.xy - self.xy.new_tensor([x, y])).norm(dim=1) < _OFF_THE_GRID_M
        return bool(self.prior[near].any())

    def looks_like(self, other: Grid, pose_in_map: Pose) -> bool:
        """Whether most of what is seen from this pose is the same on both maps."""
        ranges_m = []
        for grid in (self, other):
            x, y, yaw = grid.plan.plan_in_map.inverse() @ pose_in_map
            angles = yaw + HEADING_STEP / 2 * torch.arange(2 * HEADINGS)
            ranges_m.append(grid.caster.cast(torch.tensor([x, y]), angles, range_bins.MAX_M))
        alike = ranges_m[0].isclose(ranges_m[1], rtol=0.05, atol=0.2).float().mean()
        return self.reaches(pose_in_map) and bool(alike > 0.7)

    def image(self, values: torch.Tensor, fill: float = 0.0) -> np.ndarray:
        """Values (cells,) as a raster (rows, columns) in the plan frame."""
        raster, real = np.full(self.shape, fill, np.float32), self.prior > 0
        raster[tuple(self.row_col[real].cpu().numpy().T)] = values[real].cpu().numpy()
        return raster
