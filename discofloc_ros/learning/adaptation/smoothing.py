"""The poses of a drive that can be trusted with hindsight.

From the end of each fix the continuous fit runs back in time, also into the search that led to it,
for as long as the images agree. It then runs forwards again, and the two are averaged.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.pose import Pose, UncertainPose, wrap
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.tracking.refinement import Fit, Sighting
from discofloc_ros.core.tracking.trust import Trust
from discofloc_ros.learning.adaptation.survey import Stop

# A fix that was lost was already wrong for some updates, and one that is brief proves little.
_BEFORE_A_LOSS, _SHORTEST_FIX = 15, 5
_PASSES_AGREE_M, _SHARP_M = 0.4, 0.2
_GIVEN_SPREAD = np.diag([0.05, 0.05, 0.02]) ** 2
_LEAST_AGREEMENT = 0.4


class Placed(NamedTuple):
    """`log_scale` is by how much odometry, and so parallax, is too short there."""

    camera_in_plan: Pose
    log_scale: float = 0.0


def smoothed(stops: Sequence[Stop], table: RayTable) -> dict[int, Placed]:
    """By the index of the stop."""
    placed: dict[int, Placed] = {}
    earliest = 0
    for last in _ends_of_fixes(stops):
        backwards = _backwards(stops, range(last, earliest - 1, -1), table)
        if not backwards:
            continue
        fit = backwards[min(backwards)]
        for index in sorted(backwards)[1:]:
            fit = fit.after(stops[index].sighting, table)
            if both := _averaged(fit, backwards[index]):
                placed[index] = both
        earliest = last + 1
    return placed


def given(
    stops: Sequence[Stop], base_in_map: Mapping[int, Pose], table: RayTable
) -> dict[int, Placed]:
    """The user's own poses, unless the images say that they belong to another map or frame."""
    placed, found, due = {}, 0.0, 0.0
    for index, stop in enumerate(stops):
        if stop.number in base_in_map and table.grid.reaches(base_in_map[stop.number]):
            pose = (
                table.grid.plan.plan_in_map.inverse()
                @ base_in_map[stop.number]
                @ stop.camera_in_base
            )
            still = replace(stop.sighting, step=UncertainPose(Pose(), np.zeros((3, 3))))
            agreement = (
                Fit.starting_at(UncertainPose(pose, _GIVEN_SPREAD)).after(still, table).agreement
            )
            placed[index], found, due = Placed(pose), found + agreement[0], due + agreement[1]
    if len(placed) < len(stops) / 2 or found < _LEAST_AGREEMENT * due:
        raise InputError("its poses do not fit the map: are they in this map's frame?")
    return placed


def _ends_of_fixes(stops: Sequence[Stop]) -> list[int]:
    ends = []
    beginnings = itertools.accumulate(not stop.follows for stop in stops)
    keys = [(begun, stop.localized) for begun, stop in zip(beginnings, stops, strict=True)]
    for (_, localized), run in itertools.groupby(range(len(stops)), keys.__getitem__):
        indices = list(run)
        if indices[-1] + 1 < len(stops):
            indices = indices[:-_BEFORE_A_LOSS]
        if localized and len(indices) >= _SHORTEST_FIX:
            ends.append(indices[-1])
    return ends


def _backwards(stops: Sequence[Stop], indices: range, table: RayTable) -> dict[int, Fit]:
    """Ends at the last stop with which the images still agreed."""
    fit, trust = Fit.starting_at(stops[indices[0]].camera_in_plan), Trust(localized=True)
    fits, doubtful = {indices[0]: fit}, {}
    for later, index in itertools.pairwise(indices):
        if not stops[later].follows:
            break
        step, weight = stops[later].sighting.step, stops[later].sighting.weight
        back = UncertainPose(
            step.pose.inverse(), step.seen_from(Pose(yaw=-step.pose.yaw)).covariance
        )
        fit = doubtful[index] = fit.after(Sighting(back, stops[index].sighting.rays, weight), table)
        trust.note(fit)
        trust.judge(fit, mass=1.0, close_mass=1.0)
        if not trust.localized:
            return dict(list(fits.items())[:-_BEFORE_A_LOSS])
        if trust.misfit == 0:
            fits.update(doubtful)
            doubtful.clear()
    return fits


def _averaged(forwards: Fit, backwards: Fit) -> Placed | None:
    apart = np.subtract(
        (*backwards.pose, backwards.log_scale), (*forwards.pose, forwards.log_scale)
    )
    apart[2] = wrap(apart[2])
    gain = forwards.covariance @ np.linalg.inv(forwards.covariance + backwards.covariance)
    spread_m = np.linalg.eigvalsh((gain @ backwards.covariance)[:2, :2])[-1] ** 0.5
    if np.hypot(*apart[:2]) > _PASSES_AGREE_M or spread_m > _SHARP_M:
        return None
    x, y, yaw, log_scale = ((*forwards.pose, forwards.log_scale) + gain @ apart).tolist()
    return Placed(Pose(x, y, wrap(yaw)), log_scale)
