"""Which trials make up an evaluation."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from discofloc_ros.core.constants import FITTED, Constants
from discofloc_ros.core.perception.prediction import Predictor
from discofloc_ros.learning.share import Share
from discofloc_ros.learning.world.architect import random_layout
from discofloc_ros.tools.evaluation import fault_trials, metrics
from discofloc_ros.tools.evaluation.faults import Fault
from discofloc_ros.tools.evaluation.metrics import Errors, Metrics
from discofloc_ros.tools.evaluation.runs import Source
from discofloc_ros.tools.evaluation.trials import WINDOW_LENGTHS, Subject, Trial, play

CARRIES, CARRIED_M, IMAGES_BEFORE_CARRY, IMAGES_AFTER_CARRY = 10, 5.0, 50, 250
WRONG_MAPS = 3


class Measure(NamedTuple):
    trials: Callable[[Subject], list[Trial]]
    metrics: Callable[[list[Trial]], Metrics]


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
    return [_metrics(plan) for plan in plans]


def _metrics(plan: dict[str, list[Trial]]) -> Metrics:
    by_measure = (MEASURES[name].metrics(trials) for name, trials in plan.items())
    return {name: value for metrics in by_measure for name, value in metrics.items()}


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
    return [subject.on(layout.floor_plan()).trial(subject.numbers) for layout in layouts]


def _success(windows: list[Trial]) -> Metrics:
    return metrics.success([Errors.of(window) for window in windows], WINDOW_LENGTHS)


def _recovery(trials: list[Trial]) -> Metrics:
    return metrics.recovery([Errors.of(trial).between(IMAGES_BEFORE_CARRY) for trial in trials])


def _ever_localized(trials: list[Trial]) -> Metrics:
    flags = (estimate.localized for trial in trials for estimate in trial.estimates)
    return {"wrong_map_localized": Share.among(flags)}


MEASURES = {
    "recall": Measure(
        lambda subject: [subject.trial(subject.numbers, alone=True)],
        lambda trials: metrics.recall(Errors.of(trials[0])),
    ),
    "success": Measure(Subject.windows, _success),
    "tracking": Measure(
        lambda subject: [subject.tracked()], lambda trials: metrics.tracking(Errors.of(trials[0]))
    ),
    "carried": Measure(_carried, _recovery),
    "wrong-map": Measure(_on_wrong_maps, _ever_localized),
    "faults": Measure(fault_trials.under_faults, fault_trials.wrong_travel),
    "imperfect-maps": Measure(fault_trials.on_imperfect_maps, fault_trials.honesty),
}
