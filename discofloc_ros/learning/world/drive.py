"""A wheeled robot's path through a building, and what its odometry makes of it."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import cv2
import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from discofloc_ros.core.geometry.pose import Pose, wrap

_CELL_M = 0.1
_MIN_CLEARANCE_M = 0.2
STEP_M, STEP_RAD = 0.13, 0.2
_POSES_PER_AIM, _LOOSELY_M = 25, 0.3
_MOVES = [(rows, columns) for rows in (-1, 0, 1) for columns in (-1, 0, 1) if rows or columns]


def random_path(
    clearance_m: np.ndarray,
    resolution_m: float,
    count: int,
    rng: np.random.Generator,
    like: Sequence[Pose] = (),
) -> list[Pose]:
    """`count` poses in the plan, from one far goal to the next through the middle of free space.

    It first follows the path `like` loosely.
    """
    scale = resolution_m / _CELL_M
    clearance_m = cv2.resize(clearance_m, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    regions = cv2.connectedComponents((clearance_m > _MIN_CLEARANCE_M).astype(np.uint8))[1]
    drivable = regions == np.bincount(regions[regions > 0]).argmax()
    toll = np.where(drivable, 1 + 0.5 / clearance_m.clip(_MIN_CLEARANCE_M) ** 2, np.inf)
    roomy = np.argwhere(drivable & (clearance_m > 0.6 * clearance_m[drivable].max().clip(max=1)))
    cell, yaw = rng.choice(roomy), rng.uniform(-math.pi, math.pi)
    aims = [rng.normal((y, x), _LOOSELY_M) / _CELL_M for x, y, _ in like[::_POSES_PER_AIM]]
    goals = [roomy[np.linalg.norm(roomy - aim, axis=1).argmin()] for aim in aims]
    cell = goals.pop(0) if goals else cell
    poses: list[Pose] = []
    while len(poses) < count:
        far = max(rng.choice(roomy, 3), key=lambda other: math.dist(other, cell))
        goal = goals.pop(0) if goals else far
        waypoints = (_cheapest_way(toll, cell, goal)[:, ::-1] + 0.5) * _CELL_M
        padded = np.pad(waypoints, ((2, 2), (0, 0)), "edge")
        waypoints = np.stack([np.convolve(axis, np.ones(5) / 5, "valid") for axis in padded.T], 1)
        x, y = poses[-1][:2] if poses else waypoints[0]
        for target_x, target_y in waypoints[3:]:
            while math.hypot(target_x - x, target_y - y) > 0.3:
                error = wrap(math.atan2(target_y - y, target_x - x) - yaw)
                yaw = wrap(yaw + max(-STEP_RAD, min(STEP_RAD, 0.7 * error)))
                distance_m = STEP_M * max(0, 1 - abs(error) / 0.8)
                x, y = x + distance_m * math.cos(yaw), y + distance_m * math.sin(yaw)
                poses.append(Pose(float(x), float(y), yaw))
        cell = goal
    return poses[:count]


def _cheapest_way(toll: np.ndarray, start: np.ndarray, goal: np.ndarray) -> np.ndarray:
    """Cells (n, 2) from start to goal."""
    toll = np.pad(toll, 1, constant_values=np.inf)
    cells = np.flatnonzero(np.isfinite(toll))
    neighbours = cells[:, None] + np.array(_MOVES) @ (toll.shape[1], 1)
    costs = toll.ravel()[neighbours] * np.hypot(*np.transpose(_MOVES))
    edges = cells.repeat(len(_MOVES)), neighbours.ravel()
    graph = sparse.csr_matrix((costs.ravel(), edges), (toll.size, toll.size))
    first, last = (np.ravel_multi_index(tuple(cell + 1), toll.shape) for cell in (start, goal))
    towards_goal, way = csgraph.dijkstra(graph, indices=last, return_predecessors=True)[1], [first]
    while way[-1] != last:
        way.append(towards_goal[way[-1]])
    return np.column_stack(np.unravel_index(way, toll.shape)) - 1


def noisy_odometry(path: list[Pose], rng: np.random.Generator) -> list[Pose]:
    """Wheels that are a little off in size, pull to one side and slip."""
    scale, pull, turn_scale = rng.normal((1, 0, 1), (0.015, 0.008, 0.015))
    odometry = [Pose()]
    for before, now in itertools.pairwise(path):
        x, y, yaw = before.inverse() @ now
        driven = math.hypot(x, y)
        slip = rng.normal(0, [0.04 * driven, 0.02 * driven, 0.02 * driven + 0.03 * abs(yaw)])
        step = np.array([scale * x, scale * y, turn_scale * yaw + pull * driven]) + slip
        odometry.append(odometry[-1] @ Pose(*step.tolist()))
    return odometry
