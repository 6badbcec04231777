"""Furniture and fittings. A symbol's back is on its x axis, and it lies at negative y."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import shapely

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.learning.generated_drawings.marks import arc, box, lines_of, pick

Lines = list[Any]


def _rounded(left: float, low: float, right: float, high: float, radius_m: float) -> np.ndarray:
    return lines_of(shapely.box(left, low, right, high).buffer(-radius_m).buffer(radius_m, 3))[0]


def _chair(seat: Pose, rng: np.random.Generator) -> Lines:
    back = box(-0.22, 0.16, 0.22, 0.23)
    square, soft = box(-0.21, -0.21, 0.21, 0.21), _rounded(-0.22, -0.22, 0.22, 0.2, 0.09)
    arms, stool = [box(x, -0.15, x + 0.05, 0.15) for x in (-0.28, 0.23)], arc((0, 0), 0.2)
    kinds: list[Lines] = [[square, back], [soft, back], [soft, back, *arms], [soft], [stool, back]]
    return [seat.apply(line) for line in pick(rng, *kinds)]


def _block(rng: np.random.Generator) -> Lines:
    return [box(0, -rng.uniform(0.4, 1.2), rng.uniform(1.3, 2.6), 0)]


def _bed(rng: np.random.Generator) -> Lines:
    width, count = pick(rng, (0.9, 1), (1.4, 2), (1.8, 2))
    starts = np.arange(count) * width / count
    pillows = [box(x + 0.1, -0.48, x + width / count - 0.1, -0.1) for x in starts]
    folds = [[(0, -y), (width, -y - pick(rng, 0, 0, 0.5))] for y in (0.6, 0.06, 0.75, 1.6, 1.9)]
    return [box(0, -2, width, 0), *pillows, *folds[: rng.integers(1, 6)]]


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


def fitting(rng: np.random.Generator) -> Lines:
    """A hob or a sink, 0.8 m wide."""
    hob = [arc((x, -y), 0.09) for x in (0.25, 0.5) for y in (0.17, 0.43)]
    return pick(rng, hob, [_rounded(0.2, -0.52, 0.75, -0.1, 0.06), arc((0.47, -0.3), 0.03)])


def _counter(rng: np.random.Generator) -> Lines:
    width = rng.uniform(1.6, 4)
    fittings = [
        line + np.array((x, 0))
        for x in (0, width - 0.8)[: rng.integers(3)]
        for line in fitting(rng)
    ]
    return [box(0, -0.6, width, 0), *fittings]


def _sanitary(rng: np.random.Generator) -> Lines:
    kinds: list[Lines] = [
        [arc((0.2, -0.43), (0.18, 0.25)), box(0, -0.18, 0.4, 0)],
        [box(0, -0.45, 0.6, 0), arc((0.3, -0.24), (0.22, 0.15))],
        [box(0, -0.75, 1.7, 0), _rounded(0.07, -0.68, 1.63, -0.07, rng.uniform(0.1, 0.29))],
        [box(0, -0.9, 0.9, 0), [(0, 0), (0.9, -0.9)], [(0, -0.9), (0.9, 0)]],
    ]
    return pick(rng, *kinds)


def plant(rng: np.random.Generator) -> Lines:
    turns = np.linspace(0, math.tau, 40)
    reach_m = rng.uniform(0.2, 0.7) * rng.uniform(0.55, 1, (len(turns), 1))
    ragged = np.stack([np.cos(turns), np.sin(turns)], 1) * reach_m
    return [ragged, *([(0, 0), tip] for tip in ragged[:: pick(rng, 3, 40)])]


def _apparatus(rng: np.random.Generator) -> Lines:
    """Any machine or fitting: an outline, with smaller shapes in it."""
    width, depth = rng.uniform((0.4, 0.4), (2.2, 1.1))
    lines = [_rounded(0, -depth, width, 0, pick(rng, 0.001, 0.05, 0.49 * min(width, depth)))]
    for _ in range(rng.integers(2, 9)):
        half = rng.uniform(0.08, 0.45, 2) * (min(width, 1), depth)
        x, y = rng.uniform(half, (width, depth) - half) * (1, -1)
        rings = [arc((x, y), half.min() * share) for share in (1, 0.8, 0.3)]
        lines += pick(
            rng, [box(*(x, y) - half, *half + np.array((x, y)))], rings[: rng.integers(1, 4)]
        )
    return lines


def _couch(rng: np.random.Generator) -> Lines:
    """An examination couch within its curtain, or a table on a rug."""
    width, depth, rim = rng.uniform((1.9, 1, 0.12), (2.8, 1.8, 0.35))
    inner = box(rim, rim - depth, width - rim, -rim)
    return [_rounded(0, -depth, width, 0, pick(rng, 0.001, 0.3)), inner, inner * (0.35, 1)]


def _reception(rng: np.random.Generator) -> Lines:
    radius, depth, turn = rng.uniform((1, 0.5, 1.2), (2.2, 0.8, math.pi))
    outer, inner = (arc((0, 0), r, 0, turn) for r in (radius, radius - depth))
    joints = [[a, b] for a, b in zip(outer[::4], inner[::4], strict=True)][: pick(rng, 0, 9)]
    return [[*outer, *inner[::-1], outer[0]], *joints, *_chair(Pose(), rng)]


def _bar(rng: np.random.Generator) -> Lines:
    """A counter in the shape of an L or a U, with a ledge on top."""
    width, wing, depth = rng.uniform((2, 1, 0.5), (5, 2.2, 0.9))
    course = shapely.LineString([(0, 0), (0, -wing), (width, -wing), (width, 0)][rng.integers(2) :])
    join = pick(rng, "round", "mitre")
    top = course.buffer(depth / 2, 3, cap_style="flat", join_style=join)
    ledge = course.offset_curve(rng.uniform(-0.2, 0.2), quad_segs=3, join_style=join)
    joints = [
        [(x, -wing - depth / 2), (x, depth / 2 - wing)] for x in np.arange(0.8, width - 0.5, 1.1)
    ]
    return [*lines_of(top), *lines_of(ledge), *joints[: pick(rng, 0, 9)]]


def _car(rng: np.random.Generator) -> Lines:
    cabin = [_rounded(1.1 + m, m / 2 - 1.65, 3.7 - m, -0.15 - m / 2, 0.2) for m in (0, 0.4)]
    return [_rounded(0, -1.8, 4.4, 0, rng.uniform(0.2, 0.6)), *cabin]


def _seats(rng: np.random.Generator) -> Lines:
    kind, count = rng.integers(1000), rng.integers(1, 7)
    seats = (_chair(Pose(0.52 * n), np.random.default_rng(kind)) for n in range(count))
    return [line for seat in seats for line in seat]


SYMBOLS: tuple[Callable[[np.random.Generator], Lines], ...] = (
    *(_block, _bed, _sofa, _table, _table, _desk, _desk, _cupboard, _counter, _sanitary),
    *(_sanitary, plant, _seats, _apparatus, _apparatus, _couch, _reception, _bar, _car),
)
