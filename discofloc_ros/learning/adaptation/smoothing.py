"""The poses of a drive that can be trusted with hindsight.

From the end of each fix the hypothesis is run back in time, also into the search that led to it,
for as long as the images agree. It is then run forwards again, and the two are averaged.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.pose import NEAR_M, NO_STEP, Pose, UncertainPose, wrap
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.tracking.hypothesis import Hypothesis, Observation
from discofloc_ros.core.tracking.trust import Trust
from discofloc_ros.learning.adaptation.survey import Keyframe

# A fix that was lost was already wrong for some updates, and one that is brief proves little.
_BEFORE_A_LOSS, _SHORTEST_FIX = 15, 5
_PASSES_AGREE_M, _SHARP_M = 0.4, 0.2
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
        backwards = _backwards(keyframes, range(last, earliest - 1, -1), table)
        if not backwards:
            continue
        hypothesis = backwards[min(backwards)]
        for index in sorted(backwards)[1:]:
            hypothesis = hypothesis.after(keyframes[index].observation, table)
            if both := _averaged(hypothesis, backwards[index]):
                placed[index] = both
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
                @ keyframe.camera_in_base
            )
            there = Hypothesis.starting_at(UncertainPose(pose, _GIVEN_COVARIANCE))
            ratio = there.after(replace(keyframe.observation, step=NO_STEP), table).log_ratio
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
            indices = indices[:-_BEFORE_A_LOSS]
        if localized and len(indices) >= _SHORTEST_FIX:
            ends.append(indices[-1])
    return ends


def _backwards(
    keyframes: Sequence[Keyframe], indices: range, table: RayTable
) -> dict[int, Hypothesis]:
    """Ends at the last keyframe with which the images still agreed."""
    hypothesis = Hypothesis.starting_at(keyframes[indices[0]].camera_in_plan)
    trust = replace(Trust.given(), cusum_nats=0.0)
    agreed, doubtful = {indices[0]: hypothesis}, {}
    for later, index in itertools.pairwise(indices):
        if not keyframes[later].continues:
            break
        step, weight = keyframes[later].observation.step, keyframes[later].observation.weight
        back = UncertainPose(
            step.pose.inverse(), step.seen_from(Pose(yaw=-step.pose.yaw)).covariance
        )
        hypothesis = doubtful[index] = hypothesis.after(
            Observation(back, keyframes[index].observation.rays, weight), table
        )
        trust.note(hypothesis.log_ratio)
        trust.judge(hypothesis, mass=1.0, near_mass=1.0)
        if not trust.localized or hypothesis.camera_in_plan.sigma_m > NEAR_M:
            return dict(list(agreed.items())[:-_BEFORE_A_LOSS])
        if trust.cusum_nats == 0:
            agreed.update(doubtful)
            doubtful.clear()
    return agreed


def _averaged(forwards: Hypothesis, backwards: Hypothesis) -> Placed | None:
    apart = np.subtract(
        (*backwards.pose, backwards.log_scale), (*forwards.pose, forwards.log_scale)
    )
    apart[2] = wrap(apart[2])
    gain = forwards.covariance @ np.linalg.inv(forwards.covariance + backwards.covariance)
    sigma_m = np.linalg.eigvalsh((gain @ backwards.covariance)[:2, :2])[-1] ** 0.5
    if np.hypot(*apart[:2]) > _PASSES_AGREE_M or sigma_m > _SHARP_M:
        return None
    x, y, yaw, log_scale = ((*forwards.pose, forwards.log_scale) + gain @ apart).tolist()
    return Placed(Pose(x, y, wrap(yaw)), log_scale)
