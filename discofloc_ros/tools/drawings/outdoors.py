"""Tells the paper round a drawn building from its floor."""

from __future__ import annotations

import numpy as np

from discofloc_ros.learning.wall_finder import WALLS_M
from discofloc_ros.tools.drawings.masks import Pieces, hull_of, metres_to, wider_than, within

# Radii of the discs that probe the building from outside. The first passes no door.
_DISCS_M = 1.2, 1.8, 2.7, 4.0, 6.0
_WIDER_THAN_ITS_MOUTH, _WIDEST_CORRIDOR_M = 1.25, 8.0
_CORNER_M2, _SLOT_M2, _FEWEST_DOORS = 1.5, 8.0, 3


def outdoors_of(walls: np.ndarray, doors: np.ndarray) -> np.ndarray:
    """What a disc can sweep from beyond the sheet with the doors shut, less halls and corridors."""
    margin = round(_DISCS_M[-1] / WALLS_M) + 2
    walls, doors = np.pad(walls, margin), np.pad(doors, margin)
    shut = walls | doors
    clearance_m = metres_to(shut)
    outdoors = _swept(clearance_m, _DISCS_M[0], (0, 0)) & ~shut
    groups, each_door = Pieces(~walls & ~outdoors, floor=True), Pieces(doors)
    for radius_m in _DISCS_M[1:]:
        swept = _swept(clearance_m, radius_m, (0, 0))
        recesses = Pieces(outdoors & ~swept, floor=True)
        mouth_m = recesses.shared_m2(within(WALLS_M, swept)) / WALLS_M
        is_hall = recesses.meeting(clearance_m > _WIDER_THAN_ITS_MOUTH * radius_m)
        is_corridor = (groups_behind(recesses, each_door, groups) >= _FEWEST_DOORS) & (
            radius_m <= _WIDEST_CORRIDOR_M / 2
        )
        outdoors &= ~recesses.where((is_hall | is_corridor) & (recesses.area_m2 > 0.4 * mouth_m**2))
    outdoors = _with_corners(outdoors, shut, doors)
    return outdoors[margin:-margin, margin:-margin]


def shut_in_by(lines: np.ndarray, outdoors: np.ndarray) -> Pieces:
    """The parts of the outdoors, as wide as a hall, that would be indoors if lines were walls."""
    margin = round(_DISCS_M[0] / WALLS_M) + 2
    swept = _swept(metres_to(np.pad(lines | ~outdoors, margin)), _DISCS_M[0], (0, 0))
    left = outdoors & ~swept[margin:-margin, margin:-margin] & ~lines
    parts = Pieces(left, floor=True)
    return Pieces(parts.where(parts.meeting(wider_than(3 * _DISCS_M[0], left))), floor=True)


def yards_among(floor: np.ndarray, outdoors: np.ndarray) -> np.ndarray:
    """The small parts of the floor that are open to the outdoors, and shut off from the rest."""
    parts = Pieces(floor, floor=True)
    is_open = parts.shared_m2(within(WALLS_M, outdoors)) / WALLS_M > 2 * _DISCS_M[0]
    return parts.where(is_open & (parts.area_m2 < 0.1 * parts.area_m2.max()))


def bay_at(cell: tuple[int, int], outdoors: np.ndarray) -> np.ndarray:
    """What a string round the building and this cell would enclose there."""
    spot = np.zeros_like(outdoors)
    spot[cell] = True
    return Pieces(outdoors & hull_of(~outdoors | within(0.5, spot)), floor=True).at(cell)


def yard_at(cell: tuple[int, int], shut: np.ndarray) -> np.ndarray:
    """The open space about a cell, as far as its doors and narrow passages."""
    space, clearance_m = Pieces(~shut, floor=True).at(cell), metres_to(shut)
    rows, columns = np.nonzero(space & (clearance_m > _DISCS_M[0]))
    distance_m = np.hypot(rows - cell[0], columns - cell[1]) * WALLS_M
    if distance_m.min(initial=np.inf) > 2 * _DISCS_M[0]:
        return space
    seed = rows[distance_m.argmin()], columns[distance_m.argmin()]
    return _with_corners(_swept(clearance_m, _DISCS_M[0], seed) & space, shut, np.zeros_like(shut))


def _swept(clearance_m: np.ndarray, radius_m: float, start: tuple[int, int]) -> np.ndarray:
    return within(radius_m, Pieces(clearance_m > radius_m).at(start))


def groups_behind(recesses: Pieces, doors: Pieces, groups: Pieces) -> np.ndarray:
    """Into how many separate groups of rooms the doors of each recess lead."""
    behind: list[set[int]] = [set() for _ in range(recesses.count)]
    for door in range(1, doors.count):
        for recess in doors.neighbours(door, recesses, 8):
            behind[recess] |= doors.neighbours(door, groups, 0)
    return np.array([len(found) for found in behind])


def _with_corners(swept: np.ndarray, shut: np.ndarray, doors: np.ndarray) -> np.ndarray:
    """A disc cannot reach into corners and slots; they belong to what they open onto."""
    nooks = Pieces(~shut & ~swept, floor=True)
    largest_m2 = np.where(nooks.meeting(within(WALLS_M, doors)), _CORNER_M2, _SLOT_M2)
    largest_m2 = np.minimum(largest_m2, max(_CORNER_M2, 0.2 * nooks.area_m2.sum()))
    mouth_m = nooks.shared_m2(within(WALLS_M, swept)) / WALLS_M
    is_open = mouth_m > 0.4 * np.sqrt(nooks.area_m2)
    is_sliver = nooks.area_m2 < mouth_m * _DISCS_M[0] / 2
    return swept | nooks.where(is_open & (nooks.area_m2 < largest_m2) | is_sliver)
