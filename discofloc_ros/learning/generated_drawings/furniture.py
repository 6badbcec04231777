"""Places furniture in the rooms: along their walls, and in rows."""

from __future__ import annotations

import itertools
import math
from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.learning.generated_drawings.marks import (
    Pen,
    box,
    grown,
    lines_of,
    pick,
    sides_of,
)
from discofloc_ros.learning.generated_drawings.structure import Structure
from discofloc_ros.learning.generated_drawings.style import Style
from discofloc_ros.learning.generated_drawings.symbols import SYMBOLS, fitting


def draw_furniture(pen: Pen, structure: Structure, style: Style, rng: np.random.Generator) -> None:
    taken = [structure.masonry.buffer(-0.01), *(door.shape(0.5) for door in structure.doors)]
    blocked = shapely.union_all([*taken, *(well.shape for well in structure.wells)])
    shapely.prepare(blocked)
    gap_m = pick(rng, 0.003, 0.003, 0.05, 0.15)
    # A draughtsman has a library of blocks, and uses each many times.
    blocks = [
        [np.array(line, float) * size for line in pick(rng, *SYMBOLS)(rng)]
        for size in rng.lognormal(0, 0.1, 24 * (style.furniture_per_m2 > 0))
    ]
    bounds = [[f(np.concatenate(lines), 0) for f in (np.min, np.max)] for lines in blocks]
    for floor in structure.floors:
        sides, placed = sides_of(floor), [blocked]
        if rng.random() < 0.35 * min(style.furniture_per_m2, 1):
            placed.append(_draw_worktop(pen, floor, blocked, style, rng))
        for _ in range(rng.poisson(2.3 * style.furniture_per_m2 * min(floor.area, 60))):
            number = int(rng.integers(len(blocks)))
            (left, low), (right, high) = bounds[number]
            edge, length_m = pick(rng, *sides)
            along_m = pick(rng, gap_m, *rng.uniform(0, max(length_m - right + left, 0), 2)) - left
            off_m = pick(rng, gap_m, gap_m, rng.uniform(0.3, floor.area**0.5 + 0.3)) + high
            turn = rng.uniform(0, math.tau) if rng.random() < 0.1 else 0
            columns, rows = rng.integers(1, 5, 2) if rng.random() < 0.15 else (1, 1)
            step_m = right - left + gap_m, low - high - pick(rng, 0.003, 0.6, 1.2)
            for cell in itertools.product(range(columns), range(rows)):
                at = edge @ Pose(along_m, -off_m, turn) @ Pose(*np.multiply(cell, step_m))
                outline = shapely.polygons(at.apply(box(left, low, right, high)))
                if floor.contains(outline) and not shapely.intersects(placed, outline).any():
                    placed.append(outline)
                    _draw_block(pen.at(at), blocks[number], style, number)


def _draw_worktop(
    pen: Pen, floor: Any, blocked: Any, style: Style, rng: np.random.Generator
) -> Any:
    """Fitted along whole walls, with a sink or a hob. Gives its shape."""
    sides, depth_m = sides_of(floor), rng.uniform(0.45, 0.7)
    first = rng.integers(len(sides))
    runs = (sides + sides)[first : first + pick(rng, 1, 2, 2, 3)]
    strips = [shapely.Polygon(side.apply(box(0, -depth_m, min(m, 5), 0))) for side, m in runs]
    top = grown(grown((shapely.union_all(strips) & floor) - grown(blocked, 0.01), -0.15), 0.15)
    if style.furniture_fill is not None:
        pen.fill(*lines_of(top), grey=style.furniture_fill)
    pen.stroke(*lines_of(top))
    for side, length_m in runs:
        here = side @ Pose(rng.uniform(0, min(length_m, 5)), -0.02)
        if top.contains(shapely.Polygon(here.apply(box(0, -0.42, 0.8, -0.05)))):
            pen.at(here).stroke(*fitting(rng))
    return top


def _draw_block(pen: Pen, lines: list[np.ndarray], style: Style, number: int) -> None:
    """Some blocks of a library are heavier than the rest, or have dark parts."""
    if style.furniture_fill is not None:
        pen.fill(lines[0], grey=style.furniture_fill)
    if number % 8 == 0 and len(lines) > 2 and np.ptp(lines[-1], axis=0).max() < 0.6:
        pen.fill(lines[-1])
    heavy = number % 8 == 1 and len(lines) > 1
    replace(pen, width_m=pen.width_m * (1.7 if heavy else 1)).stroke(*lines)
