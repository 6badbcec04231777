"""Which trials make up an evaluation."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from discofloc_ros.core.constants import FITTED, Constants
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.matching.grid import Grid
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.perception.prediction import Predictor
from discofloc_ros.core.settings import Settings
from discofloc_ros.learning.share import Share
from discofloc_ros.learning.world.architect import random_layout
from discofloc_ros.tools.evaluation import metrics
from discofloc_ros.tools.evaluation.faults import Fault
from discofloc_ros.tools.evaluation.metrics import Errors, Metrics, Truth
from discofloc_ros.tools.evaluation.runs import Run, Source
from discofloc_ros.tools.evaluation.trials import Trial, play

WINDOW_LENGTHS, WINDOW_STRIDE = (100, 200), 50
CARRIES, CARRIED_M, IMAGES_BEFORE_CARRY, IMAGES_AFTER_CARRY = 10, 5.0, 50, 250
WRONG_MAPS = 3


@dataclass(frozen=True)
class Subject:
    """What is evaluated. Every image of `numbers` is played, whether or not it has a true pose."""

    table: RayTable
    settings: Settings
    numbers: range
    truth: Truth
    blind: bool = False

    def trial(
        self,
        numbers: range,
        start: Pose | None = None,
        fault: Fault | None = None,
        alone: bool = False,
    ) -> Trial:
        return Trial(Run(numbers, alone, self.blind, fault), self.table, self.settings, start)


class Measure(NamedTuple):
    trials: Callable[[Subject], list[Trial]]
    metrics: Callable[[list[Trial], list[Errors]], Metrics]


def evaluate(
    subjects: Sequence[Subject],
    measures: Collection[str],
    source: Source,
    predictor: Predictor | None,
    constants: Constants = FITTED,
) -> list[Metrics]:
    """The metrics of each subject. They share the `source`, which is asked once."""
    plans = [{name: MEASURES[name].trials(subject) for name in measures} for subject in subjects]
    every = [trial for plan in plans for trials in plan.values() for trial in trials]
    play(every, source, predictor, constants)
    return [_metrics(plan, subject.truth) for plan, subject in zip(plans, subjects, strict=True)]


def _metrics(plan: dict[str, list[Trial]], truth: Truth) -> Metrics:
    gathered: Metrics = {}
    for name, trials in plan.items():
        gathered |= MEASURES[name].metrics(trials, [Errors.of(trial, truth) for trial in trials])
    return gathered


def _each_alone(subject: Subject) -> list[Trial]:
    return [subject.trial(subject.numbers, alone=True)]


def _from_the_first_pose(subject: Subject) -> list[Trial]:
    first = min(subject.truth)
    return [subject.trial(range(first, subject.numbers.stop), subject.truth[first])]


def _windows(subject: Subject) -> list[Trial]:
    numbers = subject.numbers
    starts = [i for i, number in enumerate(numbers) if number and number % WINDOW_STRIDE == 0]
    windows = [numbers[start : start + max(WINDOW_LENGTHS)] for start in starts]
    return [subject.trial(window) for window in windows if len(window) >= min(WINDOW_LENGTHS)]


def _carried(subject: Subject) -> list[Trial]:
    """Pairs of stretches, the second starting far from where the first ends; seeded."""
    rng, truth, known, trials = np.random.default_rng(0), subject.truth, sorted(subject.truth), []
    ends = range(IMAGES_BEFORE_CARRY, len(known) - IMAGES_AFTER_CARRY)
    for lifted, put in np.sort(rng.choice(ends, (50 * CARRIES, 2))) if ends else ():
        if truth[known[lifted - 1]].distance_to(truth[known[put]]) >= CARRIED_M:
            numbers = range(known[lifted - IMAGES_BEFORE_CARRY], known[put + IMAGES_AFTER_CARRY])
            fault = Fault("teleported", range(known[lifted], known[put]))
            trials.append(subject.trial(numbers, truth[numbers[0]], fault))
    return trials[:CARRIES]


def _on_wrong_maps(subject: Subject) -> list[Trial]:
    layouts = (random_layout(np.random.default_rng(seed)) for seed in range(WRONG_MAPS))
    grids = (Grid(layout.floor_plan(), subject.table.grid.device) for layout in layouts)
    return [replace(subject, table=RayTable.cast(grid)).trial(subject.numbers) for grid in grids]


def _recovery(_: list[Trial], errors: list[Errors]) -> Metrics:
    return metrics.recovery([run.between(IMAGES_BEFORE_CARRY) for run in errors])


def _ever_localized(_: list[Trial], errors: list[Errors]) -> Metrics:
    return {"wrong_map_localized": Share.among(flag for run in errors for flag in run.localized)}


MEASURES = {
    "recall": Measure(_each_alone, lambda _, errors: metrics.recall(errors[0])),
    "success": Measure(_windows, lambda _, errors: metrics.success(errors, WINDOW_LENGTHS)),
    "tracking": Measure(_from_the_first_pose, lambda _, errors: metrics.tracking(errors[0])),
    "carried": Measure(_carried, _recovery),
    "wrong-map": Measure(_on_wrong_maps, _ever_localized),
}
