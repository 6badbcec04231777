"""Which trials make up an evaluation."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial

import numpy as np

from discofloc_ros.evaluation import figures
from discofloc_ros.evaluation.figures import Errors, Figures, Share, Truth
from discofloc_ros.evaluation.trials import SharedPredictor, Trial, run
from discofloc_ros.localizer import Localizer
from discofloc_ros.matching.grid import Grid
from discofloc_ros.matching.ray_table import RayTable
from discofloc_ros.perception.model import Predictor
from discofloc_ros.recordings.recording import Shot
from discofloc_ros.settings import Settings
from discofloc_ros.world.layout import random_layout

MEASURES = "recall", "success", "tracking", "carried", "wrong-map"
WINDOW_LENGTHS, WINDOW_STRIDE = (100, 200), 50
CARRIES, CARRIED_M, IMAGES_BEFORE_CARRY, IMAGES_AFTER_CARRY = 10, 5.0, 50, 250
WRONG_MAPS = 3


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
        column: {measure: trials_for(measure, make, table, truth) for measure in measures}
        for column, make in makers.items()
    }
    run([trial for plan in plans.values() for trials in plan.values() for trial in trials], shots)
    return {column: _figures(plan, truth) for column, plan in plans.items()}


def trials_for(
    measure: str, make: Callable[[RayTable], Localizer], table: RayTable, truth: Truth
) -> list[Trial]:
    numbers, here = sorted(truth), partial(make, table)
    if measure == "recall":
        return [Trial(numbers, here, alone=True)]
    if measure == "tracking":
        return [Trial(numbers, here, truth[numbers[0]])]
    if measure == "success":
        starts = [i for i, number in enumerate(numbers) if number and number % WINDOW_STRIDE == 0]
        windows = [numbers[start : start + max(WINDOW_LENGTHS)] for start in starts]
        return [Trial(window, here) for window in windows if len(window) >= min(WINDOW_LENGTHS)]
    if measure == "carried":
        return [
            Trial([*before, *after], here, truth[before[0]], carried_to=after[0])
            for before, after in _carries(numbers, truth)
        ]
    layouts = (random_layout(np.random.default_rng(seed)) for seed in range(WRONG_MAPS))
    tables = (RayTable.cast(Grid(layout.floor_plan(), table.grid.device)) for layout in layouts)
    return [Trial(numbers, partial(make, wrong)) for wrong in tables]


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


def _figures(plan: dict[str, list[Trial]], truth: Truth) -> Figures:
    found: Figures = {}
    for measure, trials in plan.items():
        errors = [Errors.of(trial, truth) for trial in trials]
        if measure == "recall":
            found |= figures.recall(errors[0])
        elif measure == "tracking":
            found |= figures.tracking(errors[0])
        elif measure == "success":
            found |= figures.success(errors, WINDOW_LENGTHS)
        elif measure == "carried":
            after = [Errors(*(column[IMAGES_BEFORE_CARRY:] for column in e)) for e in errors]
            found |= figures.recovery(after)
        else:
            found["wrong_map_localized"] = Share.among(flag for e in errors for flag in e.localized)
    return found
