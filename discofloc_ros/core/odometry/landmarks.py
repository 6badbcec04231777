"""The corners of the last update, at the depths that the network gave them."""

from __future__ import annotations

import numpy as np
from scipy.spatial import KDTree

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.odometry.parallax import Parallax
from discofloc_ros.core.odometry.tracks import Flow, Tracks
from discofloc_ros.core.odometry.visual_step import Matches
from discofloc_ros.core.perception.prediction import Prediction

# In a tight turn only the corners that err towards the camera seem known, which would bias it.
_FEWEST_FOR_SCALE, _SHARP_SIGMA = 12, 0.1
_NEAREST_M, _USABLE_SIGMA = 0.3, 0.2


def log_scale_of(prediction: Prediction, parallax: Parallax) -> float | None:
    """By how much the network's depths are too short, if enough corners were triangulated."""
    points = parallax.points[parallax.sigma < _SHARP_SIGMA]
    if len(points) < _FEWEST_FOR_SCALE:
        return None
    predicted = prediction.view.sample(prediction.log_depth, points)
    return float(np.median(np.log(points[:, 2]) - predicted))


class Landmarks:
    """`camera` is the pose from which they were seen, at `stamp_s`."""

    def __init__(
        self, tracks: Tracks, depth_m: np.ndarray, stamp_s: float, is_carried: bool = False
    ) -> None:
        """`depth_m` (tracks,) is NaN for a corner that is no landmark."""
        self.camera: Pose = tracks.keyframes[-1]
        self.stamp_s, known = stamp_s, np.isfinite(depth_m)
        self._ids, self._tangents = tracks.ids[known], tracks.history[known, -1]
        self._depth_m, self.is_carried = depth_m[known], is_carried

    @classmethod
    def predicted(
        cls, tracks: Tracks, prediction: Prediction, log_scale: float, stamp_s: float
    ) -> Landmarks:
        rays = np.c_[tracks.history[:, -1], np.ones(len(tracks.ids))]
        log_depth = prediction.view.sample(prediction.log_depth, rays)
        return cls(tracks, np.exp(log_depth + log_scale), stamp_s)

    def count_among(self, tracks: Tracks) -> int:
        return int(np.isin(self._ids, tracks.ids).sum())

    def carried(self, tracks: Tracks, parallax: Parallax, stamp_s: float) -> Landmarks:
        """From the newest keyframe. A new corner takes the depth of the nearest old or
        triangulated one, so that they cover the view as the network's would.
        """
        _, ours, theirs = np.intersect1d(self._ids, tracks.ids, return_indices=True)
        floor_xy = self._depth_m[ours, None] * np.c_[np.ones(len(ours)), -self._tangents[ours, 0]]
        ahead_m = (tracks.keyframes[-1].inverse() @ self.camera).apply(floor_xy)[:, 0]
        tangents, points = tracks.history[:, -1], parallax.points[parallax.sigma < _USABLE_SIGMA]
        known = np.r_[tangents[theirs], points[:, :2] / points[:, 2:]]
        depth_m = np.r_[ahead_m, points[:, 2], np.nan][KDTree(known).query(tangents)[1]]
        depth_m[theirs] = ahead_m
        return Landmarks(tracks, depth_m.clip(_NEAREST_M), stamp_s, is_carried=True)

    def matches(self, tracks: Tracks, flow: Flow) -> Matches:
        _, ours, theirs = np.intersect1d(self._ids, tracks.ids[flow.kept], return_indices=True)
        after = flow.image.tangents(flow.pixels[flow.kept][theirs])
        return Matches(self._tangents[ours], after, self._depth_m[ours], flow.image.view)
