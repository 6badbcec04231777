"""Where an image was taken, as seen from a keyframe whose corners it shows."""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np

from discofloc_ros.core.geometry.pose import Pose, UncertainPose
from discofloc_ros.core.memory.keyframe import Keyframe
from discofloc_ros.core.odometry.corners import Corners
from discofloc_ros.core.odometry.visual_step import Matches, VisualStep
from discofloc_ros.core.perception.upright import View

_RATIO, _FEWEST_MATCHES = 0.9, 10
_RANSAC_ROUNDS, _INLIER_PX = 100, 4.0
# A camera on the floor's robot stays level, and at its height.
_MOST_TILT_RAD, _MOST_LIFT_M = 0.1, 0.4
_FARTHEST_M, _VAGUEST_M = 2.5, 0.3
_PATCHES = 8, 6


class Placing(NamedTuple):
    """`step` is the camera in the keyframe's. `patches` are those of the image, out of 48, in which
    corners agree with it. `depth_m` is those corners' median, and `relief` their log depth's sigma.

    One poster or cupboard fills few patches and has no relief, and there may be more of its kind.
    """

    step: UncertainPose
    patches: int
    depth_m: float
    relief: float


def place(corners: Corners, view: View, keyframe: Keyframe) -> Placing | None:
    theirs, ours = _matched(keyframe.corners, corners)
    if len(ours) < _FEWEST_MATCHES:
        return None
    depth_m, after = keyframe.corners.depth_m[theirs], corners.tangents[ours]
    lowered = np.outer((view.height_m - keyframe.height_m) / depth_m, (0, 1))
    before = keyframe.corners.tangents[theirs] + lowered
    found, turn, shift, inliers = cv2.solvePnPRansac(
        np.c_[before * depth_m[:, None], depth_m],
        after.astype(float),
        np.eye(3),
        None,
        iterationsCount=_RANSAC_ROUNDS,
        reprojectionError=_INLIER_PX / view.focal_px,
        flags=cv2.SOLVEPNP_AP3P,
    )
    if not found:
        return None
    rotation, inliers = cv2.Rodrigues(turn)[0], inliers[:, 0]
    right, down, forward = (-rotation.T @ shift[:, 0]).tolist()
    if not (rotation[1, 1] > math.cos(_MOST_TILT_RAD) and abs(down) < _MOST_LIFT_M):
        return None
    guess = Pose(forward, -right, math.atan2(-rotation[2, 0], rotation[2, 2]))
    matches = Matches(before[inliers], after[inliers], depth_m[inliers], view)
    step = VisualStep(matches, [guess]).step
    if step is None or step.sigma_m > _VAGUEST_M or step.pose.distance_to(Pose()) > _FARTHEST_M:
        return None
    depths = float(np.median(matches.depth_m)), float(np.log(matches.depth_m).std())
    return Placing(step, patches_with(matches.after, view), *depths)


def patches_with(tangents: np.ndarray, view: View) -> int:
    """How many of the view's patches hold one of these corners (n, 2)."""
    shares = view.shares_of(np.c_[tangents, np.ones(len(tangents))])
    return len(np.unique((shares * _PATCHES).astype(int) @ (1, _PATCHES[0])))


def _matched(first: Corners, second: Corners) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the pairs that are each other's best, by a margin."""
    if min(len(first), len(second)) < _FEWEST_MATCHES:
        return np.empty(0, int), np.empty(0, int)
    a, b = (corners.descriptors.astype(np.float32) for corners in (first, second))
    a, b = (d / np.linalg.norm(d, axis=1, keepdims=True).clip(1) for d in (a, b))
    distances = 1 - a @ b.T
    rows, nearest = np.arange(len(a)), distances.argmin(axis=1)
    best, mutual = distances[rows, nearest], distances.argmin(axis=0)[nearest] == rows
    distances[rows, nearest] = np.inf
    kept = mutual & (best < _RATIO**2 * distances.min(axis=1))
    return rows[kept], nearest[kept]
