"""Trains the wall finder on generated drawings.

Usage: python -m discofloc_ros.learning.training.walls WORK_DIR OUT_FILE
"""

from __future__ import annotations

import functools
import math
import sys
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import shapely
import torch
from torch.nn import functional

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io.model_folder import write_weights
from discofloc_ros.io.vectors import Window
from discofloc_ros.learning.generated_drawings.draft import Draft, random_draft
from discofloc_ros.learning.generated_drawings.marks import pick
from discofloc_ros.learning.generated_drawings.raster import coverage, printed, scanned
from discofloc_ros.learning.training.loop import Schedule, fit
from discofloc_ros.learning.wall_finder import INK_M, WallFinder, ink_of

_SIDE_PX, _BATCH = 288, 6
# Epochs and learning rate; each round warms up and cools down.
_ROUNDS = (12, 4e-3), (7, 2e-3)
# A blocked door or a missing window is a far worse fault than its few pixels say.
_WEIGHT_OF_OPENINGS = 3.0


def train(work: Path, out: Path, drawings: int = 2000) -> None:
    """Carries on from the checkpoint in `work`."""
    work.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    finder = WallFinder()

    def loss(batch: torch.Tensor) -> torch.Tensor:
        rng = np.random.default_rng(torch.initial_seed())
        examples = zip(*(_example(number, rng) for number in batch.tolist()), strict=True)
        ink, walls, weight = (torch.from_numpy(np.stack(column)) for column in examples)
        return 10 * functional.binary_cross_entropy_with_logits(finder(ink), walls, weight)

    for seed, (epochs, rate) in enumerate(_ROUNDS):
        schedule = Schedule(f"walls-{epochs}-{drawings}", epochs, _BATCH, rate, seed)
        fit(finder, loss, drawings, schedule, work)
    write_weights(out, finder)


@functools.cache
def _drawing(number: int) -> tuple[Draft, Any, Any]:
    """With its walls and its openings. Benchmarks use seeds of two parts, which these are not."""
    draft = random_draft(np.random.default_rng(number))
    gaps = draft.structure.doors + draft.structure.glass
    return draft, draft.structure.walls, shapely.union_all([gap.shape(0.05) for gap in gaps])


def _example(number: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """A piece of a drawing: its ink, its walls and the weight of each of their pixels."""
    draft, walls, openings = _drawing(number)
    left, low, right, high = walls.bounds
    spot = pick(rng, *shapely.get_coordinates(walls)) + rng.normal(0, 1, 2)
    if rng.random() < 0.17:
        spot = rng.uniform((left - 4, low - 6), (right + 4, high + 4))
    skew = pick(rng, 0, 0, rng.normal(0, 0.02), rng.uniform(0, math.tau))
    middle = Pose(spot[0], spot[1], math.pi / 2 * rng.integers(4) + skew)
    window = Window(middle, (_SIDE_PX, _SIDE_PX), INK_M * rng.lognormal(0, 0.13))
    grey = printed(draft.marks, window, rng)
    if rng.random() < 0.5:
        grey = scanned(grey, window.resolution_m, rng)
    layers = [ink_of(grey) / np.float32(255)]
    layers += [coverage(shape, window.finer(0.5)) for shape in (walls, openings)]
    if rng.random() < 0.12:
        bend = rng.uniform(0.1, 0.5)
        layers = [_bent(layer, bend) for layer in layers]
    if rng.random() < 0.15:
        layers = _at_the_edge_of_the_sheet(layers, rng)
    # A thin wall that straddles two pixels must not vanish from both.
    return layers[0], (1.3 * layers[1]).clip(max=1), 1 + _WEIGHT_OF_OPENINGS * layers[2]


def _at_the_edge_of_the_sheet(
    layers: list[np.ndarray], rng: np.random.Generator
) -> list[np.ndarray]:
    """Beyond it there is no ink at all, and before it the paper may be in shadow."""
    edge, turns = int(rng.integers(8, 60)), int(rng.integers(4))
    inside = np.arange(_SIDE_PX, dtype=np.float32)[:, None] - 2 * edge
    shadow = rng.uniform(0, 0.3) * np.exp(-inside.clip(0) / rng.uniform(5, 200))
    ink, *others = (np.rot90(layer, turns).copy() for layer in layers)
    ink = (ink + shadow * (1 - ink)) * (inside >= 0)
    for other in others:
        other[:edge] = 0
    return [np.rot90(layer, -turns) for layer in (ink.astype(np.float32), *others)]


def _bent(layer: np.ndarray, bend: float) -> np.ndarray:
    """Layouts have straight walls only."""
    rows, columns = np.indices(layer.shape, np.float32)
    sag = bend * len(layer) * (((columns + 0.5) / len(layer) - 0.5) ** 2 - 0.1)
    return cv2.remap(layer, columns, rows + sag, cv2.INTER_LINEAR)


if __name__ == "__main__":
    train(Path(sys.argv[1]), Path(sys.argv[2]))
