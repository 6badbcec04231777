"""Applies a user's corrections."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from discofloc_ros.core.errors import InputError
from discofloc_ros.tools.drawings import masks
from discofloc_ros.tools.drawings.conversion import Conversion
from discofloc_ros.tools.drawings.corrections import Correction
from discofloc_ros.tools.drawings.doors import doorway
from discofloc_ros.tools.drawings.masks import Pieces
from discofloc_ros.tools.drawings.outdoors import (
    bay_at,
    yard_at,
)
from discofloc_ros.tools.drawings.sheet import Sheet
from discofloc_ros.tools.drawings.walls import FAINT

_ADDED_WALL_M = 0.1


def on_the_sheet(
    corrections: Sequence[Correction], sheet: Sheet
) -> Iterator[tuple[Correction, np.ndarray]]:
    for correction in corrections:
        xy = np.reshape(correction.numbers, (-1, 2))
        if (xy < sheet.box[:2]).any() or (xy > sheet.box[2:]).any():
            raise InputError(f"{correction} lies beyond the drawing, which spans {sheet.box}")
        yield correction, sheet.cells_px(xy)


def correct_fabric(made: Conversion, correction: Correction, points_px: np.ndarray) -> None:
    if correction.kind == "wall":
        changed = masks.band(made.walls.shape, points_px, _ADDED_WALL_M / 2, _ADDED_WALL_M / 2)
        doors = Pieces(made.doors)
        made.doors &= ~doors.where(doors.shared_m2(changed) > 0.15 * doors.area_m2)
    elif correction.kind == "door":
        changed = doorway(made.walls, points_px)
    elif correction.kind == "erase":
        changed = _box(points_px, made)
    else:
        return
    made.walls[changed], made.doors[changed] = correction.kind == "wall", correction.kind == "door"
    made.settled |= changed


def correct_floor(made: Conversion, correction: Correction, points_px: np.ndarray) -> None:
    cell = cell_of(points_px, made)
    if correction.kind in ("inside", "outside") and made.walls[cell]:
        raise InputError(f"{correction} lies on a wall: move it, or --erase that wall")
    if correction.kind == "inside":
        changed = Pieces(made.wells | (made.findings.wells > FAINT)).at(cell)
        if made.outdoors[cell]:
            changed |= bay_at(cell, made.outdoors)
        made.wells[Pieces(made.wells).at(cell)], made.outdoors[changed & ~made.walls] = False, False
    elif correction.kind == "outside":
        changed = yard_at(cell, made.walls | made.doors)
        made.outdoors |= changed
    elif correction.kind == "keep-out":
        changed = _box(points_px, made) & ~made.walls
        made.wells |= changed
    else:
        return
    made.settled |= changed


def cell_of(points_px: np.ndarray, made: Conversion) -> tuple[int, int]:
    row, column = points_px[0, ::-1].round().clip(0, np.array(made.walls.shape) - 1)
    return int(row), int(column)


def _box(points_px: np.ndarray, made: Conversion) -> np.ndarray:
    (x1, y1), (x2, y2) = points_px
    return masks.polygon(made.walls.shape, np.array([(x1, y1), (x2, y1), (x2, y2), (x1, y2)]))
