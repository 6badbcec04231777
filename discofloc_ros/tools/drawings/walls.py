"""Which ink is the building's wall."""

from __future__ import annotations

import numpy as np

from discofloc_ros.learning.wall_finder import WALLS_M
from discofloc_ros.tools.drawings.masks import CELL_M2, Pieces, hull_of, wider_than, within

_SURE, _LIKELY, FAINT, POSSIBLE = 0.6, 0.5, 0.2, 0.04
INKED, HEAVY_M = 60, 0.1
_PILLAR_M, _SURE_PILLAR, _FARTHEST_PILLAR_M = 1.5, 0.7, 6.0
_JOINT_M, _SHORTEST_LINE_M, _THICKEST_LINE_M, _LIKELY_LINE = 0.1, 0.5, 0.3, 0.3
# In doubt, ink that is as dark as the walls' is wall, and paper is not.
_BENEFIT_OF_DARK_INK = 0.15
_SPECK_M2 = 0.03
# Walls belong together across a gap of twice this. A group with less than this share of the largest
# one's wall is a legend or a title, unless it stands within the building.
_GROUPING_M, _LEAST_SHARE = 1.25, 0.15
_FRAME_SPAN, _THICKEST_FRAME_M, _FRAME_AND_BUILDING = 0.85, 0.13, 1.3


def dark_as_walls(ink: np.ndarray, probability: np.ndarray) -> np.ndarray:
    sure = probability > _SURE
    return ink >= max(0.8 * np.percentile(ink[sure], 75), INKED) if sure.any() else sure


def likely_walls(probability: np.ndarray, ink: np.ndarray) -> np.ndarray:
    """The likely pieces of wall that have a part which is sure, and the ink that continues them."""
    dark = dark_as_walls(ink, probability)
    favoured = probability + np.float32(_BENEFIT_OF_DARK_INK) * dark
    pieces = Pieces(favoured > _LIKELY)
    is_sure = pieces.shared_m2(favoured > _SURE) >= _SPECK_M2
    # A chair looks much like a pillar.
    is_clear = pieces.shared_m2(probability > _SURE_PILLAR) > 0.3 * pieces.area_m2
    walls = pieces.where(is_sure & (is_clear | (pieces.extent_m > _PILLAR_M)))
    masonry = Pieces(walls | wider_than(HEAVY_M, dark) & (probability > FAINT))
    walls = masonry.where(masonry.meeting(walls))
    inked = (ink > INKED) & (probability > POSSIBLE)
    return walls | _partitions(walls & (probability > _SURE), inked, probability)


def _partitions(walls: np.ndarray, inked: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """The finder loses a single line far from its ends, where it looks like any other."""
    lines = Pieces(inked & ~within(_JOINT_M, walls))
    joints = Pieces(within(_JOINT_M + WALLS_M, walls) & (lines.labels > 0))
    chosen = (lines.extent_m > _SHORTEST_LINE_M) & lines.meeting(probability > _LIKELY_LINE)
    for number in np.flatnonzero(chosen).tolist():
        is_straight = lines.sides_m[number, 0] < _THICKEST_LINE_M
        chosen[number] = is_straight and len(lines.neighbours(number, joints, 0)) > 1
    return inked & within(_JOINT_M + WALLS_M, lines.where(chosen))


def of_the_building(fabric: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Less the sheet's frame, and whatever stands apart and surrounds no `wanted` cell."""
    fabric = fabric & ~_frame(fabric)
    groups = Pieces(within(_GROUPING_M, fabric))
    amount_m2 = groups.shared_m2(fabric)
    kept = amount_m2 >= _LEAST_SHARE * amount_m2.max()
    kept |= [bool(wanted[groups.window(number)].any()) for number in range(groups.count)]
    hull = hull_of(groups.where(kept) & fabric)
    is_pillar = groups.extent_m < _PILLAR_M + 3 * _GROUPING_M
    is_pillar &= groups.meeting(fabric & within(_FARTHEST_PILLAR_M, hull))
    return fabric & groups.where(groups.meeting(hull) | is_pillar)


def _frame(fabric: np.ndarray) -> np.ndarray:
    pieces = Pieces(fabric)
    sides = pieces.boxes_px[:, 2:]
    spans_the_sheet = (sides > _FRAME_SPAN * np.array(fabric.shape[::-1])).all(axis=1)
    is_thin = pieces.area_m2 < _THICKEST_FRAME_M * 2 * sides.sum(axis=1) * WALLS_M
    holds_more = fabric.sum() * CELL_M2 > _FRAME_AND_BUILDING * pieces.area_m2
    return pieces.where(spans_the_sheet & is_thin & holds_more)
