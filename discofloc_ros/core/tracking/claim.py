"""An initial pose is a claim: probably right, and otherwise wrong in one of the usual ways."""

from __future__ import annotations

import logging
import math

import numpy as np

from discofloc_ros.core.constants import Constants
from discofloc_ros.core.geometry.pose import MAX_STEP_M, NO_STEP, Pose, UncertainPose
from discofloc_ros.core.measurement import Measurement
from discofloc_ros.core.settings import Settings
from discofloc_ros.core.tracking.motion import odometry_step

# What RViz states for every click, with a little room.
_RVIZ_SIGMA_M, _RVIZ_SIGMA_RAD = 0.51, 0.27
_log = logging.getLogger(__name__)


def claimed_places(
    base_in_map: UncertainPose | None,
    base_in_odom: Pose | None,
    now: Measurement,
    settings: Settings,
    constants: Constants,
) -> list[tuple[float, UncertainPose]]:
    """The camera in the map with its chance: as claimed, and then its rivals; or nothing.

    The claim holds where odometry read `base_in_odom`, or else `now`.
    """
    if base_in_map is None:
        return []
    prior, since = constants.claim, NO_STEP
    if base_in_odom is not None:
        since = odometry_step(base_in_odom, now.base_in_odom, settings, constants.motion)
    if since.pose.distance_to(Pose()) > MAX_STEP_M:
        _log.warning("odometry went too far since the given pose: searching the whole map")
        return []
    pose, covariance = base_in_map
    if base_in_map.sigma_m < _RVIZ_SIGMA_M and base_in_map.sigma_rad < _RVIZ_SIGMA_RAD:
        most = np.array([prior.click_sigma_m, prior.click_sigma_m, prior.click_sigma_rad])
        shrinking = most / np.maximum(np.sqrt(covariance.diagonal()), most)
        covariance = covariance * np.outer(shrinking, shrinking)
    claim = UncertainPose(pose, covariance).widened(prior.least_sigma_m, prior.least_sigma_rad)
    places = [
        (1.0, claim),
        (prior.reversed_chance, claim.then(Pose(yaw=math.pi)).widened(0.2, 0.1)),
        (prior.nearby_chance, claim.widened(prior.nearby_sigma_m, 0.1)),
    ]
    return [(chance, p.propagated(since).then(now.camera_in_base)) for chance, p in places]
