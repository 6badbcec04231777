"""Floor that has no sure wall round it: halls within thin lines, and colonnades."""

from __future__ import annotations

import cv2
import numpy as np
from scipy.spatial import KDTree

from discofloc_ros.learning.wall_finder import WALLS_M
from discofloc_ros.tools.drawings.masks import Pieces, hull_of, wider_than, within
from discofloc_ros.tools.drawings.outdoors import groups_behind, outdoors_of, shut_in_by

_PILLAR_M, _LONGEST_SPAN_M, _FEWEST_PILLARS = (0.3, 1.4), 12.0, 3


def within_faint_lines(lines: np.ndarray, doors: np.ndarray, outdoors: np.ndarray) -> np.ndarray:
    """The halls that a door leads into, and that fit into the building's outline."""
    halls = shut_in_by(lines, outdoors)
    fits = halls.shared_m2(hull_of(~outdoors)) > 0.6 * halls.area_m2
    return halls.where(fits & halls.meeting(within(WALLS_M, doors)))


def between_rooms(
    lines: np.ndarray, walls: np.ndarray, doors: np.ndarray, outdoors: np.ndarray
) -> np.ndarray:
    """The halls within any lines that alone join rooms. A plot's edge or a frame surrounds them."""
    halls, groups = shut_in_by(lines, outdoors), Pieces(~walls & ~outdoors, floor=True)
    chosen = groups_behind(halls, Pieces(doors), groups) > 1
    for number in np.flatnonzero(chosen):
        around = hull_of(halls.labels == number)
        chosen[number] = groups.shared_m2(around).sum() < 0.2 * groups.area_m2.sum()
    return halls.where(chosen)


def under_a_colonnade(walls: np.ndarray, outdoors: np.ndarray, lettered: np.ndarray) -> np.ndarray:
    """Pillars that stand in a row before a building carry a roof, which has a floor under it.

    The circle that names an axis looks like a pillar once its letter is dropped.
    """
    pieces = Pieces(wider_than(_PILLAR_M[0], walls))
    short_m, long_m = pieces.sides_m.T
    is_pillar = (long_m < np.minimum(_PILLAR_M[1], 1.3 * short_m)) & pieces.meeting(
        within(0.15, outdoors)
    )
    is_pillar &= ~pieces.meeting(lettered)
    rooms = wider_than(1.0, ~outdoors & ~walls)
    stands_free = (is_pillar & ~pieces.meeting(within(1.0, rooms)))[is_pillar]
    covered = np.zeros(walls.shape, np.uint8)
    if not stands_free.any() or not rooms.any():
        return covered.view(bool)
    rim = np.argwhere(rooms & within(WALLS_M, ~rooms))[:, ::-1]
    spots = np.array([pieces.heart_px(number) for number in np.flatnonzero(is_pillar).tolist()])
    feet = rim[KDTree(rim).query(spots)[1]]
    is_near = np.hypot(*(feet - spots).T) * WALLS_M < _LONGEST_SPAN_M
    apart_m = np.linalg.norm(spots[:, None] - spots, axis=2) * WALLS_M
    alike = np.abs(np.log(long_m[is_pillar, None] / long_m[is_pillar])) < 0.3
    for row in (alike & (apart_m < _LONGEST_SPAN_M) & is_near)[stands_free]:
        if row.sum() >= _FEWEST_PILLARS and stands_free[row].sum() > 1:
            cv2.fillConvexPoly(
                covered, cv2.convexHull(np.r_[spots[row], feet[row]].astype(np.int32)), 1
            )
    if not covered.any():
        return covered.view(bool)
    # What the roof shuts in against the building lies under it too.
    roofed = covered.view(bool) & outdoors
    pockets = Pieces(outdoors & ~outdoors_of(roofed | ~outdoors, np.zeros_like(walls)), floor=True)
    return pockets.where(pockets.meeting(roofed))
