"""Draws walls and windows."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from discofloc_ros.learning.generated_drawings.marks import (
    Pen,
    box,
    grown,
    hatching,
    lines_of,
    pick,
    spread,
)
from discofloc_ros.learning.generated_drawings.structure import Structure
from discofloc_ros.learning.generated_drawings.style import Style


def draw_walls(fine: Pen, structure: Structure, style: Style, rng: np.random.Generator) -> None:
    pen = Pen(fine.marks, "wall", style.wall_pen_m, style.wall_grey)
    for fill, shape in structure.parts:
        _draw_masonry(pen, replace(fine, role="wall"), shape, fill, rng)


def _draw_masonry(pen: Pen, fine: Pen, shape: Any, fill: str, rng: np.random.Generator) -> None:
    rings = lines_of(shape)
    if fill == "line":  # A fill would print these a pixel too wide.
        hair = lines_of(grown(shape, -0.4 * max(pen.width_m, 0.018)))
        replace(pen, width_m=0.8 * max(pen.width_m, 0.018)).stroke(*hair)
        return
    if fill == "solid":
        pen.fill(*rings)
        return
    pen.fill(*rings, grey=int(rng.integers(pen.grey + 40, 225)) if fill == "grey" else 255)
    if fill in ("hatched", "crossed"):
        angle = pick(rng, math.pi / 4, -math.pi / 4, rng.uniform(0.4, 1.2))
        angles, spacing_m = (angle, -angle)[: 1 + (fill == "crossed")], spread(rng, 0.06, 0.22)
        fine.stroke(*hatching(shape, angles, spacing_m))
    for _ in range(pick(rng, 0, 0, 0, 0, 1, 1, 2) * (fill != "grey")):  # Plaster or cladding.
        fine.stroke(*lines_of(grown(shape, -rng.uniform(0.02, 0.16))))
    if fill != "grey" or rng.random() < 0.7:
        pen.stroke(*rings)


def draw_glass(fine: Pen, structure: Structure, style: Style, rng: np.random.Generator) -> None:
    """Each line of a window is given as a share of the way across its wall."""
    shares = pick(
        rng,
        *[(0, 0.5, 1), (0, 1), (0, 0.4, 0.6, 1)] * 2,
        *((0.35, 0.65), (0.5,), (0.7, 1), (0, 0.33, 0.67, 1), (0, 0.7, 0.85, 1), (0.2, 0.5, 0.8)),
    )
    pen = replace(fine, role="window", width_m=pick(rng, fine.width_m, style.wall_pen_m * 0.8))
    pen = replace(pen, grey=pick(rng, pen.grey, pen.grey, pen.grey, max(pen.grey, 150)))
    sill_m, tint = pick(rng, 0, 0, 0.06), pick(rng, 255, 255, 255, int(rng.integers(140, 240)))
    pane_m, mullion_m = pick(rng, 99, rng.uniform(0.5, 1.6)), pick(rng, 0, 0, 0.03, 0.05)
    has_sashes, has_frames, is_sheer = rng.random(3) < 0.25
    for kind, start, width_m, low, high in structure.glass:
        here = pen.at(start)
        if high - low < 0.07 and len(shares) > 1:
            low, high = -0.04, 0.04
        is_one_line = width_m > 4 and is_sheer
        across = low + (high - low) * np.array((0.5,) if is_one_line else shares)
        here.fill(box(0, low, width_m, high), grey=tint)
        here.stroke(*([(0, y), (width_m, y)] for y in across))
        posts = np.linspace(0, width_m, 2 + int(width_m / pane_m))
        here.stroke(*(box(x - mullion_m, across[0], x + mullion_m, across[-1]) for x in posts))
        if has_sashes and np.ptp(across) > max(0.12, high - low - 0.01):
            middle = (low + high) / 2
            here.stroke(box(0, middle, 0.55 * width_m, middle + 0.04))
            here.stroke(box(0.45 * width_m, middle - 0.04, width_m, middle))
        if has_frames:
            here.stroke(*(box(x, low, x + 0.08, high) for x in (0, width_m - 0.08)))
        if sill_m and kind == "window":
            here.stroke(box(-0.04, high, width_m + 0.04, high + sill_m))
