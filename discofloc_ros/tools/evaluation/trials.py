"""What is tried on a recording, and the estimators that are run for it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from discofloc_ros.core.constants import FITTED, Constants
from discofloc_ros.core.estimate import Estimate
from discofloc_ros.core.estimator import Estimator
from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.geometry.pose import Pose, UncertainPose
from discofloc_ros.core.matching.grid import Grid
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.memory.memory import Memory
from discofloc_ros.core.odometry.visual_constants import constants_for
from discofloc_ros.core.perception.prediction import Predictor
from discofloc_ros.core.settings import Settings
from discofloc_ros.tools.evaluation.faults import Fault
from discofloc_ros.tools.evaluation.runs import Run, Source

WINDOW_LENGTHS, WINDOW_STRIDE = (100, 200), 50

Truth = Mapping[int, Pose]


@dataclass(frozen=True)
class Subject:
    """What is evaluated. Every image of `numbers` is played, whether or not it has a true pose."""

    table: RayTable
    settings: Settings
    numbers: range
    truth: Truth
    blind: bool = False

    def on(self, plan: FloorPlan) -> Subject:
        return replace(self, table=RayTable.cast(Grid(plan, self.table.grid.device)))

    def trial(
        self,
        numbers: range,
        start: Pose | None = None,
        fault: Fault | None = None,
        alone: bool = False,
    ) -> Trial:
        return Trial(self, Run(numbers, alone, self.blind, fault), start)

    def tracked(self) -> Trial:
        """The whole drive, given the first pose."""
        first = min(self.truth)
        return self.trial(range(first, self.numbers.stop), self.truth[first])

    def windows(self) -> list[Trial]:
        """Stretches that each start from no prior."""
        numbers = self.numbers
        starts = [i for i, number in enumerate(numbers) if number and number % WINDOW_STRIDE == 0]
        windows = [numbers[start : start + max(WINDOW_LENGTHS)] for start in starts]
        return [self.trial(window) for window in windows if len(window) >= min(WINDOW_LENGTHS)]


@dataclass(eq=False)
class Trial:
    """One estimator on one run, from `start` or from no prior. `play` fills in the rest."""

    subject: Subject
    run: Run
    start: Pose | None = None
    name: str = ""
    memory: Memory | None = None
    numbers: list[int] = field(default_factory=list, init=False)
    estimates: list[Estimate] = field(default_factory=list, init=False)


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
            if number == run.numbers[-1] and (learner := live[trial].learner):
                learner.finish()


def _estimator(trial: Trial, predictor: Predictor | None, constants: Constants) -> Estimator:
    settings = trial.subject.settings
    if not trial.run.blind:
        constants = constants_for(settings, constants)
    estimator = Estimator(trial.subject.table, predictor, settings, constants, trial.memory)
    if trial.start and trial.subject.table.grid.reaches(trial.start):
        estimator.reset(UncertainPose(trial.start, np.zeros((3, 3))))
    return estimator
