"""Stairs, escalators, lifts, shafts and voids: a camera looks over them, and no robot may enter."""

from __future__ import annotations

import cv2
import numpy as np

from discofloc_ros.core.geometry.floor_plan import FREE, OCCUPIED, UNKNOWN
from discofloc_ros.tools.drawings.masks import CELL_M2, Pieces, wider_than, within

_SURE, _LIKELY = 0.55, 0.3
_NARROWEST_M, _LEAST_SURE_M2, _LANDING_M2 = 0.5, 0.4, 8.0
# Nav2 plans through unknown cells, but not between studs of wall that are 0.2 m apart. Rays pass
# both, since the studs are specks and free cells break the unknown up: see FloorPlan.obstacles.
_PATTERN = np.full((4, 4), UNKNOWN, np.int8)
_PATTERN[0, 0], _PATTERN[1, 1] = FREE, OCCUPIED


def likely_wells(probability: np.ndarray, walls: np.ndarray) -> np.ndarray:
    pieces = Pieces(wider_than(_NARROWEST_M, probability > _LIKELY))
    wells = np.zeros(walls.shape, np.uint8)
    for number in np.flatnonzero(pieces.shared_m2(probability > _SURE) > _LEAST_SURE_M2):
        cells = pieces.cells_px(int(number))
        corners = cv2.boxPoints(cv2.minAreaRect(cells))
        if pieces.area_m2[number] > 0.75 * cv2.contourArea(corners) * CELL_M2:
            cv2.fillConvexPoly(wells, corners.round().astype(np.int32), 1)
        wells[cells[:, 1], cells[:, 0]] = 1
    return wells.view(bool) & ~walls


def landings(wells: np.ndarray, floor: np.ndarray, doors: np.ndarray) -> np.ndarray:
    """The scraps of floor that only a well leads to."""
    rooms = Pieces(floor, floor=True)
    is_scrap = (rooms.area_m2 < min(_LANDING_M2, rooms.area_m2.max())) & ~rooms.meeting(doors)
    return rooms.where(is_scrap & rooms.meeting(within(0.1, wells)))


def studded(occupancy: np.ndarray, wells: np.ndarray) -> np.ndarray:
    """`occupancy` (rows, columns) with the pattern that stands for a well."""
    rows, columns = np.nonzero(wells)
    marked = occupancy.copy()
    marked[rows, columns] = _PATTERN[rows % len(_PATTERN), columns % len(_PATTERN)]
    return marked
