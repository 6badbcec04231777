"""Draws doors."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.learning.generated_drawings import entrances
from discofloc_ros.learning.generated_drawings.gaps import Gap
from discofloc_ros.learning.generated_drawings.marks import Pen, arc, box, pick


class _Habit(NamedTuple):
    """How one draughtsman draws a hinged door. `shut` adds the shut leaf to the open one."""

    swing: str
    angle: float
    leaf_m: float
    leaf_pen_m: float
    sector_grey: int | None
    on_the_middle: bool
    shut: bool
    handles: bool


def draw_doors(fine: Pen, doors: list[Gap], wall_grey: int, rng: np.random.Generator) -> None:
    pen = replace(fine, role="door")
    swing = pick(rng, *["arc"] * 8, "dashed", "chord", "leaf", "leaf", "none")
    habit = _Habit(
        swing,
        rng.uniform(0.35, 1.2) if swing == "leaf" or rng.random() < 0.15 else math.pi / 2,
        pick(rng, 0, 0, 0, 0.04, 0.06),
        pick(rng, pen.width_m, pen.width_m, rng.uniform(0.02, 0.055)),
        pick(rng, *[None] * 6, 255, int(rng.integers(190, 245))),
        rng.random() < 0.3,
        rng.random() < 0.12,
        rng.random() < 0.15,
    )
    thresholds, jamb_m = pick(rng, 0, 0, 0, 1, 2, 2), pick(rng, 0, 0, 0.05)
    sill = replace(pen, width_m=pick(rng, pen.width_m, pen.width_m, 1.8 * pen.width_m))
    sliding_seed = int(rng.integers(1000))
    for gap in doors:
        here, (kind, _, width_m, low, high) = pen.at(gap.start), gap
        faces = [[(0, y), (width_m, y)] for y in (low, high)]
        if kind == "passage":
            here.stroke(*faces[: pick(rng, 0, 0, 0, 1, 2)], dash_m=rng.uniform(0.12, 0.3))
        elif kind == "sliding":
            alike = np.random.default_rng([sliding_seed, width_m > 1.4])
            entrances.draw_sliding(here, gap, wall_grey, alike)
        elif kind == "portal":
            entrances.draw_portal(here, gap, rng)
        elif kind == "revolving":
            entrances.draw_revolving(here.at(Pose(width_m / 2, (low + high) / 2)), width_m / 2, rng)
        elif kind == "folding":
            folds = np.linspace(0, width_m * rng.uniform(0.3, 0.5), pick(rng, 3, 3, 5, 7))
            zigzag = np.stack([folds, np.arange(len(folds)) % 2 * 0.9 / len(folds)], 1)
            here.stroke(zigzag, zigzag * (-1, 1) + (width_m, 0))
        elif swing != "none":
            sill.at(gap.start).stroke(*faces[:thresholds])
            _draw_hinged(here, gap, habit, rng)
            if jamb_m:
                here.stroke(*(box(x, low, x + jamb_m, high) for x in (0, width_m - jamb_m)))
        if kind != "portal" and rng.random() < (0.15 if width_m > 1.4 else 0.03):
            entrances.draw_way_in(here, gap, rng)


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
    if habit.handles:
        leaf.stroke(box(abs(reach_m[0]) - 0.16, -0.08, abs(reach_m[0]) - 0.07, 0.08))
    if habit.leaf_m:
        leaf.stroke(box(0, 0, abs(reach_m[0]), -habit.leaf_m * np.sign(reach_m[0] * reach_m[1])))
    else:
        replace(leaf, width_m=habit.leaf_pen_m).stroke([(0, 0), (abs(reach_m[0]), 0)])
