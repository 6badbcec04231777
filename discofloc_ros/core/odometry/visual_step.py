"""The camera's motion from the images alone: a robust pose from corners of roughly known depth.

The unknowns are a rotation (3) and a translation (3) in the level optical frame of the image in
which the depths are known. A wrong depth moves a corner along its own flow, so an error in that
direction counts less.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from discofloc_ros.core.geometry.pose import Pose, UncertainPose
from discofloc_ros.core.perception.upright import View

_PIXEL_SIGMA_PX, _DEPTH_SIGMA = 0.7, 0.2
_OUTLIER_SCALES, _INLIER_SIGMAS = (30.0, 12.0, 5.0, 2.5, 2.0, 2.0), 3.0
_FEWEST_CORNERS, _INDEPENDENT_CORNERS = 10, 15.0
# The sigmas of the unknowns: with nothing known, and if the wheels are right.
_FREE = np.array([0.03, 1.0, 0.03, 0.3, 0.02, 1.0])
_BY_WHEELS = np.array([0.02, 1.0, 0.02, 1e-6, 1e-6, 1e-6])
# How far the wheels' turn may be off: at all, and for each metre of travel.
_SLACK_RAD, _SLACK_RAD_PER_M = 0.005, 0.15
_MOST_DISSENT, _SUPPORT = 0.2, 0.15


class _Solution(NamedTuple):
    """`motion` (6,), its `covariance` (6, 6), and each corner's squared residual (n,) in sigmas."""

    motion: np.ndarray
    covariance: np.ndarray
    squared: np.ndarray

    @property
    def inliers(self) -> np.ndarray:
        return self.squared < _INLIER_SIGMAS**2


@dataclass(frozen=True)
class Matches:
    """Corners' tangents (n, 2) `before` and `after` the step, and their depth (n,) before."""

    before: np.ndarray
    after: np.ndarray
    depth_m: np.ndarray
    view: View


class Case(NamedTuple):
    """`cover` is about the share of the view's width over which the corners against a step are
    spread. It is `contested` if a good many others fit that step.
    """

    cover: float
    contested: bool


class VisualStep:
    """`step` is the camera after in the camera before, or None where the images are blind.

    Its covariance leaves out the error of scale that all depths share.
    """

    def __init__(self, matches: Matches, guesses: list[Pose]) -> None:
        self._matches = matches
        self.step: UncertainPose | None = None
        if len(matches.before) < _FEWEST_CORNERS:
            return
        for count, guess in enumerate(guesses):
            solution = _solve(matches, guess, _FREE)
            if not count or solution.inliers.sum() > self._best.inliers.sum():
                self._best: _Solution = solution
            if self._best.inliers.mean() > 0.8:
                break
        inliers = self._best.inliers
        if inliers.sum() >= max(_FEWEST_CORNERS, 0.4 * len(inliers)):
            # Forward, left and a left turn.
            picked = -np.eye(6)[[5, 3, 1]] * [[-1], [1], [1]]
            covariance = picked @ self._best.covariance @ picked.T
            pose = Pose(*(picked @ self._best.motion).tolist())
            self.step = UncertainPose(pose, covariance * (1 + inliers.sum() / _INDEPENDENT_CORNERS))

    def case_against(self, step: Pose) -> Case | None:
        """None unless many corners speak against this other step, and hardly any only for it."""
        slack_rad = _SLACK_RAD + _SLACK_RAD_PER_M * step.travel_to(Pose())
        ours = self._best.inliers
        theirs = _solve(self._matches, step, _BY_WHEELS, slack_rad).inliers
        against, dissent = ours & ~theirs, theirs & ~ours
        if against.sum() < _FEWEST_CORNERS or dissent.sum() > _MOST_DISSENT * against.sum():
            return None
        view = self._matches.view
        shares = self._matches.before[against] * view.focal_px / (view.width, view.height)
        # A passer-by is narrow, and what the camera sees of the robot is a low strip.
        cover = (np.sqrt(12) * shares.std(axis=0) * (1, 2)).min()
        return Case(float(cover), theirs.sum() >= max(_FEWEST_CORNERS, _SUPPORT * len(theirs)))


def _solve(
    matches: Matches, guess: Pose, prior_sigma: np.ndarray, slack_rad: float = 1.0
) -> _Solution:
    """Gauss-Newton with a Cauchy loss that narrows from step to step."""
    rays, inverse_depth = np.c_[matches.before, np.ones(len(matches.before))], 1 / matches.depth_m
    prior, noise = (
        np.array([0, -guess.yaw, 0, -guess.y, 0, guess.x]),
        _PIXEL_SIGMA_PX / matches.view.focal_px,
    )
    motion = prior.copy()
    for outlier_scale in _OUTLIER_SCALES:
        rotation = cv2.Rodrigues(motion[:3])[0]
        sight = rays - inverse_depth[:, None] * motion[3:]
        local = sight @ rotation
        forward = np.maximum(local[:, 2:], 0.1)
        projected = local[:, :2] / forward
        by_sight = (rotation.T[:2] - projected[..., None] * rotation.T[2]) / forward[..., None]
        flow = by_sight @ motion[3:] * inverse_depth[:, None] * _DEPTH_SIGMA
        length = np.linalg.norm(flow, axis=1)[:, None, None] + 1e-12
        along = flow[:, :, None] * flow[:, None] / length**2
        whitening = (np.eye(2) - along) / noise + along / np.hypot(noise, length)
        residual, by_sight = (
            whitening @ (projected - matches.after)[..., None],
            whitening @ by_sight,
        )
        squared = (residual**2).sum(axis=(1, 2))
        slopes = [np.cross(by_sight, sight[:, None]), -inverse_depth[:, None, None] * by_sight]
        root_weight = (1 + squared / outlier_scale**2)[:, None, None] ** -0.5
        jacobian = (np.concatenate(slopes, 2) * root_weight).reshape(-1, 6)
        covariance = np.linalg.inv(jacobian.T @ jacobian + np.diag(prior_sigma**-2))
        gradient = jacobian.T @ (residual * root_weight).ravel() + (motion - prior) / prior_sigma**2
        motion -= covariance @ gradient
        motion[1] = np.clip(motion[1], prior[1] - slack_rad, prior[1] + slack_rad)
    return _Solution(motion, covariance, squared)
