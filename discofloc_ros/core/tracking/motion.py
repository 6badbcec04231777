"""How far the camera has moved between two updates, and how sure that is."""

from __future__ import annotations

import math

import numpy as np

from discofloc_ros.core.constants import FITTED, Evidence, MotionModel
from discofloc_ros.core.geometry.pose import MAX_STEP_M, Pose, UncertainPose
from discofloc_ros.core.measurement import Measurement
from discofloc_ros.core.settings import Settings


def odometry_step(
    before_in_odom: Pose, now_in_odom: Pose, settings: Settings, model: MotionModel = FITTED.motion
) -> UncertainPose:
    """The base now, in the base before."""
    step = before_in_odom.inverse() @ now_in_odom
    driven, turned = step.x**2 + step.y**2, step.yaw**2
    heading = settings.alpha1 * turned + settings.alpha2 * driven
    sliding = settings.alpha5 if "Omni" in settings.robot_model_type else settings.alpha3
    along, across = np.array([settings.alpha3, sliding]) * driven + settings.alpha4 * turned / 4
    noise = UncertainPose(Pose(), model.alpha_scale * np.diag([along, across, heading]))
    return UncertainPose(step, noise.seen_from(Pose(yaw=math.atan2(step.y, step.x))).covariance)


def base_step(
    before: Measurement, now: Measurement, settings: Settings, model: MotionModel
) -> UncertainPose:
    """The base now, in the base at the last update."""
    return _doubted(odometry_step(before.base_reckoned, now.base_reckoned, settings, model), now)


def camera_step(
    before: Measurement, now: Measurement, settings: Settings, model: MotionModel
) -> UncertainPose:
    """The camera now, in the camera at the last update."""
    step = odometry_step(before.base_reckoned, now.base_reckoned, settings, model)
    step = step.then(now.camera_in_base).seen_from(before.camera_in_base.inverse())
    seen = now.depths.parallax.step if now.depths else None
    return _doubted(step if seen is None else corrected_by_sight(step, seen, model), now)


def _doubted(step: UncertainPose, now: Measurement) -> UncertainPose:
    return step.widened(min(now.doubt.sigma_m, MAX_STEP_M), min(now.doubt.sigma_rad, math.pi))


def novelty(step: Pose, evidence: Evidence) -> float:
    """How much an image counts after this step: the same view again says nothing new."""
    view_m, view_rad = evidence.new_view_m, evidence.new_view_rad
    views = math.hypot(step.x / view_m, step.y / view_m, step.yaw / view_rad)
    return min(views, evidence.most_novelty)


def corrected_by_sight(
    step: UncertainPose, seen: Pose, model: MotionModel = FITTED.motion
) -> UncertainPose:
    """Tracked corners tell a turn far better than wheels do, and which way the camera went."""
    covariance, disagreement = step.covariance.copy(), step.pose.angle_to(seen)
    if disagreement > model.plausible_turn_error_rad + 3 * math.sqrt(covariance[2, 2]):
        # The wheels slipped, or the picture froze or shows a crowd: there is no telling which.
        covariance[2, 2] += disagreement**2
        return UncertainPose(step.pose, covariance)
    covariance[2, :] = covariance[:, 2] = 0
    covariance[2, 2] = (
        model.seen_turn_sigma_rad
        + model.seen_turn_sigma_per_rad * abs(seen.yaw)
        + model.seen_turn_sigma_rad_per_m * math.hypot(seen.x, seen.y)
    ) ** 2
    return UncertainPose(seen, covariance)
