"""Draws doors."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.learning.generated_drawings.gaps import Gap
from discofloc_ros.learning.generated_drawings.marks import Pen, arc, arrow, box, pick


class _Habit(NamedTuple):
    """How one draughtsman draws a hinged door. `shut` adds the shut leaf to the open one."""

    swing: str
    angle: float
    leaf_m: float
    leaf_pen_m: float
    sector_grey: int | None
    on_the_middle: bool
    shut: bool


def draw_doors(fine: Pen, doors: list[Gap], rng: np.random.Generator) -> None:
    pen = replace(fine, role="door")
    swing = pick(rng, *["arc"] * 8, "dashed", "chord", "leaf", "none")
    habit = _Habit(
        swing,
        rng.uniform(0.4, 1) if swing == "leaf" or rng.random() < 0.12 else math.pi / 2,
        pick(rng, 0, 0, 0, 0.04, 0.06),
        pick(rng, pen.width_m, pen.width_m, rng.uniform(0.02, 0.055)),
        pick(rng, *[None] * 6, 255, int(rng.integers(190, 245))),
        rng.random() < 0.3,
        rng.random() < 0.1,
    )
    thresholds, jamb_m = pick(rng, 0, 0, 0, 1, 2, 2), pick(rng, 0, 0, 0.05)
    sliding_seed = int(rng.integers(1000))
    for gap in doors:
        here, (kind, _, width_m, low, high) = pen.at(gap.start), gap
        faces = [[(0, y), (width_m, y)] for y in (low, high)]
        if kind == "passage":
            here.stroke(*faces[: pick(rng, 0, 0, 0, 1, 2)], dash_m=rng.uniform(0.12, 0.3))
        elif kind == "sliding":
            _draw_sliding(here, gap, np.random.default_rng([sliding_seed, width_m > 1.4]))
        elif kind == "revolving":
            _draw_revolving(here.at(Pose(width_m / 2, (low + high) / 2)), width_m / 2, rng)
        elif kind == "folding":
            folds = np.linspace(0, width_m * rng.uniform(0.3, 0.5), pick(rng, 3, 3, 5, 7))
            zigzag = np.stack([folds, np.arange(len(folds)) % 2 * 0.9 / len(folds)], 1)
            here.stroke(zigzag, zigzag * (-1, 1) + (width_m, 0))
        elif swing != "none":
            here.stroke(*faces[:thresholds])
            _draw_hinged(here, gap, habit, rng)
            if jamb_m:
                here.stroke(*(box(x, low, x + jamb_m, high) for x in (0, width_m - jamb_m)))


def _draw_hinged(pen: Pen, gap: Gap, habit: _Habit, rng: np.random.Generator) -> None:
    side, width_m = pick(rng, -1, 1), gap.width_m
    face = 0 if habit.on_the_middle else gap.high if side > 0 else gap.low
    share = pick(rng, 0.5, 0.5, 0.5, 0.7) if width_m > 1.25 else pick(rng, 0, 1)
    for x, reach_m in ((0, share * width_m), (width_m, (share - 1) * width_m)):
        for way in (side, -side)[: (reach_m != 0) * (1 + (rng.random() < 0.03))]:
            _draw_leaf(pen.at(Pose(x, face)), (reach_m, way * abs(reach_m)), habit)
    if habit.shut:
        pen.stroke(box(0, face, width_m, face - 0.05 * side))


def _draw_leaf(pen: Pen, reach_m: tuple[float, float], habit: _Habit) -> None:
    """Hinged at the origin. It shuts along x and opens along y, as far as `reach_m`."""
    path = arc((0, 0), np.array(reach_m), 0, habit.angle)
    if habit.sector_grey and habit.swing == "arc":
        pen.fill([(0, 0), *path], grey=habit.sector_grey)
    if habit.swing != "leaf":
        dash_m = 0.12 * (habit.swing == "dashed")
        pen.stroke(path[[0, -1]] if habit.swing == "chord" else path, dash_m=dash_m)
    leaf = pen.at(Pose(yaw=math.atan2(path[-1][1], path[-1][0])))
    if habit.leaf_m:
        leaf.stroke(box(0, 0, abs(reach_m[0]), -habit.leaf_m * np.sign(reach_m[0] * reach_m[1])))
    else:
        replace(leaf, width_m=habit.leaf_pen_m).stroke([(0, 0), (abs(reach_m[0]), 0)])


def _draw_sliding(pen: Pen, gap: Gap, rng: np.random.Generator) -> None:
    _, _, width_m, low, high = gap
    middle, leaf_m = (low + high) / 2, rng.uniform(0.015, 0.06)
    kinds = ("bypass", "parting", "parting", "shut") if width_m > 1.4 else ("shut", "shut", "part")
    kind = pick(rng, *kinds, "surface", "bypass")
    y, open_m = pick(rng, middle, middle, high + 0.02), width_m * rng.uniform(0.2, 0.7)
    layouts: dict[str, list[tuple[float, float, float]]] = {
        "shut": [(0, y - leaf_m / 2, width_m)],
        "part": [(-open_m, middle, width_m - open_m)],
        "surface": [(-open_m, high + 0.02, width_m - open_m)],
        "bypass": [(0, middle, 0.55 * width_m), (0.45 * width_m, middle - leaf_m - 0.01, width_m)],
        "parting": [(-0.2, y, width_m / 2 - 0.02), (width_m / 2 + 0.02, y, width_m + 0.2)],
    }
    leaves = layouts[kind]
    if kind == "parting":  # The pockets into which the leaves go.
        lap_m, out_m = rng.uniform(0, 0.2) * width_m, rng.uniform(0, 0.1)
        for left, right in ((-width_m * 0.35, lap_m), (width_m - lap_m, width_m * 1.35)):
            pen.fill(box(left, low - out_m, right, high + out_m), grey=255)
            pen.stroke(box(left, low - out_m, right, high + out_m))
        leaf_m = pick(rng, leaf_m, rng.uniform(0.3, 0.55) * (high - low))
        leaves = [(left, middle - leaf_m / 2, right) for left, _, right in leaves]
    is_solid = rng.random() < 0.4
    for left, foot, right in leaves:
        (pen.fill if is_solid else pen.stroke)(box(left, foot, right, foot + leaf_m))
    has_handle = kind == "shut" and rng.random() < 0.5
    if has_handle:
        x, reach_m = pick(rng, 0.1, width_m - 0.1), rng.uniform(0.07, 0.13)
        replace(pen, width_m=rng.uniform(0.02, 0.05)).stroke([(x, y - reach_m), (x, y + reach_m)])
    if rng.random() < (0.9 if kind == "shut" else 0.4):
        y = pick(rng, low - rng.uniform(0.08, 0.3), high + rng.uniform(0.08, 0.3))
        ends = [(width_m / 2 + way * rng.uniform(0.15, 0.3), y) for way in (-1, 1)]
        start, tip = ends[:: pick(rng, 1, -1)]
        shaft, head = arrow(start, tip, rng.uniform(0.07, 0.16))
        pen.stroke(shaft, head[: pick(rng, 2, 3)])


def _draw_revolving(pen: Pen, radius_m: float, rng: np.random.Generator) -> None:
    wings, first = pick(rng, 3, 4), rng.uniform(0, math.tau)
    for turn in first + np.arange(wings) * math.tau / wings:
        pen.at(Pose(yaw=turn)).stroke(box(0, -0.015, radius_m - 0.05, 0.015))
    for side in (0, math.pi):
        pen.stroke(*(arc((0, 0), radius_m + out_m, side - 0.8, side + 0.8) for out_m in (0, 0.05)))
    if rng.random() < 0.6:
        pen.stroke(arc((0, 0), radius_m), dash_m=pick(rng, 0, 0.15))
