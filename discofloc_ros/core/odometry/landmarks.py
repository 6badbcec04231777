"""The corners of the last update, at the depths that the network gave them."""

from __future__ import annotations

import numpy as np

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.odometry.parallax import Parallax
from discofloc_ros.core.odometry.tracks import Flow, Tracks
from discofloc_ros.core.odometry.visual_step import Matches
from discofloc_ros.core.perception.prediction import Prediction

# In a tight turn only the corners that err towards the camera seem known, which would bias it.
_FEWEST_FOR_SCALE, _SHARP_SIGMA = 12, 0.1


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
        self, tracks: Tracks, prediction: Prediction, log_scale: float, stamp_s: float
    ) -> None:
        self.camera: Pose = tracks.keyframes[-1]
        self.stamp_s, self._ids, self._tangents = stamp_s, tracks.ids, tracks.history[:, -1]
        rays = np.c_[self._tangents, np.ones(len(self._ids))]
        self._depth_m = np.exp(prediction.view.sample(prediction.log_depth, rays) + log_scale)

    def matches(self, tracks: Tracks, flow: Flow) -> Matches:
        _, ours, theirs = np.intersect1d(self._ids, tracks.ids[flow.kept], return_indices=True)
        after = flow.image.tangents(flow.pixels[flow.kept][theirs])
        return Matches(self._tangents[ours], after, self._depth_m[ours], flow.image.view)
