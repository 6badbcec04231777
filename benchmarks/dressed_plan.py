"""Dresses a clean map as an architect's PDF at 1:100, and takes that through `discofloc plan`.

The map's walls must run along its axes. Compare the two maps with `discofloc eval`.
Poor scans of the PDF are converted too, and their floor areas printed beside the map's.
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
from discofloc_ros.learning.generated_drawings import doors, fabric, notes, surroundings
from discofloc_ros.learning.generated_drawings.draft import Draft
from discofloc_ros.learning.generated_drawings.gaps import Gap
from discofloc_ros.learning.generated_drawings.marks import Pen
from discofloc_ros.learning.generated_drawings.structure import Structure
from discofloc_ros.learning.generated_drawings.style import Style
from discofloc_ros.tools.cli.main import main as discofloc
from testbed.drawings import write_pdf, write_scan

WIDEST_DOOR_M, NARROWEST_DOOR_M, THICKEST_WALL_M = 1.5, 0.6, 0.45
DPIS = 150, 200, 300
# Its draughtsman draws door swings, and dimensions both round the building and across rooms.
SEED = 141


def shape_of(mask: np.ndarray, cell_m: float) -> Any:
    changes = np.argwhere(np.diff(mask, axis=1, prepend=False, append=False))
    (row, start), (_, end) = changes[::2].T, changes[1::2].T
    runs = shapely.union_all(shapely.box(start, row, end, row + 1)).simplify(0)
    return shapely.transform(runs, lambda xy: xy * cell_m)


def structure_of(plan: FloorPlan, fill: str) -> Structure:
    cell_m, walls, found = plan.resolution_m, plan.walls.astype(np.uint8), []
    for turned in (False, True):
        along = walls.T.copy() if turned else walls
        line = np.ones((1, round(WIDEST_DOOR_M / cell_m) | 1))
        gaps = cv2.morphologyEx(along, cv2.MORPH_CLOSE, line) - along
        for x, y, width, depth in cv2.connectedComponentsWithStats(gaps)[2][1:, :4] * cell_m:
            middle = y + depth / 2
            start = Pose(middle, x, math.pi / 2) if turned else Pose(x, middle)
            if width >= NARROWEST_DOOR_M and depth <= THICKEST_WALL_M:
                found.append(Gap("swing", start, width, -depth / 2, depth / 2))
    masonry, shut = shape_of(plan.walls, cell_m), [door.shape().buffer(0.01) for door in found]
    rooms = shapely.get_parts(shape_of(plan.floor, cell_m).difference(shapely.union_all(shut)))
    floors = [room for room in rooms if room.area > 2]
    return Structure([(fill, masonry)], masonry, floors, found, [], [], [])


def main(map_path: Path, folder: Path, fill: str = "solid") -> None:
    clean, rng = read_map(map_path), np.random.default_rng(SEED)
    structure, style = (
        structure_of(clean, fill),
        Style(fill, fill, fill, 0.025, 0.018, 0, 0, None, 0, 0.25),
    )
    pen = Pen([], "", style.fine_pen_m, style.fine_grey)
    fabric.draw_walls(pen, structure, style, rng)
    doors.draw_doors(pen, structure.doors, style.wall_grey, np.random.default_rng(SEED))
    for draw in (notes.draw_labels, notes.draw_dimensions, surroundings.draw_title):
        draw(pen, structure, style, np.random.default_rng(SEED))

    folder.mkdir(parents=True, exist_ok=True)
    pdf, out = folder / f"{fill}.pdf", folder / f"{fill}.yaml"
    draft = Draft(pen.marks, structure, style)
    on_page = write_pdf(pdf, draft)
    if discofloc(["plan", str(pdf), "--scale", "1:100", "--out", str(out), "--force"]):
        sys.exit(1)
    # Back into the clean map's frame, in which the true poses are.
    made = read_map(out)
    origin = clean.plan_in_map @ on_page.inverse() @ made.plan_in_map
    write_map(out, replace(made, plan_in_map=origin), out.with_suffix(".map.png"))

    for dpi in DPIS:
        scan, out = folder / f"{fill}-{dpi}.jpg", folder / f"{fill}-{dpi}.yaml"
        write_scan(scan, pdf, draft, rng, dpi)
        if discofloc(
            ["plan", str(scan), "--scale=1:100", f"--dpi={dpi}", f"--out={out}", "--force"]
        ):
            sys.exit(1)
        made_m2, clean_m2 = (m.floor.sum() * m.resolution_m**2 for m in (read_map(out), clean))
        print(f"{dpi} dpi: {made_m2:.1f} m² for {clean_m2:.1f} m², {made_m2 / clean_m2 - 1:+.1%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
