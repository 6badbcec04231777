"""Furniture and fittings. A symbol's back is on its x axis, and it lies at negative y."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import shapely

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.learning.generated_drawings.marks import Pen, arc, box, lines_of, pick
from discofloc_ros.learning.generated_drawings.structure import Structure
from discofloc_ros.learning.generated_drawings.style import Style
from discofloc_ros.learning.world import polygon

Lines = list[Any]


def draw_furniture(pen: Pen, structure: Structure, style: Style, rng: np.random.Generator) -> None:
    taken = [structure.masonry.buffer(-0.002), *(door.shape(0.7) for door in structure.doors)]
    gap_m, blocked = pick(rng, 0.003, 0.003, 0.05, 0.15), shapely.union_all(taken)
    shapely.prepare(blocked)
    for floor in (floor for floor in structure.floors if floor.area > 0.5):
        corners = shapely.get_coordinates(floor)[:-1]
        placed: list[Any] = []
        corners = corners[::-1] if floor.exterior.is_ccw else corners
        for _ in range(rng.poisson(2.5 * style.furniture_per_m2 * min(floor.area, 120))):
            lines = [np.array(line, float) for line in pick(rng, *_SYMBOLS)(rng)]
            (left, low), (right, high) = (f(np.concatenate(lines), 0) for f in (np.min, np.max))
            edge, length_m = pick(rng, *polygon.edges(corners))
            along_m = pick(rng, gap_m, *rng.uniform(0, max(length_m - right + left, 0), 2)) - left
            off_m = pick(rng, gap_m, gap_m, rng.uniform(0.3, floor.area**0.5 + 0.3)) + high
            turn = rng.uniform(0, math.tau) if rng.random() < 0.1 else 0
            at = edge @ Pose(along_m, -off_m, turn)
            outline = shapely.Polygon(at.apply(box(left, low, right, high)))
            clashes = shapely.intersects(outline, [blocked, *placed]).any()
            if floor.contains(outline) and not clashes:
                placed.append(outline)
                if style.furniture_fill is not None:
                    pen.at(at).fill(lines[0], grey=style.furniture_fill)
                pen.at(at).stroke(*lines)


def _rounded(left: float, low: float, right: float, high: float, radius_m: float) -> np.ndarray:
    return lines_of(shapely.box(left, low, right, high).buffer(-radius_m).buffer(radius_m, 3))[0]


def _chair(seat: Pose, rng: np.random.Generator) -> Lines:
    back = box(-0.22, 0.16, 0.22, 0.23)
    square, soft = box(-0.21, -0.21, 0.21, 0.21), _rounded(-0.22, -0.22, 0.22, 0.2, 0.09)
    kinds: list[Lines] = [[square], [square, back], [soft, back], [arc((0, 0), 0.21)]]
    return [seat.apply(line) for line in pick(rng, *kinds)]


def _block(rng: np.random.Generator) -> Lines:
    return [box(0, -rng.uniform(0.45, 1.6), rng.uniform(0.6, 2.4), 0)]


def _bed(rng: np.random.Generator) -> Lines:
    width, count = pick(rng, (0.9, 1), (1.4, 2), (1.8, 2))
    starts = np.arange(count) * width / count
    pillows = [box(x + 0.1, -0.48, x + width / count - 0.1, -0.1) for x in starts]
    return [box(0, -2, width, 0), *pillows, [(0, -0.6), (width, -pick(rng, 0.6, 1.1))]]


def _sofa(rng: np.random.Generator) -> Lines:
    arm, seats = rng.uniform(0.1, 0.24), rng.integers(1, 4)
    cushions = [box(arm + 0.6 * n, -0.85, arm + 0.6 * (n + 1), -arm) for n in range(seats)]
    body = _rounded(0, -0.85, 0.6 * seats + 2 * arm, 0, pick(rng, 0.001, 0.1))
    return [body, *pick(rng, cushions, [box(arm, -0.85, arm + 0.6 * seats, -arm)])]


def _table(rng: np.random.Generator) -> Lines:
    seats, depth, kind = rng.integers(1, 6), rng.uniform(0.7, 1.2), rng.integers(1000)
    places = [Pose(0.65 * n + 0.4, 0.2) for n in range(seats)]
    places += [Pose(place.x, -depth - 0.2, math.pi) for place in places]
    top = box(0, -depth, 0.65 * seats + 0.15, 0)
    if rng.random() < 0.3:
        top, turns = arc((0, 0), depth / 2), np.arange(seats + 1) * math.tau / (seats + 1)
        places = [Pose(yaw=turn) @ Pose(y=depth / 2 + 0.2) for turn in turns]
    return [top, *(line for at in places for line in _chair(at, np.random.default_rng(kind)))]


def _desk(rng: np.random.Generator) -> Lines:
    width, wing = rng.uniform(1.2, 2), pick(rng, 0.7, 0.7, 1.7)
    top = [(0, 0), (width, 0), (width, -0.7), (0.55, -0.7), (0.55, -wing), (0, -wing), (0, 0)]
    screen = [box(0.6, -0.2, 1.1, -0.15), box(0.65, -0.55, 1.05, -0.4)][: rng.integers(3)]
    return [top, *screen, *_chair(Pose(0.9, -0.95, math.pi), rng)]


def _cupboard(rng: np.random.Generator) -> Lines:
    cells, cell, depth = rng.integers(1, 6), rng.uniform(0.5, 1.1), rng.uniform(0.35, 0.9)
    width, starts = cells * cell, np.arange(cells) * cell
    parts = [[(x, 0), (x, -depth)] for x in starts]
    slashes = [[(x, 0), (x + cell, -depth)] for x in starts]
    crosses = slashes + [[(x, -depth), (x + cell, 0)] for x in starts]
    hangers = [[(x, -0.08), (x + 0.03, 0.08 - depth)] for x in np.arange(0.1, width - 0.1, 0.13)]
    rail = [[(0, -depth / 2), (width, -depth / 2)]]
    kinds: list[Lines] = [parts, parts + slashes, parts + crosses, hangers + rail, parts + rail]
    return [box(0, -depth, width, 0), *pick(rng, *kinds)]


def _counter(rng: np.random.Generator) -> Lines:
    width = rng.uniform(1.6, 4)
    hobs = [arc((width - x, -y), 0.09) for x in (0.25, 0.5) for y in (0.17, 0.43)]
    sink = [_rounded(0.2, -0.52, 0.75, -0.1, 0.06), arc((0.47, -0.3), 0.03)]
    return [box(0, -0.6, width, 0), *pick(rng, hobs, sink, hobs + sink, [])]


def _sanitary(rng: np.random.Generator) -> Lines:
    kinds: list[Lines] = [
        [arc((0.2, -0.43), (0.18, 0.25)), box(0, -0.18, 0.4, 0)],
        [box(0, -0.45, 0.6, 0), arc((0.3, -0.24), (0.22, 0.15))],
        [box(0, -0.75, 1.7, 0), _rounded(0.07, -0.68, 1.63, -0.07, rng.uniform(0.1, 0.29))],
        [box(0, -0.9, 0.9, 0), [(0, 0), (0.9, -0.9)], [(0, -0.9), (0.9, 0)]],
    ]
    return pick(rng, *kinds)


def _stairs(rng: np.random.Generator) -> Lines:
    steps, width = np.arange(rng.integers(5, 15)) * rng.uniform(0.24, 0.3), rng.uniform(0.9, 1.6)
    end, middle = steps[-1], -width / 2
    arrow = [(0, middle), (end, middle), (end - 0.2, middle + 0.1), (end - 0.2, middle - 0.1)]
    return [box(0, -width, end, 0), *([(x, 0), (x, -width)] for x in steps), arrow]


def _plant(rng: np.random.Generator) -> Lines:
    rim = arc((0, 0), rng.uniform(0.2, 0.7))
    ragged = rim * rng.uniform(0.5, 1, (len(rim), 1))
    return pick(rng, [rim], [ragged], [rim, *([(0, 0), tip] for tip in ragged[::3])])


def _seats(rng: np.random.Generator) -> Lines:
    kind, count = rng.integers(1000), rng.integers(1, 7)
    seats = (_chair(Pose(0.52 * n), np.random.default_rng(kind)) for n in range(count))
    return [line for seat in seats for line in seat]


_SYMBOLS: tuple[Callable[[np.random.Generator], Lines], ...] = (
    *(_block, _block, _bed, _sofa, _table, _desk, _cupboard),
    *(_counter, _sanitary, _stairs, _plant, _seats),
)
