"""Holds the wheels' step against the one that the images show, and says which to believe."""

from __future__ import annotations

import math
import statistics
from collections import deque
from typing import NamedTuple

from discofloc_ros.core.geometry.pose import Pose, UncertainPose
from discofloc_ros.core.odometry.visual_step import Matches, VisualStep
from discofloc_ros.core.trouble import Trouble

AT_REST_M = 0.005
# The wheels are questioned when the images differ by this much, plus a share of the step.
_TOLERANCE_M, _LENGTH_SHARE, _TOLERANCE_RAD, _TURN_SHARE = 0.04, 0.5, 0.05, 0.2
# Corners that crowd together may be a passer-by, or a part of the robot. Still more is asked of
# them if others back the wheels, or if they show neither a push nor a slip nor a jump.
_COVER_FOR_A_JUMP, _COVER, _WIDE_COVER, _UNUSUAL_WEIGHT = 0.2, 0.38, 0.7, 0.3
# The network's error of scale in one image. Over about this distance, the steps of a push also
# share what has not been learnt of it from the wheels.
_SCALE_SIGMA, _SHARED_OVER_M, _SCALES_KEPT = 0.25, 1.5, 20
# For this long after they were refuted, the wheels must be borne out by the images.
_SUSPECT_S = 1.5
_JUMP_M, _SLIP_SHARE = 0.5, 0.3


class Verdict(NamedTuple):
    """`seen` is the images' step, or None where they are blind. `step` overrules the wheels'.

    The sigmas are those of `step`; or else, of a doubt that could not be settled.
    """

    seen: Pose | None = None
    step: Pose | None = None
    sigma_m: float = 0.0
    sigma_rad: float = 0.0
    trouble: Trouble | None = None


class WheelCheck:
    def __init__(self) -> None:
        self._suspect_s = self._overruled_m = 0.0
        self._log_scales = deque([0.0], _SCALES_KEPT)

    @property
    def is_suspect(self) -> bool:
        return self._suspect_s > 0

    def suspect(self) -> None:
        self._suspect_s = _SUSPECT_S

    def learnt_scale(self, measured: float | None) -> float:
        """The log factor for the network's depths, given what parallax made of this image's.

        Parallax has the wheels' scale. While it has the images' own, it would drift.
        """
        usual = statistics.median(self._log_scales)
        if measured is None:
            return usual
        if self.is_suspect:
            return (measured + usual) / 2
        self._log_scales.append(measured)
        return measured

    def judge(
        self, matches: Matches, wheels: Pose, guess: Pose, before: tuple[Pose, Pose], since_s: float
    ) -> Verdict:
        """All steps are from the landmarks. `guess` is another start for the images' step, and
        `before` are the wheels' and the images' step at the last image, `since_s` ago.
        """
        visual = VisualStep(matches, [wheels, guess])
        if visual.step is None:
            return Verdict()
        seen, suspect = visual.step.pose, self.is_suspect
        self._suspect_s -= since_s
        went_wrong, turned_wrong = _differences(visual.step, wheels)
        if not (went_wrong or turned_wrong or suspect) or not (case := visual.case_against(wheels)):
            return Verdict(seen)

        kind = _kind(wheels.travel_to(before[0]), seen.travel_to(before[1]))
        unusual = kind is Trouble.DISAGREEING
        needed = _COVER_FOR_A_JUMP if kind is Trouble.JUMPED else _COVER
        if not suspect and case.cover < (_WIDE_COVER if unusual or case.contested else needed):
            # The narrower the corners that show an unusual step, the likelier a passer-by.
            weight = _UNUSUAL_WEIGHT * min(case.cover / _COVER, 1) if unusual else 1.0
            weight = 0.0 if case.contested else weight
            sigmas = weight * seen.distance_to(wheels), weight * seen.angle_to(wheels)
            return Verdict(seen, None, *sigmas, kind if weight == 1 else None)

        named = went_wrong or kind is Trouble.PUSHED
        if named and (suspect or not unusual):
            self.suspect()
        if not (went_wrong or suspect):
            return Verdict(seen, wheels._replace(yaw=seen.yaw), trouble=kind if named else None)
        length_m, earlier_m = math.hypot(seen.x, seen.y), self._overruled_m * suspect
        self._overruled_m = min(earlier_m + seen.distance_to(before[1]), _SHARED_OVER_M)
        shared_m = 2 * earlier_m / len(self._log_scales)
        by_scale_m = _SCALE_SIGMA * math.sqrt(length_m * (length_m + shared_m))
        sigma_m = math.hypot(by_scale_m, visual.step.sigma_m)
        return Verdict(seen, seen, sigma_m, trouble=kind if named else None)


def _differences(seen: UncertainPose, wheels: Pose) -> tuple[bool, bool]:
    """Whether the steps differ in where they went, and in how far they turned."""
    length_m = max(math.hypot(pose.x, pose.y) for pose in (seen.pose, wheels))
    slack_m = _TOLERANCE_M + math.hypot(_LENGTH_SHARE * length_m, 3 * seen.sigma_m)
    slack_rad = _TOLERANCE_RAD + _TURN_SHARE * abs(wheels.yaw) + 3 * seen.sigma_rad
    return seen.pose.distance_to(wheels) > slack_m, seen.pose.angle_to(wheels) > slack_rad


def _kind(by_wheels_m: float, by_images_m: float) -> Trouble:
    if by_wheels_m < AT_REST_M:
        return Trouble.PUSHED
    if by_wheels_m > _JUMP_M + by_images_m:
        return Trouble.JUMPED
    return Trouble.SLIPPING if by_images_m < _SLIP_SHARE * by_wheels_m else Trouble.DISAGREEING
