"""Maps as they go wrong: mirrored, out of scale, bent, or with furniture that has since moved."""

from __future__ import annotations

import math
from dataclasses import replace

import cv2
import numpy as np

from discofloc_ros.core.geometry.floor_plan import FREE, OCCUPIED, FloorPlan
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.tools.evaluation.trials import Truth

# Two waves across the floor, each of which turns the walls by up to 3.6°.
_BEND_M, _WAVELENGTH_M = 0.25, 25.0
_CLEARANCE_M = 0.3
_FLOOR_M2_PER_PIECE, _PIECE_SIDES_M, _LARGEST_PIECE_M = 20.0, (0.5, 1.4), 2.5


def mirrored(plan: FloorPlan) -> FloorPlan:
    return replace(plan, occupancy=plan.occupancy[:, ::-1].copy())


def rescaled(plan: FloorPlan, factor: float) -> FloorPlan:
    return replace(plan, resolution_m=factor * plan.resolution_m)


def bent(plan: FloorPlan, truth: Truth) -> tuple[FloorPlan, Truth]:
    """As SLAM leaves a map. The true poses are bent with it, since Nav2's goals would be."""
    pixels = np.dstack(np.meshgrid(*map(np.arange, plan.occupancy.shape[::-1])))
    source = pixels + _bend_m(pixels * plan.resolution_m) / plan.resolution_m
    occupancy = cv2.remap(
        plan.occupancy, source.astype("f"), None, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE
    )

    def carried_along(pose_in_map: Pose) -> Pose:
        ends = (plan.plan_in_map.inverse() @ pose_in_map).apply(np.array([[0, 0], [0.1, 0]]))
        (x, y), ahead = (ends - _bend_m(ends - _bend_m(ends))).tolist()
        return plan.plan_in_map @ Pose(x, y, math.atan2(ahead[1] - y, ahead[0] - x))

    return replace(plan, occupancy=occupancy), {n: carried_along(p) for n, p in truth.items()}


def refurnished(plan: FloorPlan, truth: Truth) -> tuple[FloorPlan, Truth]:
    """Half of what stands free is gone from the map, and it shows pieces that are not there.

    None of those is in the robot's way, since Nav2 would have driven round it.
    """
    rng, occupancy = np.random.default_rng(0), plan.occupancy.copy()
    count, labels, boxes, _ = cv2.connectedComponentsWithStats((~plan.free).view(np.uint8))
    loose = boxes[:, 2:4].max(axis=1) * plan.resolution_m < _LARGEST_PIECE_M
    occupancy[(loose & (rng.random(count) < 0.5))[labels]] = FREE
    floor = np.argwhere(plan.floor)
    pieces = round(len(floor) * plan.resolution_m**2 / _FLOOR_M2_PER_PIECE)
    way = plan.plan_in_map.inverse().apply(np.array(list(truth.values()))[:, :2])
    for row, column in rng.choice(floor, pieces):
        rows, columns = (rng.uniform(*_PIECE_SIDES_M, 2) / plan.resolution_m).astype(int)
        low, high = np.multiply([(column, row), (column + columns, row + rows)], plan.resolution_m)
        if np.linalg.norm(way - way.clip(low, high), axis=1).min() > _CLEARANCE_M:
            occupancy[row : row + rows, column : column + columns] = OCCUPIED
    return replace(plan, occupancy=occupancy), truth


def _bend_m(xy: np.ndarray) -> np.ndarray:
    return _BEND_M * np.sin(math.tau / _WAVELENGTH_M * xy[..., ::-1] + (1.0, 2.5))
