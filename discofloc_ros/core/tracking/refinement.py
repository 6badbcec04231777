"""A continuous fit of the camera's recent poses against the plan, finer than the grid.

The fit is a Gaussian over x, y, heading and the error of the odometry's scale, which stretches
the path and the parallax alike. Ranges jump at every door frame, so slopes are of no use: each
update weighs a fixed cloud of samples instead, and keeps their mean and covariance.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch

from discofloc_ros.core.geometry.pose import Pose, UncertainPose, wrap
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.matching.scores import expected_scores, match_poses
from discofloc_ros.core.perception.rays import Rays

_SAMPLES = 256
_SCALE_SPREAD, _SCALE_DRIFT = 0.03, 0.002
# Near the right place, the rays of one image are worth about this many independent ones.
_INDEPENDENT_RAYS = 2.2


@dataclass(frozen=True)
class Sighting:
    """One update: the camera's step since the last, its rays, and how much they count."""

    step: UncertainPose
    rays: Rays | None
    weight: float


@dataclass(frozen=True)
class Fit:
    """`covariance` is (4, 4). `agreement` is how much better than anywhere the last rays fit
    here, and how much better they should if this place is the right one.
    """

    pose: Pose
    log_scale: float
    covariance: np.ndarray
    agreement: tuple[float, float] = 0.0, 0.0

    @classmethod
    def starting_at(cls, camera_in_plan: UncertainPose) -> Fit:
        covariance = np.eye(4) * _SCALE_SPREAD**2
        covariance[:3, :3] = camera_in_plan.covariance
        return cls(camera_in_plan.pose, 0.0, covariance)

    @property
    def camera_in_plan(self) -> UncertainPose:
        return UncertainPose(self.pose, self.covariance[:3, :3])

    def after(self, sighting: Sighting, table: RayTable) -> Fit:
        fit = self._moved(sighting.step)
        return fit if sighting.rays is None else fit._weighed(sighting.rays, sighting.weight, table)

    def _moved(self, step: UncertainPose) -> Fit:
        scale = float(np.exp(self.log_scale))
        pose = self.pose @ Pose(scale * step.pose.x, scale * step.pose.y, step.pose.yaw)
        dx, dy = pose.x - self.pose.x, pose.y - self.pose.y
        jacobian = np.eye(4)
        jacobian[:2, 2:] = (-dy, dx), (dx, dy)
        covariance = jacobian @ self.covariance @ jacobian.T
        covariance[:3, :3] += step.seen_from(self.pose).covariance
        covariance[3, 3] += _SCALE_DRIFT**2 * np.hypot(dx, dy)
        return Fit(pose, self.log_scale, covariance)

    def _weighed(self, rays: Rays, weight: float, table: RayTable) -> Fit:
        root = np.linalg.cholesky(self.covariance + 1e-10 * np.eye(4))
        states = _standard_samples() @ root.T + (*self.pose, self.log_scale)
        scores = match_poses(table, rays, states[:, :3], states[:, 3]).cpu().double().numpy()
        prior = table.grid.prior_at(states[:, :2]) ** min(weight, 1)
        weights = prior * np.exp(weight * _INDEPENDENT_RAYS * (scores - scores.max()))
        weights /= weights.sum()
        x, y, yaw, log_scale = (weights @ states).tolist()
        covariance = np.cov(states.T, aweights=weights, bias=True)
        anywhere, if_right = expected_scores(rays)
        agreement = weight * (weights @ scores - anywhere), weight * (if_right - anywhere)
        return Fit(Pose(x, y, wrap(yaw)), log_scale, covariance, agreement)


def refit(camera_in_plan: UncertainPose, recent: Sequence[Sighting], table: RayTable) -> list[Fit]:
    """The fit after each of the recent updates, had they led to about `camera_in_plan`."""
    for sighting in reversed(recent):
        camera_in_plan = camera_in_plan.then(sighting.step.pose.inverse())
    # The place was found from these same rays, which must not count twice.
    fit = Fit.starting_at(UncertainPose(camera_in_plan.pose, 2 * camera_in_plan.covariance))
    fits = []
    for sighting in recent:
        fit = fit.after(sighting, table)
        fits.append(fit)
    return fits


@lru_cache(maxsize=1)
def _standard_samples() -> np.ndarray:
    """(samples, 4) with exactly zero mean and unit covariance, so even weights change nothing."""
    uniform = torch.quasirandom.SobolEngine(4, scramble=True, seed=0).draw(_SAMPLES // 2)
    half = torch.special.ndtri(uniform.double()).numpy()
    samples = np.concatenate([half, -half])
    return samples @ np.linalg.inv(np.linalg.cholesky(samples.T @ samples / _SAMPLES)).T
