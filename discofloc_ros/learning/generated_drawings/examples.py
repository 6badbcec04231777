"""Pieces of generated drawings, with what the wall finder should see in them."""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io.vectors import Mark, Window
from discofloc_ros.learning.generated_drawings.draft import random_draft
from discofloc_ros.learning.generated_drawings.marks import Text, grown, lines_of, pick, spread
from discofloc_ros.learning.generated_drawings.raster import coverage, printed, scanned, textured
from discofloc_ros.learning.wall_finder import DOOR_DEPTH_M, INK_M, ink_of

SIDE_PX = 288
_WIDEST_BARE_DOOR_M = 2.2
_RARE_DOORS = "sliding", "portal", "revolving"
_OPTIONAL = "furniture", "finish", "label", "dimension", "grounds"


class _Drawing(NamedTuple):
    """`bounds` (marks, 2, 2) are low and high corners. `spots` are lists of places to look at."""

    marks: list[Mark | Text]
    bounds: np.ndarray
    layers: list[list[np.ndarray]]
    spots: list[np.ndarray]


def example(number: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Ink (SIDE_PX, SIDE_PX), and four layers of half that size.

    They are the shares of wall, of door, of well, and of such wall as is easily missed.
    """
    drawing = _drawing(number)
    x, y = pick(rng, *pick(rng, *drawing.spots)) + rng.normal(0, 1.3, 2)
    skew = pick(rng, 0, 0, 0, 0, rng.normal(0, 0.02), *rng.uniform(0, math.tau, 2))
    middle = Pose(x, y, math.pi / 2 * rng.integers(4) + skew)
    # Some drawings are not to scale.
    zoom = rng.lognormal(0, 0.17) if rng.random() < 0.92 else rng.uniform(0.55, 0.8)
    window = Window(middle, (SIDE_PX, SIDE_PX), INK_M * zoom)
    grey = printed(_seen(drawing, window, rng), window, rng)
    ink = _ink(textured(grey, rng) if rng.random() < 0.3 else grey, window.resolution_m, rng)
    layers = [ink / np.float32(255) * pick(rng, 1, 1, rng.uniform(0.5, 1.4))]
    layers += [coverage(rings, window.finer(0.5)) for rings in drawing.layers]
    if rng.random() < 0.2:
        bend, shear = pick(rng, (rng.uniform(0.1, 0.7), 0), (0, rng.uniform(-0.45, 0.45)))
        layers = [_bent(layer, bend, shear) for layer in layers]
    if rng.random() < 0.12:
        layers = _at_the_edge_of_the_sheet(layers, rng)
    way = pick(rng, 1, -1)
    return layers[0][::way].clip(max=1).astype(np.float32), np.stack(layers[1:])[:, ::way]


@functools.cache
def _drawing(number: int) -> _Drawing:
    """Benchmarks use seeds of two parts, which these are not."""
    marks, structure, _ = random_draft(np.random.default_rng(number))
    doors = [
        door.at_least(DOOR_DEPTH_M)
        for door in structure.doors
        if door.kind != "passage" or door.width_m < _WIDEST_BARE_DOOR_M
    ]
    wells = [well.shape for well in structure.wells]
    rare = [d.shape() for d in structure.doors if d.kind in _RARE_DOORS and d.width_m > 1.2]
    glass = [gap.shape(0.05) for gap in structure.glass]
    lines = [grown(shape, 0.03) for fill, shape in structure.parts if fill == "line"]
    shapes = [structure.walls], doors, wells, glass + lines + structure.pillars
    around = shapely.get_coordinates(structure.outline.envelope.buffer(2).segmentize(2))
    walls = shapely.get_coordinates(structure.walls.simplify(0.1).segmentize(2))
    middles = [
        shapely.get_coordinates(shapely.centroid(s))
        for s in (structure.floors, doors, wells, structure.pillars, rare)
    ]
    return _Drawing(
        marks,
        np.array([_bounds(mark) for mark in marks]),
        [lines_of(shapely.union_all(parts)) for parts in shapes],
        [spots for spots in (around, walls, walls, *middles, middles[1]) if len(spots)],
    )


def _bounds(mark: Mark | Text) -> np.ndarray:
    if isinstance(mark, Text):
        return np.add(mark.middle[:2], np.array([[-0.6], [0.6]]) * len(mark.words) * mark.height_m)
    xy = np.concatenate(mark.lines)
    return np.array([xy.min(axis=0), xy.max(axis=0)])


def _seen(drawing: _Drawing, window: Window, rng: np.random.Generator) -> list[Mark | Text]:
    """The marks near the window. Layers are switched off, and pens changed, from piece to piece."""
    off_m = np.abs(np.clip(window.middle[:2], *drawing.bounds.swapaxes(0, 1)) - window.middle[:2])
    near = np.flatnonzero(np.hypot(*off_m.T) < 0.72 * SIDE_PX * window.resolution_m)
    hidden = [role for role in _OPTIONAL if rng.random() < 0.12]
    weight = rng.lognormal(0, 0.2)
    marks = (drawing.marks[index] for index in near)
    return [
        mark._replace(width_m=mark.width_m * weight) if isinstance(mark, Mark) else mark
        for mark in marks
        if mark.role not in hidden
    ]


def _ink(grey: np.ndarray, resolution_m: float, rng: np.random.Generator) -> np.ndarray:
    """Scanned, or shrunk for a web page, or left clean."""
    chance = rng.random()
    if chance < 0.35:
        return ink_of(scanned(grey, resolution_m, rng))
    if chance < 0.65:
        side = round(len(grey) * min(1, resolution_m / spread(rng, 0.025, 0.09)))
        small = cv2.resize(grey, (side, side), interpolation=cv2.INTER_AREA)
        small = (255 * (small / 255) ** rng.uniform(1, 1.8)).astype(np.uint8)
        grey = cv2.resize(
            small, grey.shape, interpolation=pick(rng, cv2.INTER_LINEAR, cv2.INTER_CUBIC)
        )
    return 255 - grey


def _at_the_edge_of_the_sheet(
    layers: list[np.ndarray], rng: np.random.Generator
) -> list[np.ndarray]:
    """Beyond it there is no ink at all, and before it the paper may be in shadow."""
    edge, turns = int(rng.integers(8, 50)), int(rng.integers(4))
    inside = np.arange(SIDE_PX, dtype=np.float32)[:, None] - 2 * edge
    shadow = pick(rng, 0, rng.uniform(0, 0.3)) * np.exp(-inside.clip(0) / rng.uniform(5, 200))
    ink, *others = (np.rot90(layer, turns).copy() for layer in layers)
    ink = (ink + shadow * (1 - ink)) * (inside >= 0)
    for other in others:
        other[:edge] = 0
    return [np.rot90(layer, -turns) for layer in (ink, *others)]


def _bent(layer: np.ndarray, bend: float, shear: float) -> np.ndarray:
    """Layouts have only straight walls, and mostly right angles."""
    rows, columns = np.indices(layer.shape, np.float32)
    across = (columns + 0.5) / len(layer) - 0.5
    sag = len(layer) * (bend * (across**2 - 0.1) + shear * across)
    return cv2.remap(layer, columns, rows + sag, cv2.INTER_LINEAR)
