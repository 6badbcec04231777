"""From a sheet to a map: which ink is wall, and which paper is floor."""

from __future__ import annotations

import cv2
import numpy as np

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.floor_plan import FREE, OCCUPIED, UNKNOWN, FloorPlan
from discofloc_ros.core.geometry.outside import outside_of_building
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.geometry.ray_casting import distance_to
from discofloc_ros.learning.wall_finder import INK_M, WALLS_M, WallFinder, ink_of
from discofloc_ros.tools.drawings.sheet import Sheet

_INKED = 60
_SURE, _LIKELY = 0.6, 0.5
# In doubt, ink that is as dark as the walls' is wall, and paper is not.
_BENEFIT_OF_DARK_INK = 0.15
# Darker areas are masonry, and paler ones do not mislead the finder.
_WIDEST_WALL_M, _TINTS = 1.3, (50, 190)
_SPECK_M2 = 0.03
# Walls belong together across a gap of twice this. A group with less than this share of the largest
# one's wall is a legend or a title, unless it stands within the building.
_GROUPING_M, _LEAST_SHARE = 1.25, 0.15
_FRAME_SPAN, _THICKEST_FRAME_M, _FRAME_AND_BUILDING = 0.85, 0.13, 1.3
_MARGIN_M, _SMALLEST_ROOM_M2 = 1.0, 3.0


def occupancy_of(sheet: Sheet, finder: WallFinder | None) -> np.ndarray:
    """(rows, columns) at WALLS_M, top row first. Without a finder, all ink is wall."""
    ink = ink_of(_without_tints(sheet.candidates))
    if not (ink > _INKED).any():
        raise InputError("the drawing is empty")
    darkest = cv2.dilate(ink, np.ones((2, 2), np.uint8), anchor=(0, 0))[::2, ::2]
    walls = darkest > _INKED if finder is None else _walls(finder.probability(ink), darkest)
    outside = outside_of_building(walls, ~walls, WALLS_M) if walls.any() else ~walls
    if np.count_nonzero(~walls & ~outside) * WALLS_M**2 < _SMALLEST_ROOM_M2:
        height_m, width_m = np.multiply(walls.shape, WALLS_M)
        raise InputError(
            f"no walls were found that enclose a floor. Is the drawing really {width_m:.1f} m by "
            f"{height_m:.1f} m? If not, mend its scale or --units; if so, try --keep-all"
        )
    return np.select([walls, outside], [np.int8(OCCUPIED), np.int8(UNKNOWN)], np.int8(FREE))


def map_of(occupancy: np.ndarray, sheet: Sheet) -> FloorPlan:
    """Cut to the building."""
    upright, margin = occupancy[::-1], round(_MARGIN_M / WALLS_M)
    left, low, width, height = cv2.boundingRect((upright == OCCUPIED).view(np.uint8))
    cells = np.pad(upright[low:, left:][:height, :width], margin, constant_values=UNKNOWN)
    corner = Pose((left - margin) * WALLS_M, (low - margin) * WALLS_M)
    return FloorPlan(cells, WALLS_M, Pose(*np.round(sheet.corner_in_map @ corner, 4).tolist()))


def _without_tints(grey: np.ndarray) -> np.ndarray:
    """Whitens coloured rooms and shadows: whatever is too wide and too light to be a wall."""
    side = round(_WIDEST_WALL_M / INK_M) | 1
    tint = cv2.morphologyEx(
        cv2.medianBlur(grey, 3), cv2.MORPH_CLOSE, np.ones((side, side), np.uint8)
    )
    tint[(tint < _TINTS[0]) | (tint > _TINTS[1])] = 255
    return cv2.divide(grey, tint, scale=255)


def _walls(probability: np.ndarray, ink: np.ndarray) -> np.ndarray:
    if (sure := probability > _SURE).any():
        probability[ink >= 0.8 * np.percentile(ink[sure], 75)] += _BENEFIT_OF_DARK_INK
    walls = _without_specks(probability)
    return _beside_a_room(_of_the_building(walls)) if walls.any() else walls


def _without_specks(probability: np.ndarray) -> np.ndarray:
    """The likely pieces of wall that have a part which is sure."""
    count, pieces = cv2.connectedComponents((probability > _LIKELY).view(np.uint8))
    sure_m2 = np.bincount(pieces[probability > _SURE], minlength=count) * WALLS_M**2
    return (sure_m2 >= _SPECK_M2)[pieces]


def _beside_a_room(walls: np.ndarray) -> np.ndarray:
    floor = ~walls & ~outside_of_building(walls, ~walls, WALLS_M)
    rooms = cv2.connectedComponents(floor.view(np.uint8), connectivity=4)[1]
    roomy = floor & (np.bincount(rooms.ravel()) * WALLS_M**2 >= _SMALLEST_ROOM_M2)[rooms]
    count, pieces = cv2.connectedComponents(walls.view(np.uint8))
    beside = np.bincount(pieces[distance_to(roomy) * WALLS_M < 0.5], minlength=count) > 0
    return walls & beside[pieces]


def _of_the_building(walls: np.ndarray) -> np.ndarray:
    near = distance_to(walls) * WALLS_M <= _GROUPING_M
    count, groups, boxes, _ = cv2.connectedComponentsWithStats(near.view(np.uint8))
    amount = np.bincount(groups[walls], minlength=count)
    sides = boxes[:, 2:4]
    spans_the_sheet = (sides > _FRAME_SPAN * np.array(walls.shape[::-1])).all(axis=1)
    is_thin = amount / (2 * sides.sum(axis=1)) * WALLS_M < _THICKEST_FRAME_M
    amount[spans_the_sheet & is_thin & (amount.sum() > _FRAME_AND_BUILDING * amount)] = 0
    hull = np.zeros(walls.shape, np.uint8)
    large = (amount >= _LEAST_SHARE * amount.max())[groups] & walls
    cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(large.view(np.uint8))), 1)
    return walls & (large | (hull > 0))
