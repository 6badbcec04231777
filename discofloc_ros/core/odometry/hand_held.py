"""What must be found out about a camera in the hand: its tilt, and its true focal length."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from discofloc_ros.core.odometry.bundle import Vote, consensus
from discofloc_ros.core.odometry.keyframe import TILT, Keyframe
from discofloc_ros.core.odometry.tracks import GreyImage
from discofloc_ros.core.odometry.vanishing import Edges
from discofloc_ros.core.odometry.window import Window

# Little is known of a hand's motion beforehand, so in a `Bundle` the corners count for more.
CORNERS_SHARE = 0.3
_EVERY_S = 0.25
# How far the tilt may be from that which the corners carried along, and at the very start.
_CARRIED_SIGMA_RAD, _UNKNOWN_SIGMA_RAD, _LEAST_SIGMA_RAD = 0.05, 0.2, 0.015
_MEAN_KEPT = 0.95
# The stated focal length, and the least sigma of one image's vote, whose errors are shared.
_STATED, _LEAST_FOCAL_SIGMA, _MOST_FOCAL_ERROR = Vote(0.0, 0.025), 0.03, math.log(2.2)
_VOTES, _USUAL_JOLT_M = 200, 0.04


class HandHeld:
    def __init__(self) -> None:
        self.mean_tilt = np.zeros(2)
        self._looked_s, self._sigma_rad = -math.inf, _UNKNOWN_SIGMA_RAD
        self._path: deque[np.ndarray] = deque(maxlen=3)
        self._votes: deque[Vote] = deque(maxlen=_VOTES)

    def jolt_m(self, xy: np.ndarray) -> float:
        """By how much the newest position (2,) departs from a walk, which is likely its error.

        In a quick turn, wrong depths can make the corners show a stride that never was.
        """
        self._path.append(xy.copy())
        changes = np.diff(np.array(self._path), 2, axis=0)
        return max(float(np.linalg.norm(changes)) - _USUAL_JOLT_M, 0.0)

    def lose_track(self) -> None:
        self._looked_s, self._sigma_rad = -math.inf, max(self._sigma_rad, 2 * _CARRIED_SIGMA_RAD)

    def level(self, keyframe: Keyframe, image: GreyImage, stamp_s: float, window: Window) -> None:
        """Before a keyframe joins the window: now and then, tells it which way is up."""
        if abs(stamp_s - self._looked_s) < _EVERY_S:
            return
        self._looked_s = stamp_s
        edges = Edges(image, keyframe.mount)
        if (tilt := edges.tilt(keyframe.state[TILT], self._sigma_rad, window.focal_scale)) is None:
            return
        vote = edges.focal_vote(tilt, window.focal_scale)
        self._votes.append(Vote(vote.value, math.hypot(vote.sigma, _LEAST_FOCAL_SIGMA)))
        log_scale = consensus([_STATED, *self._votes]).value
        window.focal_scale = math.exp(np.clip(log_scale, -_MOST_FOCAL_ERROR, _MOST_FOCAL_ERROR))
        sigmas = np.hypot(1.5 * tilt.sigmas, _LEAST_SIGMA_RAD)
        known = sigmas < keyframe.expected_sigma[TILT]
        keyframe.expected[TILT][known] = tilt.angles[known]
        keyframe.expected_sigma[TILT][known] = sigmas[known]
        if sigmas.max() < _CARRIED_SIGMA_RAD:
            kept = _MEAN_KEPT if self._sigma_rad < _UNKNOWN_SIGMA_RAD else 0.0
            self.mean_tilt = kept * self.mean_tilt + (1 - kept) * tilt.angles
            self._sigma_rad = _CARRIED_SIGMA_RAD
