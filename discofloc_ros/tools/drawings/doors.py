"""Finds doorways, and cuts them through their walls."""

from __future__ import annotations

import cv2
import numpy as np

from discofloc_ros.learning.wall_finder import WALLS_M
from discofloc_ros.tools.drawings.masks import Pieces, band, within

_SURE_WAY_OUT, _SURE, _LIKELY, _POSSIBLE = 0.8, 0.5, 0.3, 0.13
_SURE_WALL = 0.6
# A pane runs from jamb to jamb.
_SPANNING = 0.7
_NARROWEST_M, _USUAL_M, _THICKEST_WALL_M, _SILL_M = 0.45, 0.9, 1.0, 0.15
# Half the width of the slimmest robot.
CLEARANCE_M = 0.17
_REACH_PX = 7


def likely_doors(probability: np.ndarray, walls: np.ndarray) -> np.ndarray:
    pieces = Pieces(probability > _LIKELY)
    is_door = pieces.meeting(probability > _SURE) & (pieces.sides_m[:, 1] > _NARROWEST_M)
    return _right_through(pieces, is_door & pieces.meeting(within(_SILL_M, walls)), walls)


def windows_among(
    doors: np.ndarray, probability: np.ndarray, inked: np.ndarray, outdoors: np.ndarray
) -> np.ndarray:
    """A window is drawn much as a sliding door, so a way out must be bare or beyond doubt."""
    pieces, lines = Pieces(doors), Pieces(inked & doors)
    is_sure = pieces.shared_m2(probability > _SURE_WAY_OUT) > 0.2 * pieces.area_m2
    longest_m = np.zeros(pieces.count)
    np.maximum.at(longest_m, pieces.labels[doors], lines.extent_m[lines.labels[doors]])
    is_spanned = longest_m > _SPANNING * pieces.sides_m[:, 1]
    return pieces.where(pieces.meeting(within(WALLS_M, outdoors)) & is_spanned & ~is_sure)


def _right_through(pieces: Pieces, chosen: np.ndarray, walls: np.ndarray) -> np.ndarray:
    """With the sills and the leaves that lie along their faces, and were taken for wall."""
    across = np.zeros(walls.shape, np.uint8)
    short_m, long_m = pieces.sides_m.T
    # Doors that meet in a corner are one piece, whose rectangle holds walls too.
    is_straight = (long_m > 1.5 * short_m) & (pieces.area_m2 > 0.6 * short_m * long_m)
    for number in np.flatnonzero(chosen & is_straight).tolist():
        middle, sides, angle = cv2.minAreaRect(pieces.cells_px(number))
        sides = [side - 2 if side == max(sides) else side + 2 * _SILL_M / WALLS_M for side in sides]
        cv2.fillConvexPoly(
            across, cv2.boxPoints((middle, tuple(sides), angle)).round().astype(np.int32), 1
        )
    doors = pieces.where(chosen)
    widened = Pieces(doors | across.view(bool) & walls)
    return widened.where(widened.meeting(doors))


def islands_of(floor: np.ndarray) -> Pieces:
    """The parts of the floor between which no robot can drive."""
    return Pieces(~within(CLEARANCE_M, ~floor), floor=True)


def needed_doors(probability: np.ndarray, floor: np.ndarray, walls: np.ndarray) -> np.ndarray:
    """A room has a way in: where none was found, the likeliest of the doubtful doors opens.

    No doorway is made where the drawing shows no sign of one.
    """
    islands, pieces = islands_of(floor), Pieces(probability > _POSSIBLE)
    evidence = np.bincount(pieces.labels.ravel(), probability.ravel())
    group, chosen = np.arange(islands.count), np.zeros(pieces.count, bool)
    for number in np.argsort(-evidence):
        if pieces.sides_m[number, 1] > _NARROWEST_M:
            beside = pieces.neighbours(number, islands, _REACH_PX)
            joined = {group[island] for island in beside if islands.area_m2[island] > 0.5}
            if len(joined) > 1:
                chosen[number] = True
                group[np.isin(group, list(joined))] = min(joined)
    return _right_through(pieces, chosen, walls)


def swings_in_the_way(
    wall_probability: np.ndarray, floor: np.ndarray, walls: np.ndarray, doors: np.ndarray
) -> np.ndarray:
    """The doubtful wall beside a door that shuts its room off is that door's leaf or arc."""
    doubtful = walls & ~within(_SILL_M, wall_probability > _SURE_WALL) & within(_USUAL_M, doors)
    return needed_doors(doubtful.astype(np.float32), floor, doubtful) & walls


def doorway(walls: np.ndarray, points_px: np.ndarray) -> np.ndarray:
    """Right through the wall, between two points (2, 2), or of the usual width at one (1, 2)."""
    ends_px = points_px if len(points_px) == 2 else _jambs_near(walls, points_px[0])
    middle_px = ends_px + np.array([[0.3], [-0.3]]) * (ends_px[1] - ends_px[0])
    depths_m = np.arange(0.1, _THICKEST_WALL_M, WALLS_M)
    left_m, right_m = (
        next(
            (m for m in depths_m if not walls[band(walls.shape, ends, m + WALLS_M, -m)].any()), 0.1
        )
        for ends in (middle_px, middle_px[::-1])
    )
    return band(walls.shape, ends_px, left_m, right_m)


def _jambs_near(walls: np.ndarray, point_px: np.ndarray) -> np.ndarray:
    cells = np.argwhere(walls)[:, ::-1]
    distance_m = np.hypot(*(cells - point_px).T) * WALLS_M
    if distance_m.min(initial=np.inf) > _THICKEST_WALL_M:
        return np.array([point_px, point_px])
    nearest = cells[distance_m.argmin()]
    middle = cells[np.hypot(*(cells - nearest).T) * WALLS_M < 0.2].mean(axis=0)
    around = cells[np.hypot(*(cells - middle).T) * WALLS_M < _THICKEST_WALL_M] - middle
    # Near a corner there are two walls; this one runs where most of its cells lie in line.
    turns = np.radians(np.arange(0, 180, 5))
    off_line = np.abs(around @ np.array([-np.sin(turns), np.cos(turns)]))
    turn = turns[np.exp(-off_line / 2).sum(axis=0).argmax()]
    return middle + np.outer([-0.5, 0.5], [np.cos(turn), np.sin(turn)]) * _USUAL_M / WALLS_M
