"""Where on a plan a camera can be. It needs no torch, so a stored table can be checked without."""

from __future__ import annotations

import math

import numpy as np

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.distances import distance_to
from discofloc_ros.core.geometry.floor_plan import FloorPlan

CELL_M = 0.2
BLOCK_SIDE = 3
BLOCK_CELLS = BLOCK_SIDE**2
HEADINGS = 72
HEADING_STEP = math.tau / HEADINGS
DIRECTIONS = 2 * HEADINGS
DIRECTION_STEP = math.tau / DIRECTIONS
# Furniture moves and doors open, so a robot may be a little way into what the map shows as solid.
_REACH_INTO_OBSTACLES_M = 0.45
_CRAMPED_M, _CRAMPED_PRIOR = 0.15, 0.3


class Cells:
    """`blocks` (blocks, 2) are rows and columns. `prior` (blocks, BLOCK_CELLS) is 1 for a cell on
    open floor, less in a cramped spot, and 0 if it only fills its block up.
    """

    def __init__(self, plan: FloorPlan) -> None:
        self.plan = plan
        self._open_floor = plan.floor & (plan.wall_distance_m > _CRAMPED_M)
        on_floor = plan.resampled(plan.floor, CELL_M)
        if not on_floor.any():
            raise InputError("the map has no floor inside its walls: check its resolution")
        self.shape = on_floor.shape
        prior = np.where(plan.resampled(self._open_floor, CELL_M), 1, np.float32(_CRAMPED_PRIOR))
        prior *= distance_to(on_floor) * CELL_M <= _REACH_INTO_OBSTACLES_M
        prior = np.pad(prior, [(0, -length % BLOCK_SIDE) for length in self.shape])
        prior = prior.reshape(len(prior) // BLOCK_SIDE, BLOCK_SIDE, -1, BLOCK_SIDE).swapaxes(1, 2)
        kept = prior.any(axis=(2, 3))
        self.blocks, self.prior = np.argwhere(kept), prior[kept].reshape(-1, BLOCK_CELLS)

    def __len__(self) -> int:
        return self.prior.size

    def prior_at(self, xy: np.ndarray) -> np.ndarray:
        return np.where(self.plan.sample(self._open_floor, xy), 1, _CRAMPED_PRIOR)
