"""The last few keyframes of visual odometry, which keep its scale from one image to the next.

The network errs in scale by some 15% in each image, and the corners carry a scale along far better
than that. So the corners keep it, and a Kalman filter draws it slowly towards the network's mean.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from discofloc_ros.core.geometry.camera import Mount
from discofloc_ros.core.odometry.bundle import USUAL_SHARE, Bundle
from discofloc_ros.core.odometry.keyframe import FIXED, LOG_SCALE, TILT, UNKNOWNS, Keyframe
from discofloc_ros.core.odometry.parallax import MAX_SIGMA, Parallax
from discofloc_ros.core.perception.prediction import Prediction

_KEYFRAMES = 8
_STEP_SCALES, _WINDOW_SCALES = (30.0, 12.0, 5.0, 2.5, 2.0), (3.0, 2.0)
# The corners of one image share the errors of its depths, so each counts for little.
_DEPTH_SIGMA, _UNKNOWN_DEPTH_SIGMA = 0.3, 0.7
# Of the network's scale in one image, widened because its neighbours err alike; of the scale that
# an older image keeps; and of the corners' scale from one update to the next.
_NETWORK_SCALE_SIGMA, _KEPT_SCALE_SIGMA, _SCALE_DRIFT_SIGMA = 0.25, 0.01, 0.02
_KEPT_TILT_SIGMA_RAD = 0.012
# The network puts what comes near too far, so the scale shrinks a little at each update.
_USUAL_SHRINKING, _SHRINKINGS, _SHRINKING_GAIN = 0.006, (-0.01, 0.02), 0.006


class Window:
    def __init__(self) -> None:
        self.keyframes: list[Keyframe] = []
        self.bundle: Bundle | None = None
        self.focal_scale, self.share = 1.0, USUAL_SHARE
        self._depth_sigma = np.empty(0)
        self._scale_variance, self._shrinking = 1.0, _USUAL_SHRINKING

    @property
    def newest(self) -> Keyframe:
        return self.keyframes[-1]

    def locate(self, candidate: Keyframe) -> Bundle:
        """The step from the newest keyframe alone, from where `candidate` is. Changes nothing."""
        newest = self.newest
        log_depth = np.log(np.nan_to_num(newest.depth_m, nan=3.0)) - newest.state[LOG_SCALE]
        known = replace(
            newest,
            sightings=np.c_[newest.sightings[:, :2], log_depth],
            sigmas=np.c_[newest.sigmas[:, :2], self._depth_sigma],
            expected=newest.state,
            expected_sigma=np.full(UNKNOWNS, FIXED),
        )
        return Bundle([known, candidate], self.focal_scale, self.share).solve(_STEP_SCALES)

    def add(self, keyframe: Keyframe) -> None:
        self.keyframes = [*self.keyframes, keyframe][-_KEYFRAMES:]
        # The oldest stands for all that have left.
        oldest = self.keyframes[0]
        if len(self.keyframes) == _KEYFRAMES and oldest.expected_sigma[TILT].min() > 0.01:
            oldest.expected[TILT] = oldest.state[TILT]
            oldest.expected_sigma[TILT] = _KEPT_TILT_SIGMA_RAD
        self.adjust()

    def add_depths(self, prediction: Prediction, mount: Mount) -> None:
        """To the newest keyframe, whose tilt `mount` has."""
        newest, rays = self.newest, self._level_rays(mount)
        log_depth = prediction.view.sample(prediction.log_depth, rays) - np.log(rays[:, 2])
        in_view = (np.abs(prediction.view.shares_of(rays) - 0.5) < 0.5).all(axis=1)
        newest.sightings[:, 2] = log_depth
        newest.sigmas[:, 2] = np.where(in_view, _DEPTH_SIGMA, np.inf)
        vague = self._depth_sigma > _DEPTH_SIGMA
        carried = (~vague & in_view).sum()
        newest.depth_m[vague] = np.exp(log_depth[vague])
        newest.expected[LOG_SCALE], newest.expected_sigma[LOG_SCALE] = 0.0, 1.0
        self.adjust()

        self._scale_variance += _SCALE_DRIFT_SIGMA**2 + _DEPTH_SIGMA**2 / (0.1 + carried / 2)
        gain = self._scale_variance / (self._scale_variance + _NETWORK_SCALE_SIGMA**2)
        self._scale_variance *= 1 - gain
        error = newest.state[LOG_SCALE]
        self._shrinking = np.clip(self._shrinking - _SHRINKING_GAIN * error, *_SHRINKINGS)
        self._rescale(self._shrinking - gain * error)
        newest.expected[LOG_SCALE] = newest.state[LOG_SCALE]
        newest.expected_sigma[LOG_SCALE] = _KEPT_SCALE_SIGMA

    def adjust(self) -> None:
        bundle = self.bundle = Bundle(self.keyframes, self.focal_scale, self.share).solve(
            _WINDOW_SCALES
        )
        for index, keyframe in enumerate(self.keyframes):
            keyframe.state = bundle.states[index].copy()
            depth_m, sigma = bundle.depths(index)
            _, ours, theirs = np.intersect1d(keyframe.ids, bundle.ids, True, True)
            keyframe.depth_m[ours] = depth_m[theirs]
        self._depth_sigma = self.newest.sigmas[:, 2].clip(max=_UNKNOWN_DEPTH_SIGMA)
        self._depth_sigma[ours] = sigma[theirs].clip(0.02, _UNKNOWN_DEPTH_SIGMA)

    def parallax(self, mount: Mount) -> Parallax:
        """The newest keyframe's corners whose depth the motion has shown, in its level frame."""
        if self.bundle is None:
            return Parallax()
        bundle = self.bundle
        steady = bundle.ids[(bundle.fits == bundle.seen).all(axis=1)]
        rays = self._level_rays(mount)
        known = np.isin(self.newest.ids, steady) & (self._depth_sigma < MAX_SIGMA / 3)
        points = rays[known] * self.newest.depth_m[known, None]
        return Parallax(points, np.hypot(self._depth_sigma[known], 0.04))

    def _level_rays(self, mount: Mount) -> np.ndarray:
        """(n, 3): the newest keyframe's corners at unit depth, in the level optical frame."""
        tangents = self.newest.sightings[:, :2] / self.focal_scale
        rays = np.c_[tangents, np.ones(len(tangents))] @ mount.optical_in_level.T
        return np.c_[rays[:, :2], rays[:, 2].clip(0.05)]

    def _rescale(self, log_factor: float) -> None:
        """About the newest keyframe, so that the pose does not jump."""
        factor, centre = np.exp(log_factor), self.newest.state[:2].copy()
        for keyframe in self.keyframes:
            keyframe.state[:2] = centre + factor * (keyframe.state[:2] - centre)
            keyframe.state[LOG_SCALE] += log_factor
            keyframe.expected[LOG_SCALE] += log_factor
            keyframe.depth_m *= factor
