"""Draws the doors that do not swing, and the arrows that point at a way in."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.learning.generated_drawings.gaps import Gap
from discofloc_ros.learning.generated_drawings.marks import (
    Pen,
    arc,
    arrow,
    block_arrow,
    box,
    pick,
)


def draw_portal(pen: Pen, gap: Gap, rng: np.random.Generator) -> None:
    """The housing of an automatic door, which stands out of its wall."""
    _, _, width_m, low, high = gap
    out_m = rng.uniform(0.15, 0.9) * np.array(pick(rng, (0, 1), (1, 0), (0.5, 0.5), (0.2, 0.8)))
    low, high, (left_m, right_m) = low - out_m[0], high + out_m[1], rng.uniform(0.1, 1, 2)
    pen.fill(box(-left_m, low, width_m + right_m, high), grey=255)
    pen.stroke(box(-left_m, low, width_m + right_m, high), box(0, low, width_m, high))
    for _ in range(rng.integers(3)):  # Leaves, or their track.
        y, start_m = pick(rng, low + 0.04, high - 0.08), width_m * pick(rng, 0, 0.5)
        pen.stroke(box(start_m, y, start_m + width_m * pick(rng, 0.5, 0.8), y + 0.04))
    draw_way_in(pen, gap._replace(low=low, high=high), rng)


def draw_way_in(pen: Pen, gap: Gap, rng: np.random.Generator) -> None:
    size_m, off_m = rng.uniform(0.25, 0.6), rng.uniform(0.05, 0.6)
    x = gap.width_m / 2 + rng.normal(0, 0.1)
    tip = pen.at(pick(rng, Pose(x, gap.low - off_m), Pose(x, gap.high + off_m, math.pi)))
    outline = size_m * pick(rng, block_arrow(rng), block_arrow(rng), block_arrow(rng)[2:5])
    (tip.fill if rng.integers(2) else tip.stroke)([*outline, outline[0]])
    if rng.random() < 0.5:
        words = pick(rng, "ENTRANCE", "Entry", "MAIN ENTRANCE", "WAY IN", "Eingang")
        tip.write(words, Pose(0, -2 * size_m - 0.6), rng.uniform(0.15, 0.6))


def draw_sliding(pen: Pen, gap: Gap, wall_grey: int, rng: np.random.Generator) -> None:
    _, _, width_m, low, high = gap
    middle, leaf_m = (low + high) / 2, rng.uniform(0.015, 0.06)
    kinds = ("bypass", "parting", "parting", "shut") if width_m > 1.4 else ("shut", "shut", "part")
    kind = pick(rng, *kinds, "surface", "bypass")
    if kind == "parting":
        _draw_parting(pen, gap, wall_grey, rng)
        return
    y, open_m = pick(rng, middle, middle, high + 0.02), width_m * rng.uniform(0.2, 0.7)
    layouts: dict[str, list[tuple[float, float, float]]] = {
        "shut": [(0, y - leaf_m / 2, width_m)],
        "part": [(-open_m, middle, width_m - open_m)],
        "surface": [(-open_m, high + 0.02, width_m - open_m)],
        "bypass": [(0, middle, 0.55 * width_m), (0.45 * width_m, middle - leaf_m - 0.01, width_m)],
    }
    is_solid = rng.random() < 0.4
    for left, foot, right in layouts[kind]:
        (pen.fill if is_solid else pen.stroke)(box(left, foot, right, foot + leaf_m))
    if kind == "shut" and rng.random() < 0.5:  # A handle.
        x, reach_m = pick(rng, 0.1, width_m - 0.1), rng.uniform(0.07, 0.13)
        replace(pen, width_m=rng.uniform(0.02, 0.05)).stroke([(x, y - reach_m), (x, y + reach_m)])
    if rng.random() < (0.9 if kind == "shut" else 0.4):
        y = pick(rng, low - rng.uniform(0.08, 0.3), high + rng.uniform(0.08, 0.3))
        ends = [(width_m / 2 + way * rng.uniform(0.15, 0.3), y) for way in (-1, 1)]
        start, tip = ends[:: pick(rng, 1, -1)]
        shaft, head = arrow(start, tip, rng.uniform(0.07, 0.16))
        pen.stroke(shaft, head[: pick(rng, 2, 3)])


def _draw_parting(pen: Pen, gap: Gap, wall_grey: int, rng: np.random.Generator) -> None:
    """Two leaves, and the pockets into which they go."""
    _, _, width_m, low, high = gap
    pocket_m, out_m = rng.uniform(0.3, 0.85) * width_m, rng.uniform(0, 0.12)
    lap_m, slit_m = pick(rng, 0, rng.uniform(0, 0.2) * width_m), pick(rng, 0.005, 0.02)
    half_m = pick(rng, rng.uniform(0.01, 0.03), rng.uniform(0.15, 0.35) * (high - low))
    inside_m, y = rng.uniform(0.15, 0.7) * pocket_m, (low + high) / 2
    grey = pick(rng, 255, wall_grey, wall_grey)
    for jamb in (pen.at(Pose(0, y)), pen.at(Pose(width_m, y, math.pi))):
        pocket = box(-pocket_m, low - y - out_m, lap_m, high - y + out_m)
        leaf = box(-inside_m, -half_m, width_m / 2 - slit_m, half_m)
        for shape, fill in ((pocket, 255), (leaf, grey)):
            jamb.fill(shape, grey=fill)
            jamb.stroke(*[shape] * (fill == 255))


def draw_revolving(pen: Pen, radius_m: float, rng: np.random.Generator) -> None:
    wings, first = pick(rng, 3, 4), rng.uniform(0, math.tau)
    for turn in first + np.arange(wings) * math.tau / wings:
        pen.at(Pose(yaw=turn)).stroke(box(0, -0.015, radius_m - 0.05, 0.015))
    for side in (0, math.pi):
        pen.stroke(*(arc((0, 0), radius_m + out_m, side - 0.8, side + 0.8) for out_m in (0, 0.05)))
    if rng.random() < 0.6:
        pen.stroke(arc((0, 0), radius_m), dash_m=pick(rng, 0, 0.15))
