"""How far the camera has moved between two updates, and how sure that is."""

from __future__ import annotations

import math

import numpy as np

from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.pose import Pose, UncertainPose
from discofloc_ros.core.perception.parallax import Parallax
from discofloc_ros.core.settings import Settings

# AMCL's default alphas are far above real odometry errors, to keep its particles diverse. One
# image says much less than a laser scan, so we need odometry for what it is worth.
_ALPHA_SCALE = 0.016
MAX_STEP_M = 8.0
_NEW_VIEW_M, _NEW_VIEW_RAD, _MAX_NOVELTY = 0.3, 0.4, 1.5
_PLAUSIBLE_TURN_ERROR = 0.04
# The spread of a turn that was seen: fixed, per radian and per metre.
_SEEN_HEADING_NOISE = 0.003, 0.02, 0.015


def odometry_step(before_in_odom: Pose, now_in_odom: Pose, settings: Settings) -> UncertainPose:
    """The base now, in the base before."""
    step = before_in_odom.inverse() @ now_in_odom
    driven, turned = step.x**2 + step.y**2, step.yaw**2
    heading = settings.alpha1 * turned + settings.alpha2 * driven
    sliding = settings.alpha5 if "Omni" in settings.robot_model_type else settings.alpha3
    along, across = np.array([settings.alpha3, sliding]) * driven + settings.alpha4 * turned / 4
    noise = UncertainPose(Pose(), _ALPHA_SCALE * np.diag([along, across, heading]))
    return UncertainPose(step, noise.seen_from(Pose(yaw=math.atan2(step.y, step.x))).covariance)


def camera_step(before: Frame, now: Frame, parallax: Parallax, settings: Settings) -> UncertainPose:
    """The camera now, in the camera before."""
    step = odometry_step(before.base_in_odom, now.base_in_odom, settings)
    step = step.then(now.mount.camera_in_base).seen_from(before.mount.camera_in_base.inverse())
    seen = parallax.steps.get(before.camera_in_odom)
    return step if seen is None else corrected_by_sight(step, seen)


def novelty(step: UncertainPose) -> float:
    """How much an image counts after this step: the same view again says nothing new."""
    x, y, yaw = step.pose
    return min(math.hypot(x / _NEW_VIEW_M, y / _NEW_VIEW_M, yaw / _NEW_VIEW_RAD), _MAX_NOVELTY)


def odometry_leapt(before: Frame, now: Frame) -> bool:
    """True for a step that no indoor robot makes, as when its driver restarts."""
    elapsed_s = max(now.stamp_s - before.stamp_s, 0)
    return (
        now.base_in_odom.distance_to(before.base_in_odom) > min(1 + 4 * elapsed_s, MAX_STEP_M)
        or now.base_in_odom.angle_to(before.base_in_odom) > 1.2 + 6 * elapsed_s
    )


def corrected_by_sight(step: UncertainPose, seen: Pose) -> UncertainPose:
    """Tracked corners tell a turn far better than wheels do, and which way the camera went."""
    covariance, disagreement = step.covariance.copy(), step.pose.angle_to(seen)
    if disagreement > _PLAUSIBLE_TURN_ERROR + 3 * math.sqrt(covariance[2, 2]):
        # The wheels slipped, or the picture froze or shows a crowd: there is no telling which.
        covariance[2, 2] += disagreement**2
        return UncertainPose(step.pose, covariance)
    fixed, per_rad, per_m = _SEEN_HEADING_NOISE
    covariance[2, :] = covariance[:, 2] = 0
    covariance[2, 2] = (fixed + per_rad * abs(seen.yaw) + per_m * math.hypot(seen.x, seen.y)) ** 2
    return UncertainPose(seen, covariance)
