"""All that is written over a building: finishes, labels, dimensions and axes."""

from __future__ import annotations

import itertools
import math
import string
from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.learning.generated_drawings.marks import (
    Pen,
    arc,
    block_arrow,
    box,
    grown,
    hatching,
    lines_of,
    pick,
    spread,
)
from discofloc_ros.learning.generated_drawings.structure import Structure
from discofloc_ros.learning.generated_drawings.style import Style

_ROOMS = (
    *("Office", "Kitchen", "Living room", "Bedroom 2", "Hall", "WC", "Meeting", "Store"),
    *("Laboratory", "Lift lobby", "Reception", "Wohnzimmer", "Chambre", "Ground floor plan"),
)


def draw_finishes(pen: Pen, structure: Structure, style: Style, rng: np.random.Generator) -> None:
    """Tints, tiles, planks, the hatching of departments, and dashed lines for what is overhead."""
    tinted, patterned = pick(rng, 0, 0, 0, 0, 0.4, 1, 1), pick(rng, 0, 0, 0, 0.15, 0.3, 0.8)
    darkest = pick(rng, 215, 170, style.wall_grey + 55, style.wall_grey + 55)
    overhead, dashed = pick(rng, 0, 0, 0.2, 0.6), replace(pen, role="label")
    pen = replace(pen, role="finish", width_m=0.7 * pen.width_m, grey=pick(rng, pen.grey, 185))
    tints = rng.integers(darkest, 250, pick(rng, 1, 2, 6)).tolist()
    doorways = np.array(
        [door.shape(0.01) for door in structure.doors * (rng.random() < 0.75)], object
    )
    for floor in structure.floors:
        if rng.random() < tinted:
            pen.fill(*lines_of(_tinted(floor, doorways)), grey=pick(rng, *tints))
        if rng.random() < 0.3 * tinted:  # A rug, or a zone.
            rug = grown(floor, -rng.uniform(0.5, 1.5))
            pen.fill(*lines_of(rug), grey=int(rng.integers(darkest, 250)))
        if rng.random() < patterned:
            square, slant = (0, math.pi / 2), pick(rng, 0.8, -0.8)
            angles = pick(rng, square, square, (0,), (slant,), (slant,), (0.8, -0.8))
            is_bold = len(angles) == 1 and angles[0] and rng.random() < 0.5
            spacing_m = spread(rng, 0.09, 0.2) if angles == (0,) else spread(rng, 0.12, 0.9)
            bold = replace(pen, width_m=spacing_m * rng.uniform(0.1, 0.4), grey=darkest)
            (bold if is_bold else pen).stroke(*hatching(floor, angles, spacing_m))
        if rng.random() < overhead:
            x, y = np.array(floor.centroid.coords[0]) + rng.normal(0, 0.2 * floor.area**0.5, 2)
            zone = shapely.LineString(box(x, y, *np.add((x, y), rng.uniform(-9, 9, 2)))) & floor
            dashed.stroke(*lines_of(zone), dash_m=rng.uniform(0.15, 0.6))


def _tinted(floor: Any, doorways: np.ndarray) -> Any:
    return shapely.union_all([grown(floor, 0.02), *doorways[shapely.intersects(floor, doorways)]])


def draw_labels(pen: Pen, structure: Structure, style: Style, rng: np.random.Generator) -> None:
    pen = replace(pen, role="label", grey=pick(rng, pen.grey, 0))
    boxed, tagged, icons, backed = rng.random(4) < (0.2, 0.3, 0.45, 0.12)
    for floor in structure.floors + [well.shape for well in structure.wells if rng.random() < 0.3]:
        x, y = np.array(floor.centroid.coords[0]) + rng.normal(0, 0.12 * floor.area**0.5, 2)
        here = pen.at(Pose(x, y, pick(rng, 0, 0, 0, 0, math.pi / 2)))
        text_m = min(style.text_m, 0.11 * floor.area**0.5 + 0.05)
        rows = [words_of(rng), f"{floor.area:.1f} m2", words_of(rng)][: rng.integers(1, 4)]
        half = text_m * (0.45 * len(rows[0]) + 0.4)
        plate = box(-half, -0.8 * text_m, half, 0.8 * text_m)
        if backed:
            here.fill(plate, grey=pick(rng, 255, int(rng.integers(150, 240))))
        for row, words in enumerate(rows):
            here.write(words, Pose(y=-1.6 * text_m * row), text_m * 0.85**row)
        if boxed:
            here.stroke(plate)
        for _ in range(rng.poisson(2 * icons)):
            spot = floor.exterior.interpolate(rng.random(), normalized=True).coords[0]
            share, size = pick(rng, 0.06, rng.random()), rng.uniform(0.08, 0.25)
            draw_icon(pen.at(Pose(*np.add(spot, share * np.subtract((x, y), spot)))), size, rng)
    for gap in structure.doors + structure.glass[::3] if tagged else ():
        here = pen.at(gap.start @ Pose(gap.width_m / 2, pick(rng, -0.55, 0.55, gap.high + 0.2)))
        here.write(f"{pick(rng, *'DW')}{rng.integers(40)}", Pose(), 0.14)
        here.stroke(*[arc((0, 0), 0.26)][: rng.integers(2)])


def draw_leaders(pen: Pen, structure: Structure, rng: np.random.Generator) -> None:
    """Long lines from a note to a room, right across the rooms between."""
    pen = replace(pen, role="label")
    for _ in range(pick(rng, 0, 0, 0, 2, 8)):
        yaw = rng.uniform(0, math.tau)
        x, y = pick(rng, *structure.floors).centroid.coords[0]
        here, length_m = pen.at(Pose(x, y, yaw)), spread(rng, 2, 20)
        here.stroke([(0, 0), (length_m, 0)])
        here.fill(pick(rng, arc((0, 0), 0.07), [(0, 0), (0.3, 0.08), (0.3, -0.08)]))
        here.write(words_of(rng), Pose(length_m, 0.3, -yaw), 0.2)


