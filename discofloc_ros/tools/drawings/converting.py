"""From a sheet to its walls, doors, outdoors and wells."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from discofloc_ros.core.errors import InputError
from discofloc_ros.learning.wall_finder import WALLS_M, Findings, WallFinder
from discofloc_ros.tools.drawings import masks
from discofloc_ros.tools.drawings.conversion import Conversion
from discofloc_ros.tools.drawings.correcting import (
    cell_of,
    correct_fabric,
    correct_floor,
    on_the_sheet,
)
from discofloc_ros.tools.drawings.corrections import Correction
from discofloc_ros.tools.drawings.doors import (
    likely_doors,
    needed_doors,
    swings_in_the_way,
    windows_among,
)
from discofloc_ros.tools.drawings.halls import between_rooms, under_a_colonnade, within_faint_lines
from discofloc_ros.tools.drawings.masks import CELL_M2, Pieces, wider_than, within
from discofloc_ros.tools.drawings.outdoors import (
    outdoors_of,
    yards_among,
)
from discofloc_ros.tools.drawings.sheet import ScaleError, Sheet, contrasted_ink
from discofloc_ros.tools.drawings.walls import FAINT, INKED, POSSIBLE, likely_walls, of_the_building
from discofloc_ros.tools.drawings.wells import landings, likely_wells

_SMALLEST_ROOM_M2, _CAVITY_M2, _DOORSTEP_M = 3.0, 1.0, 0.3


def converted(
    sheet: Sheet, finder: WallFinder | None, corrections: Sequence[Correction] = ()
) -> Conversion:
    """Without a finder, all ink is wall."""
    fine_ink = contrasted_ink(sheet.candidates)
    if not (fine_ink > INKED).any():
        raise InputError("the drawing is empty")
    placed = list(on_the_sheet(corrections, sheet))
    ink = cv2.dilate(fine_ink, np.ones((2, 2), np.uint8), anchor=(0, 0))[::2, ::2]
    blank = np.zeros(ink.shape, bool)
    found = finder.findings(fine_ink) if finder else Findings(ink > INKED, blank, blank)
    made = Conversion(sheet, ink, found, found.walls > 0.5, *(blank.copy() for _ in range(4)))
    if finder:
        _find_fabric(made, [points for fix, points in placed if fix.kind == "inside"])
    for correction, points_px in placed:
        correct_fabric(made, correction, points_px)
    _find_floor(made)
    for correction, points_px in placed:
        correct_floor(made, correction, points_px)
    if np.count_nonzero(made.floor) * CELL_M2 < _SMALLEST_ROOM_M2:
        height_m, width_m = np.multiply(ink.shape, WALLS_M)
        raise ScaleError(
            "no walls were found that enclose a floor. If the drawing really is "
            f"{width_m:.1f} m by {height_m:.1f} m, try --keep-all"
        )
    _tidy(made, drop_stray_walls=finder is not None)
    return made


def _find_fabric(made: Conversion, inside_px: list[np.ndarray]) -> None:
    wanted = np.zeros_like(made.walls)
    for points_px in inside_px:
        wanted[cell_of(points_px, made)] = True
    walls = likely_walls(made.findings.walls, made.ink)
    doors = likely_doors(made.findings.doors, walls)
    building = of_the_building(walls | doors, wanted)
    made.walls, made.doors = building & ~doors, building & doors


def _find_floor(made: Conversion) -> None:
    # Glass that the finder half sees still keeps the outdoors out.
    faint = Pieces((made.findings.walls > FAINT) & ~made.settled | made.walls)
    outdoors = outdoors_of(faint.where(faint.meeting(made.walls)), made.doors)
    outdoors |= ~within(0.3, masks.hull_of(made.walls | made.doors))
    outdoors = within(0.15, outdoors) & ~made.walls & (outdoors | (made.findings.walls > FAINT))
    inked = (made.ink > INKED) & ~made.settled
    outdoors &= ~within_faint_lines(inked & (made.findings.walls > POSSIBLE), made.doors, outdoors)
    if (halls := between_rooms(inked, made.walls, made.doors, outdoors)).any():
        # The lines that part such a hall from the outdoors are its walls.
        beyond = wider_than(1.0, outdoors & ~inked & ~within(0.5, halls))
        made.walls |= inked & within(0.15, halls) & within(0.7, beyond) & ~made.doors
        outdoors &= ~made.walls & ~(within(0.5, halls) & ~within(0.5, beyond) | halls)
    windows = windows_among(made.doors & ~made.settled, made.findings.doors, inked, outdoors)
    made.walls, made.doors = made.walls | windows, made.doors & ~windows
    covered = under_a_colonnade(made.walls, outdoors, _lettered(made.sheet))
    made.outdoors = outdoors & ~covered
    made.wells = likely_wells(made.findings.wells, made.walls | made.doors)
    swings = swings_in_the_way(made.findings.walls, made.floor, made.walls, made.doors)
    made.walls &= ~swings | made.settled
    needed = needed_doors(made.findings.doors, made.floor, made.walls) & ~made.settled
    made.walls, made.doors = made.walls & ~needed, made.doors | needed
    made.outdoors |= yards_among(made.floor, made.outdoors) & ~covered


def _lettered(sheet: Sheet) -> np.ndarray:
    return cv2.subtract(sheet.candidates, sheet.everything)[::2, ::2] > INKED


def _tidy(made: Conversion, drop_stray_walls: bool) -> None:
    made.wells &= ~made.outdoors
    made.wells |= landings(made.wells, made.floor, made.doors)
    rooms = Pieces(made.floor & ~made.doors, floor=True)
    indoors = within(0.5, rooms.where(rooms.area_m2 >= _SMALLEST_ROOM_M2) | made.wells)
    if drop_stray_walls:
        fabric = Pieces(made.walls | made.doors)
        stray = fabric.where(~fabric.meeting(indoors | made.settled))
        made.walls, made.doors = made.walls & ~stray, made.doors & ~stray
        made.outdoors |= stray
    # A robot can stand in an entrance.
    made.outdoors &= ~within(_DOORSTEP_M, made.doors)
    rooms = Pieces(made.floor, floor=True)
    cavities = rooms.where(rooms.area_m2 < _CAVITY_M2)
    made.outdoors |= cavities
