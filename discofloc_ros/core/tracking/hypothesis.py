"""One place, refined against the plan more finely than the grid can.

A hypothesis is a Gaussian over x, y, heading and the error of the odometry's scale, which stretches
the path and the parallax alike. Ranges jump at every door frame, so slopes are of no use: each
update weighs a fixed cloud of samples instead, and keeps their mean and covariance.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch

from discofloc_ros.core.constants import FITTED, Constants
from discofloc_ros.core.geometry.pose import Pose, UncertainPose, wrap
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.matching.rays import Rays
from discofloc_ros.core.matching.scores import expected_scores, match_poses

_SAMPLES, _LEAST_LEARNT = 256, 0.3
_MOST_RECALLED, _FITTING_SIGMAS, _FITTING_SLACK_M, _FITTING_SLACK_RAD = 2, 3.5, 0.12, 0.03


class Recalled(NamedTuple):
    """Where a memory puts the camera. The `score` says how alike the views are, and the `weight`
    how much of this pose's error is new.
    """

    camera_in_plan: UncertainPose
    score: float
    weight: float


@dataclass(frozen=True)
class Observation:
    """One update: the camera's step since the last, its rays, and how much they count."""

    step: UncertainPose
    rays: Rays | None
    weight: float
    recalled: tuple[Recalled, ...] = ()


class LogRatio(NamedTuple):
    """The log likelihood ratio of some rays, here against anywhere: as it was observed, and as
    it is expected to be if this place is the right one.
    """

    observed: float = 0.0
    expected: float = 0.0