def draw_icon(pen: Pen, size: float, rng: np.random.Generator) -> None:
    """A lamp, a socket, an arrow, a tag or a note."""
    pen = pen.at(Pose(yaw=math.pi / 4 * rng.integers(8)))
    kind = rng.integers(7)
    if kind == 0:
        pen.stroke(arc((0, 0), size), [(-size, 0), (size, 0)], [(0, -size), (0, size)])
    elif kind == 1:
        pen.stroke(arc((0, 0), size, 0, math.pi), [(0, size), (0, 2 * size)])
    elif kind == 2:
        pen.fill([(-size, 0), (size, 0), (0, 1.5 * size)])
    elif kind == 3:
        pen.stroke(arc((0, 0), size + 0.1))
        pen.write(pick(rng, "A", "GD", "12", "FE"), Pose(), size)
    elif kind == 4:
        outline = block_arrow(rng) * 1.5 * size
        (pen.fill if rng.integers(2) else pen.stroke)([*outline, outline[0]])
    elif kind == 5:  # Characters of a script that our typeface lacks.
        strokes = rng.uniform(-size, size, (24, 1, 2)) + np.arange(24)[:, None, None] // 6 * (
            2.4 * size,
            0,
        )
        ways = np.array([(1, 0), (0, 1), (0.5, -0.6)])[rng.integers(3, size=24)]
        pen.stroke(*strokes + ways[:, None] * [[-0.6 * size], [0.6 * size]])
    else:
        pen.stroke([(0, 0), (rng.uniform(0.3, 1.5), 0.8), (2.5, 0.8)])
        pen.write(words_of(rng), Pose(2.1, 0.95), 0.14)


def draw_dimensions(pen: Pen, structure: Structure, style: Style, rng: np.random.Generator) -> None:
    """Chains round the building and across rooms, and the dashed lines of axes and sections."""
    pen = replace(pen, role="dimension", grey=pick(rng, pen.grey, style.wall_grey))
    tick, unit = pick(rng, "slash", "arrow", "bar", "dot"), pick(rng, 1, 100, 1000)
    text_m, chains = min(style.text_m, 0.25), pick(rng, 0, 0, 1, 1, 2, 3)
    inside, has_axes = pick(rng, 0, 0, 0, 0.3, 0.7), rng.random() < 0.25
    first_m, apart_m = rng.uniform(0.5, 1.5), rng.uniform(0.4, 0.9)
    dash_m, dotted = rng.uniform(0.25, 1.5), rng.random() < 0.6
    for quarter in range(4):
        side = Pose(yaw=quarter * math.pi / 2)
        rooms = [side.inverse().apply(line) for f in structure.floors for line in lines_of(f)]
        (left, low), (right, high) = (f(np.concatenate(rooms), 0) for f in (np.min, np.max))
        near = [room[:, 0] for room in rooms if room[:, 1].min() < low + 1]
        stops = np.unique(np.concatenate(near).round(1))
        for chain in range(chains):
            ends = stops[[0, -1]] if chain == chains - 1 > 0 else stops[:: chain + 1]
            at = side @ Pose(y=low - 0.4 - first_m - apart_m * chain)
            _draw_chain(pen.at(at), ends, tick, unit, text_m, pick(rng, 0.15, first_m))
        for room in rooms if quarter < 2 else ():
            if rng.random() < inside:
                at = side @ Pose(y=rng.uniform(room[:, 1].min(), room[:, 1].max()))
                span = np.array([room[:, 0].min(), room[:, 0].max()])
                _draw_chain(pen.at(at), span, tick, unit, text_m, 0.1)
        for x in np.arange(left, right, rng.uniform(3.5, 8)) if has_axes and quarter < 2 else ():
            pen.at(side).stroke([(x, low - 3), (x, high + 1)], dash_m=dash_m, dotted=dotted)
            pen.at(side).stroke(arc((x, low - 3.4), 0.4))
            pen.write(pick(rng, *"ABCD1234"), side @ Pose(x, low - 3.4, -side.yaw), 0.3)


def _draw_chain(
    pen: Pen, stops: np.ndarray, tick: str, unit: int, text_m: float, extension_m: float
) -> None:
    pen.stroke([(stops[0], 0), (stops[-1], 0)], *([(x, -0.1), (x, extension_m)] for x in stops))
    for start, end in itertools.pairwise(stops):
        if end - start > 0.7:
            words = f"{unit * (end - start):.{2 * (unit == 1)}f}"
            pen.write(words, Pose((start + end) / 2, 0.85 * text_m), text_m)
        for x, inwards in ((start, 0.2), (end, -0.2)):
            if tick == "slash":
                pen.stroke([(x - 0.1, -0.1), (x + 0.1, 0.1)])
            elif tick == "arrow":
                pen.fill([(x, 0), (x + inwards, 0.05), (x + inwards, -0.05)])
            elif tick == "dot":
                pen.fill(arc((x, 0), 0.045))


def words_of(rng: np.random.Generator) -> str:
    letters = "".join(rng.choice(list(string.ascii_letters + " -/"), rng.integers(2, 11)))
    sizes = f"{rng.uniform(2, 9):.2f} x {rng.uniform(2, 9):.2f}"
    name = pick(rng, *_ROOMS)
    return pick(rng, name, name.upper(), letters.strip() or "A", sizes, str(rng.integers(1, 3000)))
