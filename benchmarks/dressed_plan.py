"""Dresses a clean map as an architect's PDF at 1:100, and takes that through `discofloc plan`.

The map's walls must run along its axes. Compare the two maps with `discofloc eval`.
Usage, in the tests' venv: python -m benchmarks.dressed_plan MAP DIR [WALL_FILL]
"""

from __future__ import annotations

import math
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import shapely

from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io.map_yaml import read_map, write_map
from discofloc_ros.learning.generated_drawings import fabric, notes
from discofloc_ros.learning.generated_drawings.draft import Draft
from discofloc_ros.learning.generated_drawings.marks import Pen
from discofloc_ros.learning.generated_drawings.structure import Gap, Structure
from discofloc_ros.learning.generated_drawings.style import Style
from discofloc_ros.tools.cli.main import main as discofloc
from testbed.drawings import write_pdf

WIDEST_DOOR_M, NARROWEST_DOOR_M, THICKEST_WALL_M = 1.5, 0.6, 0.45
# Its draughtsman draws door swings, and dimensions both round the building and across rooms.
SEED = 141


def shape_of(mask: np.ndarray, cell_m: float) -> Any:
    changes = np.argwhere(np.diff(mask, axis=1, prepend=False, append=False))
    (row, start), (_, end) = changes[::2].T, changes[1::2].T
    runs = shapely.union_all(shapely.box(start, row, end, row + 1)).simplify(0)
    return shapely.transform(runs, lambda xy: xy * cell_m)


def structure_of(plan: FloorPlan) -> Structure:
    cell_m, walls, doors = plan.resolution_m, plan.walls.astype(np.uint8), []
    for turned in (False, True):
        along = walls.T.copy() if turned else walls
        line = np.ones((1, round(WIDEST_DOOR_M / cell_m) | 1))
        gaps = cv2.morphologyEx(along, cv2.MORPH_CLOSE, line) - along
        for x, y, width, depth in cv2.connectedComponentsWithStats(gaps)[2][1:, :4] * cell_m:
            middle = y + depth / 2
            start = Pose(middle, x, math.pi / 2) if turned else Pose(x, middle)
            if width >= NARROWEST_DOOR_M and depth <= THICKEST_WALL_M:
                doors.append(Gap("door", start, width, -depth / 2, depth / 2))
    masonry, shut = shape_of(plan.walls, cell_m), [door.shape().buffer(0.01) for door in doors]
    rooms = shapely.get_parts(shape_of(plan.floor, cell_m).difference(shapely.union_all(shut)))
    return Structure(masonry, masonry, [room for room in rooms if room.area > 2], doors, [])


def main(map_path: Path, folder: Path, fill: str = "solid") -> None:
    clean, rng = read_map(map_path), np.random.default_rng(SEED)
    structure, style = structure_of(clean), Style(fill, fill, 0.025, 0.018, 0, 0, None, 0, 0.25)
    pen = Pen([], "", style.fine_pen_m, style.fine_grey)
    fabric.draw_walls(pen, structure, style, rng)
    fabric.draw_doors(pen, structure, np.random.default_rng(SEED))
    for draw in (notes.draw_labels, notes.draw_dimensions, notes.draw_title):
        draw(pen, structure, style, np.random.default_rng(SEED))

    folder.mkdir(parents=True, exist_ok=True)
    pdf, out = folder / f"{fill}.pdf", folder / f"{fill}.yaml"
    on_page = write_pdf(pdf, Draft(pen.marks, structure, style))
    if discofloc(["plan", str(pdf), "--scale", "1:100", "--out", str(out), "--force"]):
        sys.exit(1)
    # Back into the clean map's frame, in which the true poses are.
    made = read_map(out)
    origin = clean.plan_in_map @ on_page.inverse() @ made.plan_in_map
    write_map(out, replace(made, plan_in_map=origin), out.with_suffix(".map.png"))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
