"""The poses of a whole drive that can be trusted with hindsight."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.pose import NO_STEP, Pose, UncertainPose
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.tracking.hypothesis import Hypothesis
from discofloc_ros.core.tracking.smoothing import BEFORE_A_LOSS, smoothed_stretch
from discofloc_ros.learning.adaptation.survey import Keyframe

# A fix that is brief proves little.
_SHORTEST_FIX = 5
_SHARP_M = 0.2
_GIVEN_COVARIANCE = np.diag([0.05, 0.05, 0.02]) ** 2
_LEAST_AGREEMENT = 0.4


class Placed(NamedTuple):
    """`log_scale` is by how much odometry, and so parallax, is too short there."""

    camera_in_plan: Pose
    log_scale: float = 0.0


def smoothed(keyframes: Sequence[Keyframe], table: RayTable) -> dict[int, Placed]:
    """By the index of the keyframe."""
    placed: dict[int, Placed] = {}
    earliest = 0
    for last in _ends_of_fixes(keyframes):
        begun = (index for index in range(last, earliest, -1) if not keyframes[index].continues)
        first = next(begun, earliest)
        updates = [keyframe.filtered for keyframe in keyframes[first : last + 1]]
        for index, place in smoothed_stretch(updates, table).items():
            if place.camera_in_plan.sigma_m < _SHARP_M:
                placed[first + index] = Placed(place.pose, place.log_scale)
        earliest = last + 1
    return placed


def given(
    keyframes: Sequence[Keyframe], base_in_map: Mapping[int, Pose], table: RayTable
) -> dict[int, Placed]:
    """The user's own poses, unless the images say that they belong to another map or frame."""
    placed, observed, expected = {}, 0.0, 0.0
    for index, keyframe in enumerate(keyframes):
        if keyframe.number in base_in_map and table.grid.reaches(base_in_map[keyframe.number]):
            pose = (
                table.grid.plan.plan_in_map.inverse()
                @ base_in_map[keyframe.number]
                @ keyframe.measurement.camera_in_base
            )
            there = Hypothesis.starting_at(UncertainPose(pose, _GIVEN_COVARIANCE))
            ratio = there.after(
                replace(keyframe.filtered.observation, step=NO_STEP), table
            ).log_ratio
            placed[index] = Placed(pose)
            observed, expected = observed + ratio.observed, expected + ratio.expected
    if len(placed) < len(keyframes) / 2 or observed < _LEAST_AGREEMENT * expected:
        raise InputError("its poses do not fit the map: are they in this map's frame?")
    return placed


def _ends_of_fixes(keyframes: Sequence[Keyframe]) -> list[int]:
    ends = []
    beginnings = itertools.accumulate(not keyframe.continues for keyframe in keyframes)
    keys = [
        (begun, keyframe.localized) for begun, keyframe in zip(beginnings, keyframes, strict=True)
    ]
    for (_, localized), run in itertools.groupby(range(len(keyframes)), keys.__getitem__):
        indices = list(run)
        if indices[-1] + 1 < len(keyframes):
            indices = indices[:-BEFORE_A_LOSS]
        if localized and len(indices) >= _SHORTEST_FIX:
            ends.append(indices[-1])
    return ends
