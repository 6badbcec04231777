"""Whether a map is an edit of the one that a memory was made on, and what that does to it."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import cKDTree

from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.geometry.pose import Pose, wrap
from discofloc_ros.io.memories.database import About

_POINT_M, _SAME_WALL_M = 0.1, 0.16
# Where some 2 m of wall have gone, a room may have been redrawn somewhere else.
_GONE_POINTS, _DOUBTED_M = 30, 3.0


def wall_points(plan: FloorPlan) -> np.ndarray:
    """(n, 2) in the plan frame: the walls' faces, a point every 10 cm."""
    beside_the_floor = cv2.dilate(plan.free.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
    rows, columns = np.nonzero(plan.walls & beside_the_floor)
    x, y = (((axis + 0.5) * plan.resolution_m / _POINT_M).astype(int) for axis in (columns, rows))
    width = x.max(initial=0) + 1
    y, x = np.divmod(np.unique(y * width + x), width)
    return ((np.c_[x, y] + 0.5) * _POINT_M).astype(np.float32)


class Kinship(NamedTuple):
    """`likeness` is the share of its walls that each map finds in the other, at the least.

    `gone` (n, 2) are the old walls that the new plan lacks, in its frame.
    """

    likeness: float
    old_in_new: Pose
    gone: np.ndarray

    @classmethod
    def between(cls, old: About, new: About) -> Kinship:
        """An edit keeps the picture where it is, or crops it and keeps the map's frame."""
        frames = dict.fromkeys([Pose(), new.plan_in_map.inverse() @ old.plan_in_map])
        kinships = []
        for old_in_new in frames:
            old_walls = old_in_new.apply(old.walls)
            kept, known = _found_in(old_walls, new.walls), _found_in(new.walls, old_walls)
            likeness = min(kept.sum() / max(len(kept), 1), known.sum() / max(len(known), 1))
            kinships.append(cls(float(likeness), old_in_new, old_walls[~kept]))
        return max(kinships, key=lambda kinship: kinship.likeness)

    def carried_over(self, records: np.ndarray) -> np.ndarray:
        """Keyframes near walls that have gone prove nothing, until a pass confirms them again."""
        records = records.copy()
        camera = records["camera"]
        if self.old_in_new != Pose():
            camera[:, :2] = self.old_in_new.apply(camera[:, :2])
            camera[:, 2] = wrap(camera[:, 2] + self.old_in_new.yaw)
            turn = np.eye(3)
            turn[:2, :2] = self.old_in_new.rotation()
            records["covariance"] = turn @ records["covariance"] @ turn.T
        gone = cKDTree(self.gone).query_ball_point(camera[:, :2], _DOUBTED_M, return_length=True)
        records["passes"][gone >= _GONE_POINTS] = 0
        return records


def _found_in(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.isfinite(cKDTree(others).query(points, distance_upper_bound=_SAME_WALL_M)[0])
