"""The places that are searched. A volume over them is (cells, HEADINGS)."""

from __future__ import annotations

import math

import numpy as np
import torch

from discofloc_ros.errors import InputError
from discofloc_ros.geometry.floor_plan import FloorPlan
from discofloc_ros.geometry.pose import Pose
from discofloc_ros.geometry.ray_casting import distance_to

CELL_M = 0.2
HEADINGS = 72
HEADING_STEP = math.tau / HEADINGS
MAX_FLOOR_M2 = 50_000
MAX_SHEET_M2 = 1_000_000
# Furniture moves and doors open, so a robot may be a little way into what the map shows as solid.
_REACH_INTO_OBSTACLES_M = 0.45
_CRAMPED_M, _CRAMPED_PRIOR = 0.15, 0.3
_OFF_THE_GRID_M = 0.5


class Grid:
    """Cells of CELL_M in the plan frame, only where a camera can be.

    `row_col` and `xy` are (cells, 2); `prior` (cells,) is 1 on open floor and less elsewhere.
    """

    def __init__(self, plan: FloorPlan, device: torch.device) -> None:
        _refuse_beyond("sheet", plan.free.size * plan.resolution_m**2, MAX_SHEET_M2)
        _refuse_beyond("floor", plan.floor.sum() * plan.resolution_m**2, MAX_FLOOR_M2)
        self.plan, self.device = plan, device
        rows, columns = np.ceil(np.array(plan.free.shape) * plan.resolution_m / CELL_M).astype(int)
        self.shape = int(rows), int(columns)
        xy = (np.dstack(np.meshgrid(np.arange(columns), np.arange(rows))) + 0.5) * CELL_M
        on_floor = plan.sample(plan.floor, xy)
        if not on_floor.any():
            raise InputError("the map has no floor inside its walls: check its resolution")
        kept = distance_to(on_floor) * CELL_M <= _REACH_INTO_OBSTACLES_M
        self.open_floor = plan.floor & (plan.wall_distance_m > _CRAMPED_M)
        self.row_col = torch.from_numpy(np.argwhere(kept)).to(device)
        self.xy = torch.from_numpy(xy[kept]).float().to(device)
        self.prior = self.prior_at(self.xy)
        self._index = torch.full((rows + 2, columns + 2), len(self), device=device)
        self._index[1:-1, 1:-1][torch.from_numpy(kept)] = torch.arange(len(self), device=device)

    def __len__(self) -> int:
        return len(self.xy)

    def prior_at(self, xy: torch.Tensor) -> torch.Tensor:
        is_open = self.plan.sample(self.open_floor, xy.cpu().numpy())
        return torch.from_numpy(np.where(is_open, 1, _CRAMPED_PRIOR)).float().to(self.device)

    def reaches(self, pose_in_map: Pose) -> bool:
        x, y, _ = self.plan.plan_in_map.inverse() @ pose_in_map
        return bool((self.xy - self.xy.new_tensor([x, y])).norm(dim=1).min() < _OFF_THE_GRID_M)

    def neighbours(self, rows: int, columns: int) -> torch.Tensor:
        """(cells,): the cell that lies so far from each, or `len(self)` where there is none."""
        row = (self.row_col[:, 0] + rows + 1).clamp(0, self.shape[0] + 1)
        column = (self.row_col[:, 1] + columns + 1).clamp(0, self.shape[1] + 1)
        return self._index[row, column]

    def image(self, values: torch.Tensor, fill: float = 0.0) -> np.ndarray:
        """Values (cells,) as a raster (rows, columns) in the plan frame."""
        return torch.cat([values, values.new_tensor([fill])])[self._index[1:-1, 1:-1]].cpu().numpy()


def _refuse_beyond(what: str, area_m2: float, limit_m2: int) -> None:
    if area_m2 > limit_m2:
        raise InputError(
            f"the map's {what} covers {area_m2:,.0f} m², more than {limit_m2:,}: "
            "check its resolution"
        )
