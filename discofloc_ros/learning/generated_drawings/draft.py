"""A whole generated drawing."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from discofloc_ros.io.vectors import Mark
from discofloc_ros.learning.generated_drawings import (
    doors,
    fabric,
    furniture,
    notes,
    stairs,
    surroundings,
)
from discofloc_ros.learning.generated_drawings.marks import Pen, Text
from discofloc_ros.learning.generated_drawings.structure import Structure, structure_of
from discofloc_ros.learning.generated_drawings.style import Style
from discofloc_ros.learning.world.architect import random_layout


class Draft(NamedTuple):
    """`marks` are in the order of drawing."""

    marks: list[Mark | Text]
    structure: Structure
    style: Style


def random_draft(rng: np.random.Generator, wall_fill: str | None = None) -> Draft:
    style = Style.random(rng, wall_fill)
    structure = structure_of(random_layout(rng), style, rng)
    pen = Pen([], "furniture", style.fine_pen_m, style.fine_grey)
    surroundings.draw_grounds(pen, structure, rng)
    surroundings.draw_graph_paper(pen, structure, rng)
    notes.draw_finishes(pen, structure, style, rng)
    furniture.draw_furniture(pen, structure, style, rng)
    stairs.draw_wells(pen, structure.wells, rng)
    fabric.draw_walls(pen, structure, style, rng)
    fabric.draw_glass(pen, structure, style, rng)
    doors.draw_doors(pen, structure.doors, style.wall_grey, rng)
    notes.draw_labels(pen, structure, style, rng)
    notes.draw_dimensions(pen, structure, style, rng)
    notes.draw_leaders(pen, structure, rng)
    surroundings.draw_title(pen, structure, style, rng)
    return Draft(pen.marks, structure, style)
