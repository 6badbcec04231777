"""Convex polygons: corners (n, 2) in the plan frame, clockwise."""

from __future__ import annotations

import math

import cv2
import numpy as np

from discofloc_ros.core.geometry.pose import Pose

PLAN_RESOLUTION_M = 0.05
Span = tuple[float, float]


def rectangle(x: Span, y: Span) -> np.ndarray:
    return np.array([(x[0], y[1]), (x[1], y[1]), (x[1], y[0]), (x[0], y[0])])


def edges(corners: np.ndarray) -> list[tuple[Pose, float]]:
    """Each edge's frame and length: x runs along it, and the inside lies at negative y."""
    spans = np.c_[corners, np.roll(corners, -1, axis=0) - corners].tolist()
    return [(Pose(x, y, math.atan2(dy, dx)), math.hypot(dx, dy)) for x, y, dx, dy in spans]


def clipped(corners: np.ndarray, line: Pose) -> np.ndarray:
    """The part at negative y of `line`; it may have no corners."""
    beyond, kept = line.inverse().apply(corners)[:, 1].round(9), []
    for this in range(len(corners)):
        before = this - 1
        if beyond[before] * beyond[this] < 0:
            share = beyond[before] / (beyond[before] - beyond[this])
            kept.append(corners[before] + share * (corners[this] - corners[before]))
        if beyond[this] <= 0:
            kept.append(corners[this])
    return np.reshape(kept, (-1, 2))


def inset(corners: np.ndarray, by_m: float) -> np.ndarray:
    """Every edge moved inwards; outwards if `by_m` is negative."""
    low, high = corners.min(0) - 3 * abs(by_m), corners.max(0) + 3 * abs(by_m)
    result = rectangle(*zip(low, high, strict=True))
    for edge, _ in edges(corners):
        result = clipped(result, edge @ Pose(y=-by_m))
    return result


def area(corners: np.ndarray) -> float:
    return float(cv2.contourArea(corners.astype(np.float32))) if len(corners) > 2 else 0.0


def contains(corners: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """For points (..., 2), whether each is inside."""
    along = np.roll(corners, -1, axis=0) - corners
    outwards = along[:, ::-1] * (-1, 1)
    return (xy @ outwards.T <= (corners * outwards).sum(axis=1)).all(axis=-1)


def cells(corners: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of a plan of this shape whose centres are inside."""
    (x0, y0), (x1, y1) = corners.min(0) / PLAN_RESOLUTION_M, corners.max(0) / PLAN_RESOLUTION_M
    rows = slice(max(int(y0), 0), min(int(y1) + 1, shape[0]))
    row, column = np.mgrid[rows, max(int(x0), 0) : min(int(x1) + 1, shape[1])]
    inside = contains(corners, (np.dstack([column, row]) + 0.5) * PLAN_RESOLUTION_M)
    return row[inside], column[inside]


def random_point(corners: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    while not contains(corners, point := rng.uniform(corners.min(0), corners.max(0))):
        pass
    return point
