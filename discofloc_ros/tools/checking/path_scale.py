"""The map's scale, from how far the drive went between the places at which the images put it.

A `Hypothesis` has one scale for the steps and the rays alike. But furniture makes rays short, by
a few percent that would pass for the map's error. Here the rays have a scale of their own.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from scipy.stats import norm, qmc

from discofloc_ros.core.constants import Constants
from discofloc_ros.core.geometry.pose import Pose, UncertainPose
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.matching.scores import match_poses
from discofloc_ros.core.odometry.bundle import Vote
from discofloc_ros.core.tracking.hypothesis import Observation

_PATH_SIGMA, _RAY_SIGMA, _RAY_SCALE_KEPT = 0.05, 0.1, 0.9
_SAMPLES = 512


def path_scale(
    start: UncertainPose, observations: Iterable[Observation], table: RayTable, constants: Constants
) -> Vote:
    """The log factor by which the steps are too short for the map, along a path from `start`."""
    half = norm.ppf(qmc.Sobol(5, seed=0).random(_SAMPLES // 2))
    samples = np.concatenate([half, -half])
    samples = samples @ np.linalg.inv(np.linalg.cholesky(np.cov(samples.T, bias=True))).T
    mean, covariance = np.r_[start.pose, 0, 0], np.diag([0, 0, 0, _PATH_SIGMA, _RAY_SIGMA]) ** 2
    covariance[:3, :3] = start.covariance
    for observation in observations:
        (x, y, turn), before = observation.step.pose, Pose(*mean[:3])
        dx, dy = before.rotation() @ (x, y) * np.exp(mean[3])
        jacobian = np.diag([1, 1, 1, 1, _RAY_SCALE_KEPT])
        jacobian[:2, 2:4] = (-dy, dx), (dx, dy)
        mean = mean * jacobian.diagonal() + (dx, dy, turn, 0, 0)
        covariance = jacobian @ covariance @ jacobian.T
        covariance[:3, :3] += observation.step.seen_from(before).covariance
        covariance[4, 4] += (1 - _RAY_SCALE_KEPT**2) * _RAY_SIGMA**2
        if observation.rays is not None:
            states = mean + samples @ np.linalg.cholesky(covariance + 1e-10 * np.eye(5)).T
            scores = match_poses(table, observation.rays, states[:, :3], states[:, 4]).cpu().numpy()
            power = observation.weight * constants.evidence.rays_near_the_pose
            weights = np.exp(power * (scores - scores.max()))
            mean = np.average(states, 0, weights)
            covariance = np.cov(states.T, aweights=weights, bias=True)
    return Vote(float(mean[3]), float(np.sqrt(covariance[3, 3])))
