"""All that is written over a building: finishes, labels, dimensions, axes and the title."""

from __future__ import annotations

import itertools
import math
import string
from dataclasses import replace

import numpy as np

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.learning.generated_drawings.marks import Pen, arc, box, hatching, lines_of, pick
from discofloc_ros.learning.generated_drawings.structure import Structure
from discofloc_ros.learning.generated_drawings.style import Style

_ROOMS = (
    *("Office", "Kitchen", "Living room", "Bedroom 2", "Hall", "WC", "Meeting", "Store"),
    *("Laboratory", "Lift lobby", "Reception", "Wohnzimmer", "Chambre", "Ground floor plan"),
)


def draw_finishes(pen: Pen, structure: Structure, style: Style, rng: np.random.Generator) -> None:
    """Tints, tiles and planks."""
    tinted, patterned = pick(rng, 0, 0, 0, 0.4, 1), pick(rng, 0, 0, 0.15, 0.4)
    darkest = pick(rng, 215, 215, style.wall_grey + 50)
    pen = replace(pen, role="finish", width_m=0.7 * pen.width_m, grey=pick(rng, pen.grey, 185))
    for floor in structure.floors:
        if rng.random() < tinted:
            pen.fill(*lines_of(floor), grey=int(rng.integers(darkest, 250)))
        if rng.random() < patterned:
            angles = pick(rng, (0, math.pi / 2), (0, math.pi / 2), (0,), (0.8,), (0.8, -0.8))
            pen.stroke(*hatching(floor, angles, rng.uniform(0.14, 0.6)))


def draw_labels(pen: Pen, structure: Structure, style: Style, rng: np.random.Generator) -> None:
    pen = replace(pen, role="label", grey=pick(rng, pen.grey, 0))
    boxed, tagged, icons = rng.random(3) < (0.2, 0.3, 0.35)
    for floor in (floor for floor in structure.floors if floor.area > 0.5):
        x, y = np.array(floor.centroid.coords[0]) + rng.normal(0, 0.12 * floor.area**0.5, 2)
        here = pen.at(Pose(x, y, pick(rng, 0, 0, 0, 0, math.pi / 2)))
        rows = [_words(rng), f"{floor.area:.1f} m2", _words(rng)][: rng.integers(1, 4)]
        for row, words in enumerate(rows):
            here.write(words, Pose(y=-1.6 * style.text_m * row), style.text_m * 0.85**row)
        if boxed:
            half = style.text_m * (0.45 * len(rows[0]) + 0.4)
            here.stroke(box(-half, -0.8 * style.text_m, half, 0.8 * style.text_m))
        for _ in range(rng.poisson(2 * icons)):
            spot = floor.exterior.interpolate(rng.random(), normalized=True).coords[0]
            share, size = pick(rng, 0.06, rng.random()), rng.uniform(0.08, 0.25)
            _draw_icon(pen.at(Pose(*np.add(spot, share * np.subtract((x, y), spot)))), size, rng)
    for gap in structure.doors + structure.glass[::3] if tagged else ():
        here = pen.at(gap.start @ Pose(gap.width_m / 2, pick(rng, -0.55, 0.55, gap.high + 0.2)))
        here.write(f"{pick(rng, *'DW')}{rng.integers(40)}", Pose(), 0.14)
        here.stroke(*[arc((0, 0), 0.26)][: rng.integers(2)])


def _draw_icon(pen: Pen, size: float, rng: np.random.Generator) -> None:
    """A lamp, a socket, an arrow or a note on a leader."""
    pen = pen.at(Pose(yaw=math.pi / 4 * rng.integers(8)))
    kind = rng.integers(4)
    if kind == 0:
        pen.stroke(arc((0, 0), size), [(-size, 0), (size, 0)], [(0, -size), (0, size)])
    elif kind == 1:
        pen.stroke(arc((0, 0), size, 0, math.pi), [(0, size), (0, 2 * size)])
    elif kind == 2:
        pen.fill([(-size, 0), (size, 0), (0, 1.5 * size)])
    else:
        pen.stroke([(0, 0), (rng.uniform(0.3, 1.5), 0.8), (2.5, 0.8)])
        pen.write(_words(rng), Pose(2.1, 0.95), 0.14)


def draw_dimensions(pen: Pen, structure: Structure, style: Style, rng: np.random.Generator) -> None:
    """Chains round the building and across rooms, and the dashed lines of axes and sections."""
    pen = replace(pen, role="dimension", grey=pick(rng, pen.grey, style.wall_grey))
    tick, unit = pick(rng, "slash", "arrow", "bar", "dot"), pick(rng, 1, 100, 1000)
    text_m, chains = min(style.text_m, 0.25), pick(rng, 0, 1, 1, 2, 3)
    inside, has_axes = pick(rng, 0, 0, 0.4, 0.9), rng.random() < 0.25
    first_m, apart_m = rng.uniform(0.5, 1.5), rng.uniform(0.4, 0.9)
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
            pen.at(side).stroke([(x, low - 3), (x, high + 1)], dash_m=rng.uniform(0.25, 1.1))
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


def draw_title(pen: Pen, structure: Structure, style: Style, rng: np.random.Generator) -> None:
    """A heading and a scale bar; often a frame, with a title block in its corner."""
    left, low, right, high = structure.outer.bounds
    margin_m = rng.uniform(3.5, 5)
    pen = replace(pen, role="title", grey=style.wall_grey)
    pen.write(_words(rng), Pose((left + right) / 2, high + 2.5), rng.uniform(0.3, 1))
    for _ in range(rng.integers(6)):  # Notes in the margin.
        note = Pose(rng.uniform(left, right), high + rng.uniform(1, 4))
        pen.write(f"{_words(rng)} {_words(rng)}", note, rng.uniform(0.12, 0.4))
        _draw_icon(pen.at(note @ Pose(-3)), rng.uniform(0.2, 0.5), rng)
    if rng.random() < 0.2:  # The edge of the plot.
        plot = lines_of(structure.outer.convex_hull.buffer(rng.uniform(0.2, 2), join_style="mitre"))
        replace(pen, width_m=rng.uniform(0.02, 0.06)).stroke(*plot, dash_m=rng.uniform(0.3, 1))
    bar, bar_m = pen.at(Pose(left, low - margin_m + 0.5)), rng.uniform(0.08, 0.25)
    bar.stroke(box(0, 0, 4, bar_m))
    bar.fill(box(0, 0, 1, bar_m), box(2, 0, 3, bar_m))
    for metres in range(5):
        bar.write(str(metres), Pose(metres, bar_m + 0.25), 0.2)
    if rng.random() < 0.5:
        frame = replace(pen, width_m=rng.uniform(pen.width_m, 0.06))
        frame.stroke(box(left - margin_m, low - margin_m - 2, right + margin_m, high + margin_m))
        block = pen.at(Pose(right + margin_m - 8, low - margin_m - 2))
        for x, y in itertools.product((0, 4), (0, 0.7, 1.4)):
            block.stroke(box(x, y, x + 4, y + 0.7))
            block.write(_words(rng), Pose(x + 2, y + 0.35), 0.22)


def _words(rng: np.random.Generator) -> str:
    letters = "".join(rng.choice(list(string.ascii_letters + " -/"), rng.integers(2, 11)))
    sizes = f"{rng.uniform(2, 9):.2f} x {rng.uniform(2, 9):.2f}"
    name = pick(rng, *_ROOMS)
    return pick(rng, name, name.upper(), letters.strip() or "A", sizes, str(rng.integers(1, 3000)))
