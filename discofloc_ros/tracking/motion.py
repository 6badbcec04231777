"""How far the camera has moved between two updates, and how sure that is."""

from __future__ import annotations

import math

import numpy as np

from discofloc_ros.frame import Frame
from discofloc_ros.geometry.pose import Pose, UncertainPose, wrap
from discofloc_ros.settings import Settings

# AMCL's default alphas are far above real odometry errors, to keep its particles diverse. One
# image says much less than a laser scan, so we need odometry for what it is worth.
ALPHA_SCALE = 0.04
MAX_STEP_M = 8.0
_SEEN_HEADING_NOISE = 0.003, 0.02, 0.015


def odometry_step(before_in_odom: Pose, now_in_odom: Pose, settings: Settings) -> UncertainPose:
    """The base now, in the base before."""
    step = before_in_odom.inverse() @ now_in_odom
    driven, turned = step.x**2 + step.y**2, step.yaw**2
    heading = settings.alpha1 * turned + settings.alpha2 * driven
    sliding = settings.alpha5 if "Omni" in settings.robot_model_type else settings.alpha3
    along, across = np.array([settings.alpha3, sliding]) * driven + settings.alpha4 * turned / 4
    noise = UncertainPose(Pose(), ALPHA_SCALE * np.diag([along, across, heading]))
    return UncertainPose(step, noise.seen_from(Pose(yaw=math.atan2(step.y, step.x))).covariance)


def odometry_leapt(before: Frame, now: Frame) -> bool:
    """True for a step that no indoor robot makes, as when its driver restarts."""
    elapsed_s = max(now.stamp_s - before.stamp_s, 0)
    return (
        now.base_in_odom.distance_to(before.base_in_odom) > min(1 + 4 * elapsed_s, MAX_STEP_M)
        or now.base_in_odom.angle_to(before.base_in_odom) > 1.2 + 6 * elapsed_s
    )


def corrected_by_sight(step: UncertainPose, seen: Pose) -> UncertainPose:
    """Tracked corners tell a turn far better than wheels do, and which way the camera went."""
    distance_m, turn = math.hypot(seen.x, seen.y), abs(seen.yaw)
    fixed, per_rad, per_m = _SEEN_HEADING_NOISE
    seen_variance = (fixed + per_rad * turn + per_m * distance_m) ** 2
    covariance = step.covariance.copy()
    covariance[2, :] = covariance[:, 2] = 0
    covariance[2, 2] = seen_variance
    return UncertainPose(Pose(seen.x, seen.y, wrap(seen.yaw)), covariance)
