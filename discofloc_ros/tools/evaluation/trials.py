"""Runs estimators over measurements."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from discofloc_ros.core.constants import FITTED, Constants
from discofloc_ros.core.estimator import Estimate, Estimator
from discofloc_ros.core.geometry.pose import Pose, UncertainPose
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.perception.prediction import Predictor
from discofloc_ros.core.settings import Settings
from discofloc_ros.tools.evaluation.runs import Run, Source


@dataclass(eq=False)
class Trial:
    """One estimator on one run, from `start` or from no prior. `play` fills in the rest."""

    run: Run
    table: RayTable
    settings: Settings
    start: Pose | None = None
    numbers: list[int] = field(default_factory=list)
    estimates: list[Estimate] = field(default_factory=list)


def play(
    trials: Sequence[Trial],
    source: Source,
    predictor: Predictor | None,
    constants: Constants = FITTED,
) -> None:
    by_run: dict[Run, list[Trial]] = defaultdict(list)
    for trial in trials:
        by_run[trial.run].append(trial)
    live: dict[Trial, Estimator] = {}
    for run, number, measurement in source(list(by_run)):
        for trial in by_run[run]:
            if trial not in live:
                live = {t: estimator for t, estimator in live.items() if number in t.run.numbers}
                live[trial] = _estimator(trial, None if run.blind else predictor, constants)
            step = live[trial].estimate_alone if run.alone else live[trial].estimate
            trial.numbers.append(number)
            trial.estimates.append(step(measurement))


def _estimator(trial: Trial, predictor: Predictor | None, constants: Constants) -> Estimator:
    estimator = Estimator(trial.table, predictor, trial.settings, constants)
    estimator.reset(trial.start and UncertainPose(trial.start, np.zeros((3, 3))))
    return estimator
