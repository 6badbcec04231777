"""What the estimator must expect differently when the motion comes from the images alone."""

from __future__ import annotations

from dataclasses import replace

from discofloc_ros.core.constants import FITTED, Constants
from discofloc_ros.core.settings import Settings


def constants_for(settings: Settings, constants: Constants = FITTED) -> Constants:
    """Wheels keep one scale, which is nearly right. The network's is rougher, and wanders."""
    if not settings.visual_odometry:
        return constants
    return replace(
        constants,
        motion=replace(constants.motion, scale_sigma=0.1, scale_drift_sigma=0.025),
        trust=replace(constants.trust, scale_error_to_begin=0.25, scale_error_to_end=0.35),
    )
