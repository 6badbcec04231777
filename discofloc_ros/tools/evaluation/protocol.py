"""Which trials make up an evaluation."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from discofloc_ros.core.localizer import Localizer
from discofloc_ros.core.matching.grid import Grid
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.perception.prediction import Predictor
from discofloc_ros.core.settings import Settings
from discofloc_ros.io.recordings.recording import Shot
from discofloc_ros.learning.world.architect import random_layout
from discofloc_ros.tools.evaluation import metrics
from discofloc_ros.tools.evaluation.metrics import Errors, Figures, Share, Truth
from discofloc_ros.tools.evaluation.trials import SharedPredictor, Trial, run

WINDOW_LENGTHS, WINDOW_STRIDE = (100, 200), 50
CARRIES, CARRIED_M, IMAGES_BEFORE_CARRY, IMAGES_AFTER_CARRY = 10, 5.0, 50, 250
WRONG_MAPS = 3

Maker = Callable[[RayTable], Localizer]


class Measure(NamedTuple):
    trials: Callable[[Maker, RayTable, Truth], list[Trial]]
    figures: Callable[[list[Errors]], Figures]


def evaluate(
    table: RayTable,
    predictor: Predictor | None,
    settings: Settings,
    shots: Iterable[Shot],
    truth: Truth,
    measures: Collection[str],
    with_blind: bool = True,
) -> dict[str, Figures]:
    """The figures with the `camera`, and `blind`: the same filter with the images ignored."""
    shared = SharedPredictor(predictor) if predictor else None
    makers = {"camera": partial(Localizer, predictor=shared, settings=settings)}
    if with_blind:
        no_parallax = settings.model_copy(update={"use_parallax": False})
        makers["blind"] = partial(Localizer, predictor=None, settings=no_parallax)
    plans = {
        column: {name: MEASURES[name].trials(make, table, truth) for name in measures}
        for column, make in makers.items()
    }
    run([trial for plan in plans.values() for trials in plan.values() for trial in trials], shots)
    return {column: _figures(plan, truth) for column, plan in plans.items()}


def _figures(plan: dict[str, list[Trial]], truth: Truth) -> Figures:
    found: Figures = {}
    for name, trials in plan.items():
        found |= MEASURES[name].figures([Errors.of(trial, truth) for trial in trials])
    return found


def _each_alone(make: Maker, table: RayTable, truth: Truth) -> list[Trial]:
    return [Trial(sorted(truth), partial(make, table), alone=True)]


def _from_the_first_pose(make: Maker, table: RayTable, truth: Truth) -> list[Trial]:
    return [Trial(sorted(truth), partial(make, table), truth[min(truth)])]


def _windows(make: Maker, table: RayTable, truth: Truth) -> list[Trial]:
    numbers = sorted(truth)
    starts = [i for i, number in enumerate(numbers) if number and number % WINDOW_STRIDE == 0]
    windows = [numbers[start : start + max(WINDOW_LENGTHS)] for start in starts]
    return [Trial(w, partial(make, table)) for w in windows if len(w) >= min(WINDOW_LENGTHS)]


def _carried(make: Maker, table: RayTable, truth: Truth) -> list[Trial]:
    return [
        Trial([*before, *after], partial(make, table), truth[before[0]], carried_to=after[0])
        for before, after in _carries(sorted(truth), truth)
    ]


def _on_wrong_maps(make: Maker, table: RayTable, truth: Truth) -> list[Trial]:
    layouts = (random_layout(np.random.default_rng(seed)) for seed in range(WRONG_MAPS))
    tables = (RayTable.cast(Grid(layout.floor_plan(), table.grid.device)) for layout in layouts)
    return [Trial(sorted(truth), partial(make, wrong)) for wrong in tables]


def _carries(numbers: Sequence[int], truth: Truth) -> list[tuple[Sequence[int], Sequence[int]]]:
    """Pairs of stretches, the second starting far from where the first ends; seeded."""
    rng, carries = np.random.default_rng(0), []
    ends = range(IMAGES_BEFORE_CARRY, len(numbers) - IMAGES_AFTER_CARRY)
    for pair in rng.choice(ends, (50 * CARRIES, 2)) if ends else ():
        lifted, put = sorted(pair)
        if truth[numbers[lifted - 1]].distance_to(truth[numbers[put]]) >= CARRIED_M:
            before = numbers[lifted - IMAGES_BEFORE_CARRY : lifted]
            carries.append((before, numbers[put : put + IMAGES_AFTER_CARRY]))
    return carries[:CARRIES]


def _recovery(runs: list[Errors]) -> Figures:
    return metrics.recovery([Errors(*(c[IMAGES_BEFORE_CARRY:] for c in run)) for run in runs])


def _ever_localized(runs: list[Errors]) -> Figures:
    return {"wrong_map_localized": Share.among(flag for run in runs for flag in run.localized)}


MEASURES = {
    "recall": Measure(_each_alone, lambda runs: metrics.recall(runs[0])),
    "success": Measure(_windows, lambda runs: metrics.success(runs, WINDOW_LENGTHS)),
    "tracking": Measure(_from_the_first_pose, lambda runs: metrics.tracking(runs[0])),
    "carried": Measure(_carried, _recovery),
    "wrong-map": Measure(_on_wrong_maps, _ever_localized),
}