@dataclass(frozen=True)
class Hypothesis:
    """`covariance` is (4, 4). `log_ratio` is that of the last rays."""

    pose: Pose
    log_scale: float
    covariance: np.ndarray
    constants: Constants
    log_ratio: LogRatio = LogRatio()

    @classmethod
    def starting_at(
        cls, camera_in_plan: UncertainPose, constants: Constants = FITTED
    ) -> Hypothesis:
        covariance = np.eye(4) * constants.motion.scale_sigma**2
        covariance[:3, :3] = camera_in_plan.covariance
        return cls(camera_in_plan.pose, 0.0, covariance, constants)

    @property
    def camera_in_plan(self) -> UncertainPose:
        return UncertainPose(self.pose, self.covariance[:3, :3])

    @property
    def log_scale_of_the_images(self) -> float:
        """`log_scale` without the pull of its prior towards 0, which hides a wrong map at first."""
        learnt = 1 - self.covariance[3, 3] / self.constants.motion.scale_sigma**2
        return self.log_scale / max(float(learnt), _LEAST_LEARNT)

    def after(self, observation: Observation, table: RayTable) -> Hypothesis:
        prior, rays = self._propagated(observation.step), observation.rays
        recalled = prior.fitting(observation.recalled)[:_MOST_RECALLED]
        for place, _, weight in recalled:
            prior = prior._fused(place, weight / len(recalled))
        return prior if rays is None else prior._corrected(rays, observation.weight, table)

    def smoothed(self, step: UncertainPose, later: Hypothesis) -> Hypothesis:
        """With the hindsight of the `later` one, which is smoothed already, and one `step` on."""
        prior = self._propagated(step)
        gain = self.covariance @ self._slopes_of(prior.pose).T @ np.linalg.pinv(prior.covariance)
        offset = np.append(prior._offset_to(later.pose), later.log_scale - prior.log_scale)
        gained = gain @ (later.covariance - prior.covariance) @ gain.T
        return self._shifted(gain @ offset, self.covariance + gained)

    def fitting(self, recalled: Sequence[Recalled]) -> list[Recalled]:
        """Those that can be of this place."""
        return [one for one in recalled if self._sigmas_to(one.camera_in_plan) < _FITTING_SIGMAS]

    def _sigmas_to(self, place: UncertainPose) -> float:
        offset = self._offset_to(place.pose)
        both = (
            place.widened(_FITTING_SLACK_M, _FITTING_SLACK_RAD).covariance + self.covariance[:3, :3]
        )
        return float(np.sqrt(offset @ np.linalg.solve(both, offset)))

    def _offset_to(self, pose: Pose) -> np.ndarray:
        return np.array(
            [pose.x - self.pose.x, pose.y - self.pose.y, wrap(pose.yaw - self.pose.yaw)]
        )

    def _fused(self, place: UncertainPose, weight: float) -> Hypothesis:
        """Kalman's step, written so that a weight of 0 changes nothing."""
        shared = weight * self.covariance[:, :3]
        gain = shared @ np.linalg.inv(shared[:3] + place.covariance)
        covariance = self.covariance - gain @ self.covariance[:3]
        return self._shifted(gain @ self._offset_to(place.pose), covariance)

    def _propagated(self, step: UncertainPose) -> Hypothesis:
        scale = float(np.exp(self.log_scale))
        pose = self.pose @ Pose(scale * step.pose.x, scale * step.pose.y, step.pose.yaw)
        jacobian = self._slopes_of(pose)
        covariance = jacobian @ self.covariance @ jacobian.T
        covariance[:3, :3] += step.seen_from(self.pose).covariance
        covariance[3, 3] += self.constants.motion.scale_drift_sigma**2 * pose.distance_to(self.pose)
        return replace(self, pose=pose, covariance=covariance, log_ratio=LogRatio())

    def _slopes_of(self, later: Pose) -> np.ndarray:
        """(4, 4): how a state that dead reckoning has led to depends on this one."""
        dx, dy = later.x - self.pose.x, later.y - self.pose.y
        jacobian = np.eye(4)
        jacobian[:2, 2:] = (-dy, dx), (dx, dy)
        return jacobian

    def _shifted(self, change: np.ndarray, covariance: np.ndarray) -> Hypothesis:
        x, y, yaw, log_scale = np.add((*self.pose, self.log_scale), change).tolist()
        return Hypothesis(Pose(x, y, wrap(yaw)), log_scale, covariance, self.constants)

    def _corrected(self, rays: Rays, weight: float, table: RayTable) -> Hypothesis:
        root = np.linalg.cholesky(self.covariance + 1e-10 * np.eye(4))
        states = _standard_samples() @ root.T + (*self.pose, self.log_scale)
        scores = match_poses(table, rays, states[:, :3], states[:, 3]).cpu().double().numpy()
        prior = table.grid.cells.prior_at(states[:, :2]) ** min(weight, 1)
        power = weight * self.constants.evidence.rays_near_the_pose
        weights = prior * np.exp(power * (scores - scores.max()))
        weights /= weights.sum()
        x, y, yaw, log_scale = (weights @ states).tolist()
        covariance = np.cov(states.T, aweights=weights, bias=True)
        anywhere, if_right = expected_scores(rays)
        ratio = LogRatio(weight * (weights @ scores - anywhere), weight * (if_right - anywhere))
        return Hypothesis(Pose(x, y, wrap(yaw)), log_scale, covariance, self.constants, ratio)


def leading_to(
    camera_in_plan: UncertainPose,
    recent: Sequence[Observation],
    table: RayTable,
    constants: Constants = FITTED,
) -> list[Hypothesis]:
    """The hypothesis after each of the recent updates, had they led to about `camera_in_plan`."""
    for observation in reversed(recent):
        camera_in_plan = camera_in_plan.then(observation.step.pose.inverse())
    # The place was found from these same rays, which must not count twice.
    start = UncertainPose(camera_in_plan.pose, 2 * camera_in_plan.covariance)
    history = [Hypothesis.starting_at(start, constants)]
    for observation in recent:
        history.append(history[-1].after(observation, table))
    return history[1:]


@lru_cache(maxsize=1)
def _standard_samples() -> np.ndarray:
    """(samples, 4) with exactly zero mean and unit covariance, so even weights change nothing."""
    uniform = torch.quasirandom.SobolEngine(4, scramble=True, seed=0).draw(_SAMPLES // 2)
    half = torch.special.ndtri(uniform.double()).numpy()
    samples = np.concatenate([half, -half])
    return samples @ np.linalg.inv(np.linalg.cholesky(samples.T @ samples / _SAMPLES)).T
