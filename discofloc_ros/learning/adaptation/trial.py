"""How the filter fares with a model, on stretches of the drive that the model was not taught."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from discofloc_ros.core.estimator import Estimator
from discofloc_ros.core.geometry.pose import NEAR_M, UncertainPose
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.measurement import Measurement
from discofloc_ros.core.odometry.visual_constants import constants_for
from discofloc_ros.core.perception.model import Model
from discofloc_ros.core.settings import Settings
from discofloc_ros.learning.adaptation.smoothing import Placed
from discofloc_ros.learning.adaptation.survey import Survey

_LEAST_PROBABILITY = 1e-4
# The smoothed poses are no better than this, and the old model made them.
_SLACK_M = 0.05


class FilterScore(NamedTuple):
    """Each stretch is run from no prior, and from its first pose.

    `true_place` is the geometric mean of the searching belief's probability within 1 m and 30° of
    the truth. `wrong` and `lost` count updates: `localized` elsewhere, and not while tracking.
    """

    true_place: float
    tracking_m: float
    wrong: int
    lost: int

    def is_worse_than(self, other: FilterScore) -> bool:
        return (
            self.true_place < other.true_place
            or self.tracking_m > other.tracking_m + _SLACK_M
            or self.wrong > other.wrong
            or self.lost > other.lost
        )

    def rows(self) -> dict[str, str]:
        return {
            "The filter's probability on the true place": f"{self.true_place:.1%}",
            "Its tracking error, RMS": f"{self.tracking_m:.2f} m",
            "Updates with a wrong fix": str(self.wrong),
            "Updates without a fix, while tracking": str(self.lost),
        }


def filter_score(
    model: Model,
    drive: Survey,
    places: Mapping[int, Placed],
    stretches: Sequence[Sequence[int]],
    table: RayTable,
    settings: Settings,
) -> FilterScore:
    """`stretches` hold the indices of keyframes that have a picture and a place."""
    estimator = Estimator(table, model, settings, constants_for(settings))
    masses, errors_m, wrong, lost = [], [], 0, 0
    for stretch, is_tracking in itertools.product(stretches, (False, True)):
        first = table.grid.plan.plan_in_map @ places[stretch[0]].camera_in_plan
        first @= drive.keyframes[stretch[0]].measurement.camera_in_base.inverse()
        is_given = is_tracking and table.grid.reaches(first)
        estimator.reset(UncertainPose(first, np.zeros((3, 3))) if is_given else None)
        for index in range(stretch[0], stretch[-1] + 1):
            estimator.estimate(_measured(model, drive, index, seen=index in stretch))
            if index not in stretch:
                continue
            update = estimator.last
            truth, found = places[index].camera_in_plan, update.camera_in_plan.pose
            wrong += update.localized and not found.is_near(truth)
            if is_given:
                errors_m.append(found.distance_to(truth))
                lost += not update.localized
            else:
                masses.append(max(update.belief.around(truth, NEAR_M)[1], _LEAST_PROBABILITY))
    tracking_m = math.sqrt(np.square(errors_m).sum() / max(len(errors_m), 1))
    return FilterScore(math.exp(np.log(masses).mean()), tracking_m, wrong, lost)


def _measured(model: Model, drive: Survey, index: int, seen: bool) -> Measurement:
    measurement = drive.keyframes[index].measurement
    if not seen or measurement.depths is None:
        return measurement
    picture = drive.pictures[index]
    prediction = model.heads.predictions(picture.tokens.unpacked(model.device), [picture.view])[0]
    return replace(measurement, depths=replace(measurement.depths, prediction=prediction))
