"""The `boot` measure: teach a memory on one drive, and start afresh all along another."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from discofloc_ros.core.constants import FITTED, Constants
from discofloc_ros.core.geometry.pose import NEAR_M, Pose
from discofloc_ros.core.memory.memory import Memory
from discofloc_ros.core.perception.prediction import Predictor
from discofloc_ros.io.memories.folder import memory_in
from discofloc_ros.learning.share import Share
from discofloc_ros.tools.evaluation import metrics
from discofloc_ros.tools.evaluation.metrics import Errors, Metrics
from discofloc_ros.tools.evaluation.runs import Run, Source
from discofloc_ros.tools.evaluation.trials import Subject, Trial, play

STARTS, PARKED_IMAGES, DRIVEN_IMAGES = 30, 4, 12
_REVISIT_RAD, _WITHHELD_M = math.radians(23), 2.5


class Drive(NamedTuple):
    subject: Subject
    source: Source


@contextmanager
def taught(
    drives: Sequence[Drive], predictor: Predictor, constants: Constants = FITTED
) -> Iterator[Memory]:
    """A memory of these drives, each begun with no pose. No true pose is used."""
    with tempfile.TemporaryDirectory() as folder:
        memory = memory_in(Path(folder), drives[0].subject.table.grid.plan, predictor.config, True)
        assert memory is not None
        with closing(memory):
            for subject, source in drives:
                trial = Trial(subject, Run(subject.numbers, remembering=True), memory=memory)
                play([trial], source, predictor, constants)
            memory.learn = False
            yield memory


def boot(
    first: Drive, second: Drive, predictor: Predictor, constants: Constants = FITTED
) -> Metrics:
    with taught([first], predictor, constants) as memory:
        trials = boot_trials(memory, first.subject, second.subject)
        play([t for group in trials.values() for t in group], second.source, predictor, constants)
    return {"keyframes": float(len(memory))} | boot_metrics(trials)


def tracking_with(memory: Memory, drive: Drive, predictor: Predictor) -> Metrics:
    play([trial := _tracked(memory, drive.subject)], drive.source, predictor)
    return metrics.tracking(Errors.of(trial))


def boot_trials(memory: Memory, first: Subject, second: Subject) -> dict[str, list[Trial]]:
    """Some drives revisit everything. So each revisit is also tried as if its place had never been
    taught, with the keyframes around it withheld.
    """
    numbers = [n for n in sorted(second.truth) if n + DRIVEN_IMAGES in second.truth]
    revisits = [n for n in numbers if any(_shows(t, second.truth[n]) for t in first.truth.values())]
    others = sorted(set(numbers) - set(revisits))

    def starting(number: int, memory: Memory) -> Trial:
        run = Run(range(number, number + DRIVEN_IMAGES + 1), remembering=True, parked=PARKED_IMAGES)
        return Trial(second, run, memory=memory)

    map_in_plan = second.table.grid.plan.plan_in_map.inverse()
    withheld = {n: _without(memory, map_in_plan @ second.truth[n]) for n in _spread(revisits)}
    return {
        "revisits": [starting(number, memory) for number in withheld],
        "untaught": [starting(number, memory) for number in _spread(others)],
        "withheld": [starting(*pair) for pair in withheld.items()],
        "tracked": [_tracked(memory, second)],
        "tracked by the plan": [second.tracked()],
    }


def boot_metrics(trials: dict[str, list[Trial]]) -> Metrics:
    errors = {name: [Errors.of(trial) for trial in group] for name, group in trials.items()}
    revisits, found = errors["revisits"], {}
    for name, image in (("parked", PARKED_IMAGES - 1), ("driven", -1)):
        found[name] = [e.metres[image] for e in revisits if e.localized[image] and e.near[image]]
    result: Metrics = {f"boot_{name}": Share(len(m), len(revisits)) for name, m in found.items()}
    if found["parked"]:
        result["boot_median_error_m"] = float(np.median(found["parked"]))
    for name in ("revisits", "untaught", "withheld"):
        wrong = ((e.localized & ~e.near).any() for e in errors[name])
        result[f"false_boots_{name}"] = Share.among(wrong)
    (tracked,), (by_plan,) = errors["tracked"], errors["tracked by the plan"]
    result |= {f"remembered_{name}": value for name, value in metrics.tracking(tracked).items()}
    return result | {"plan_only_tracking_rmse_m": metrics.tracking(by_plan)["tracking_rmse_m"]}


def _tracked(memory: Memory, subject: Subject) -> Trial:
    trial = subject.tracked()
    return replace(trial, run=replace(trial.run, remembering=True), memory=memory)


def _shows(taught: Pose, now: Pose) -> bool:
    return taught.distance_to(now) <= NEAR_M and taught.angle_to(now) <= _REVISIT_RAD


def _spread(numbers: list[int]) -> list[int]:
    picks = np.linspace(0, len(numbers) - 1, min(STARTS, len(numbers))).round().astype(int)
    return [numbers[pick] for pick in picks]


def _without(memory: Memory, base_in_plan: Pose) -> Memory:
    cameras = (Pose(*camera) for camera in memory.records["camera"].tolist())
    far = [camera.distance_to(base_in_plan) > _WITHHELD_M for camera in cameras]
    return Memory(memory.store, memory.records[np.array(far, bool)], learn=False)
