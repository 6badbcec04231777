"""Floors of any size: generated buildings side by side, with corridors and halls between them."""

from __future__ import annotations

import math

import numpy as np

from discofloc_ros.core.geometry.floor_plan import OCCUPIED, FloorPlan
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.learning.world.architect import random_layout

_OUTER_WALL_PX = 4


def floor_around(first: FloorPlan, xy_in_map: np.ndarray, area_m2: float) -> FloorPlan:
    """A square that holds the points (n, 2) of `first`, which keeps its place in the map.

    `first` has a layout's resolution, and is cut down if the square is smaller.
    """
    rng, side = np.random.default_rng(0), round(math.sqrt(area_m2) / first.resolution_m)
    xy = first.plan_in_map.inverse().apply(xy_in_map)
    middle = (xy.min(axis=0) + xy.max(axis=0)) / 2 / first.resolution_m
    spare = (np.array(first.occupancy.shape[::-1]) - side).clip(0)
    x, y = (middle - side / 2).clip(0, spare).astype(int).tolist()
    cells, building = np.zeros((side, side), np.int8), first.occupancy[y:, x:]
    row = 0
    while row < side:
        column, next_row = 0, row
        while column < side:
            rows, columns = building[: side - row, : side - column].shape
            cells[row : row + rows, column : column + columns] = building[:rows, :columns]
            column, next_row = column + columns, max(next_row, row + rows)
            building = random_layout(rng).floor_plan().occupancy
        row = next_row
    corner = Pose(*((pixel - _OUTER_WALL_PX) * first.resolution_m for pixel in (x, y)))
    walled = np.pad(cells, _OUTER_WALL_PX, constant_values=OCCUPIED)
    return FloorPlan(walled, first.resolution_m, first.plan_in_map @ corner)
