"""What lies round a building on its sheet: the plot, the garden, a legend and the title."""

from __future__ import annotations

import itertools
import math
from dataclasses import replace

import numpy as np
import shapely

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.learning.generated_drawings import symbols
from discofloc_ros.learning.generated_drawings.marks import (
    Pen,
    arc,
    box,
    grown,
    hatching,
    lines_of,
    pick,
    spread,
)
from discofloc_ros.learning.generated_drawings.notes import draw_icon, words_of
from discofloc_ros.learning.generated_drawings.structure import Structure
from discofloc_ros.learning.generated_drawings.style import Style


def draw_grounds(pen: Pen, structure: Structure, rng: np.random.Generator) -> None:
    """Contours, terraces, canopies and trees. The building is drawn over them."""
    pen, outline = replace(pen, role="grounds"), structure.outline
    rim = np.concatenate(lines_of(outline.segmentize(1)))
    left, low, right, high = outline.bounds
    faint = replace(pen, width_m=min(pen.width_m, 0.02), grey=max(pen.grey, 110))
    along = np.linspace(left - 3, right + 3, 60)
    bumps = np.sin(along[:, None] * rng.uniform(0.1, 1.2, 4) + rng.uniform(0, 7, 4)).sum(axis=1)
    for y in np.arange(low - 2, high + 2, rng.uniform(0.6, 2)) if rng.random() < 0.1 else ():
        faint.stroke(np.stack([along, y + bumps * (0.4 + 0.2 * math.sin(y))], 1))
    for _ in range(pick(rng, 0, 0, 1, 3)):
        x, y = pick(rng, *rim)
        terrace = box(x - rng.uniform(1, 4), y - rng.uniform(1, 3), x + 2, y + 2)
        pen.fill(terrace, grey=pick(rng, 255, int(rng.integers(170, 250))))
        faint.stroke(terrace, dash_m=pick(rng, 0, 0.3))
        angles = pick(rng, (0, math.pi / 2), (0.8,), (0, 0.8, -0.8, math.pi / 2))
        pen.stroke(*hatching(shapely.Polygon(terrace), angles, spread(rng, 0.2, 1.2)))
    for _ in range(pick(rng, 0, 0, 5, 15)):
        spot = pick(rng, *rim) + rng.normal(0, 1.5, 2)
        lines = [line * rng.uniform(1, 2) + spot for line in symbols.plant(rng)[:1]]
        pen.fill(*lines, grey=int(rng.integers(90, 240)))
    pen.fill(*lines_of(outline), grey=255)


def draw_graph_paper(pen: Pen, structure: Structure, rng: np.random.Generator) -> None:
    if rng.random() < 0.06:
        faint = Pen(pen.marks, "finish", min(pen.width_m, 0.015), max(pen.grey + 40, 170))
        sheet = structure.outline.envelope.buffer(4)
        faint.stroke(*hatching(sheet, (0, math.pi / 2), pick(rng, 0.3, 0.5, 1)))


def draw_title(pen: Pen, structure: Structure, style: Style, rng: np.random.Generator) -> None:
    """A heading and a scale bar; often a frame, with a title block in its corner."""
    left, low, right, high = structure.outline.bounds
    margin_m = rng.uniform(3.5, 5)
    pen = replace(pen, role="title", grey=style.wall_grey)
    pen.write(words_of(rng), Pose((left + right) / 2, high + 2.5), rng.uniform(0.3, 1.4))
    for _ in range(rng.integers(6)):  # Notes in the margin.
        note = Pose(rng.uniform(left, right), high + rng.uniform(1, 4))
        pen.write(f"{words_of(rng)} {words_of(rng)}", note, spread(rng, 0.12, 0.7))
        draw_icon(pen.at(note @ Pose(-3)), rng.uniform(0.2, 0.8), rng)
    if rng.random() < 0.25:  # The edge of the plot, or of a lease.
        around = pick(rng, structure.outline, structure.outline.convex_hull)
        plot, heavy_m = lines_of(grown(around, spread(rng, 0.1, 2))), spread(rng, 0.02, 0.14)
        dash_m = rng.uniform(0.3, 1) + 10 * heavy_m
        replace(pen, width_m=heavy_m).stroke(*plot, dash_m=dash_m, dotted=rng.random() < 0.7)
    bar, bar_m = pen.at(Pose(left, low - margin_m + 0.5)), rng.uniform(0.08, 0.25)
    bar.stroke(box(0, 0, 4, bar_m))
    bar.fill(box(0, 0, 1, bar_m), box(2, 0, 3, bar_m))
    for metres in range(5):
        bar.write(str(metres), Pose(metres, bar_m + 0.25), 0.2)
    compass, size_m = pen.at(Pose(right + 2, high, rng.uniform(0, math.tau))), rng.uniform(0.4, 1)
    is_dark = rng.random() < 0.3
    (compass.fill if is_dark else compass.stroke)(arc((0, 0), size_m))
    compass.fill(np.array([(-0.4, -0.6), (0, 1), (0.4, -0.6)]) * size_m, grey=255 * is_dark)
    if rng.random() < 0.5:
        frame = replace(pen, width_m=rng.uniform(min(pen.width_m, 0.06), 0.06))
        frame.stroke(box(left - margin_m, low - margin_m - 2, right + margin_m, high + margin_m))
        block = pen.at(Pose(right + margin_m - 8, low - margin_m - 2))
        for x, y in itertools.product((0, 4), (0, 0.7, 1.4)):
            block.stroke(box(x, y, x + 4, y + 0.7))
            block.write(words_of(rng), Pose(x + 2, y + 0.35), 0.22)
