"""Draws walls, windows and doors."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.learning.generated_drawings.marks import Pen, arc, box, hatching, lines_of, pick
from discofloc_ros.learning.generated_drawings.structure import Gap, Structure
from discofloc_ros.learning.generated_drawings.style import Style


def draw_walls(fine: Pen, structure: Structure, style: Style, rng: np.random.Generator) -> None:
    pen = Pen(fine.marks, "wall", style.wall_pen_m, style.wall_grey)
    parts = {style.inner_fill: structure.masonry}
    if style.outer_fill != style.inner_fill:
        parts[style.inner_fill] = structure.masonry.difference(structure.outer)
        parts[style.outer_fill] = structure.masonry.intersection(structure.outer)
    for fill, shape in parts.items():
        _draw_masonry(pen, replace(fine, role="wall"), shape, fill, rng)


def _draw_masonry(pen: Pen, fine: Pen, shape: Any, fill: str, rng: np.random.Generator) -> None:
    rings = lines_of(shape)
    if fill in ("solid", "line"):
        pen.fill(*rings)
        return
    pen.fill(*rings, grey=int(rng.integers(pen.grey + 50, 225)) if fill == "grey" else 255)
    if fill in ("hatched", "crossed"):
        angle = pick(rng, math.pi / 4, -math.pi / 4, rng.uniform(0.4, 1.2))
        angles = (angle, -angle) if fill == "crossed" else (angle,)
        fine.stroke(*hatching(shape, angles, rng.uniform(0.05, 0.2)))
    if fill != "grey" and rng.random() < 0.2:  # Plaster or cladding.
        fine.stroke(*lines_of(shape.buffer(-rng.uniform(0.02, 0.09), join_style="mitre")))
    if fill != "grey" or rng.random() < 0.75:
        pen.stroke(*rings)


def draw_glass(fine: Pen, structure: Structure, style: Style, rng: np.random.Generator) -> None:
    """Each line of a window is given as a share of the way across its wall."""
    shares = pick(
        rng, (0, 0.5, 1), (0, 0.5, 1), (0, 1), (0, 0.4, 0.6, 1), (0.35, 0.65), (0.5,), (0.7, 1)
    )
    pen = replace(fine, role="window", width_m=pick(rng, fine.width_m, style.wall_pen_m * 0.8))
    sill_m, tint = pick(rng, 0, 0, 0.06), pick(rng, 255, 255, 255, int(rng.integers(170, 240)))
    has_mullion = rng.random() < 0.3
    for kind, start, width_m, low, high in structure.glass:
        here = pen.at(start)
        if style.outer_fill == "line" and len(shares) > 1:
            low, high = -0.05, 0.05
        across = low + (high - low) * np.array(shares)
        here.fill(box(0, low, width_m, high), grey=tint)
        here.stroke(*([(0, y), (width_m, y)] for y in across))
        posts = np.linspace(0, width_m, 2 + has_mullion)
        here.stroke(*([(x, across[0]), (x, across[-1])] for x in posts))
        if sill_m and kind == "window":
            here.stroke(box(-0.04, high, width_m + 0.04, high + sill_m))


def draw_doors(fine: Pen, structure: Structure, rng: np.random.Generator) -> None:
    pen = replace(fine, role="door")
    swing = pick(rng, "arc", "arc", "arc", "arc", "dashed", "chord", "leaf", "ajar", "none")
    leaf_m, thresholds = pick(rng, 0, 0, 0, 0.04, 0.05), pick(rng, 0, 0, 0, 0, 0, 1, 2)
    leaf_pen = replace(pen, width_m=pick(rng, pen.width_m, pen.width_m, rng.uniform(0.02, 0.045)))
    on_the_middle = rng.random() < 0.3
    for gap in structure.doors:
        here, (_, _, width_m, low, high) = pen.at(gap.start), gap
        if gap.kind == "passage" and (width_m > 2 or rng.random() < 0.5):
            if rng.random() < 0.2:  # A lintel.
                here.stroke(*([(0, y), (width_m, y)] for y in (low, high)), dash_m=0.2)
        elif swing != "none" and rng.random() < 0.05:
            _draw_sliding_door(here, gap)
        elif swing != "none":
            side = pick(rng, -1, 1)
            face = 0 if on_the_middle else high if side > 0 else low
            hinges = [(0, 1), (width_m, -1)]
            hinges = hinges if width_m > 1.15 else [pick(rng, *hinges)]
            here.stroke(*([(0, y), (width_m, y)] for y in (low, high)[:thresholds]))
            for x, towards in hinges:
                at, mirror = gap.start @ Pose(x, face), np.array([towards, side])
                _draw_leaf(
                    pen.at(at), leaf_pen.at(at), mirror * width_m / len(hinges), swing, leaf_m
                )


def _draw_leaf(pen: Pen, leaf_pen: Pen, reach_m: np.ndarray, swing: str, leaf_m: float) -> None:
    """Hinged at the origin. It shuts along x and opens along y, as far as `reach_m` (2,)."""
    path = arc((0, 0), reach_m, 0, 0.7 if swing in ("leaf", "ajar") else math.pi / 2)
    if swing != "leaf":
        pen.stroke(path[[0, -1]] if swing == "chord" else path, dash_m=0.12 * (swing == "dashed"))
    if leaf_m and swing in ("arc", "dashed"):
        pen.stroke(box(0, 0, math.copysign(leaf_m, reach_m[0]), reach_m[1]))
    else:
        leaf_pen.stroke([(0, 0), path[-1]])


def _draw_sliding_door(pen: Pen, gap: Gap) -> None:
    pen.stroke(box(-0.6 * gap.width_m, gap.high + 0.02, 0.4 * gap.width_m, gap.high + 0.06))
