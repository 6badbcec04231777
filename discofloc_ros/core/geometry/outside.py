"""Tells the blank paper around a drawn building from its floor."""

from __future__ import annotations

import cv2
import numpy as np

from discofloc_ros.core.geometry.distances import distance_to

_WIDEST_DOOR_M = 2.4
_RIM_PX = 3
_MOST_DOORS = 2
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


def outside_of_building(
    walls: np.ndarray, free: np.ndarray, resolution_m: float, accuracy_m: float = 0.05
) -> np.ndarray:
    """The free cells (rows, columns) that are surely outdoors.

    Outdoors is what a disc wider than a door can sweep from beyond the sheet. A wider gate lets
    the disc in, so a bay within the walls' convex hull counts only if it is shallow for its mouth,
    or is a courtyard: unlike a hall no wider than its mouth, and unlike a corridor with few doors.
    """
    shrink = max(1, int(accuracy_m / resolution_m))
    radius = _WIDEST_DOOR_M / 2 / (resolution_m * shrink)
    margin = int(2 * radius) + 2
    blocked = np.pad(_any_in_blocks(~free, shrink), margin)
    hull = _hull_of(np.pad(_any_in_blocks(walls, shrink), margin))
    outside = (
        _outdoors(blocked, hull, radius)[margin:-margin, margin:-margin]
        .repeat(shrink, 1)
        .repeat(shrink, 0)
    )
    return outside[: free.shape[0], : free.shape[1]] & free


def _outdoors(blocked: np.ndarray, hull: np.ndarray, radius_px: float) -> np.ndarray:
    swept = _swept(distance_to(blocked) > radius_px, radius_px) & ~blocked
    unswept = ~blocked & ~swept
    nooks = _smaller_than(radius_px**2, unswept)
    bays = _open_bays(swept & hull, hull, blocked, unswept & ~nooks)
    if bays is None:
        return np.zeros_like(blocked)
    outside = swept & ~hull | bays
    # The disc cannot reach into corners; they are as outdoors as what they open onto.
    count, labels = cv2.connectedComponents(nooks.view(np.uint8), connectivity=4)
    touching = np.zeros(count, bool)
    touching[labels[nooks & (cv2.dilate(outside.view(np.uint8), _CROSS) > 0)]] = True
    return outside | touching[labels]


def _hull_of(walls: np.ndarray) -> np.ndarray:
    corners = cv2.convexHull(cv2.findNonZero(walls.view(np.uint8)))
    return cv2.fillConvexPoly(np.zeros(walls.shape, np.uint8), corners, 1).view(bool)


def _swept(roomy: np.ndarray, radius_px: float) -> np.ndarray:
    """By a disc that starts in the corner, and whose centre keeps to `roomy`."""
    reached = cv2.floodFill(roomy.astype(np.uint8), None, (0, 0), 2, flags=8)[1] == 2
    return distance_to(reached) <= radius_px


def _smaller_than(area_px: float, mask: np.ndarray) -> np.ndarray:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=4)
    return mask & (stats[:, cv2.CC_STAT_AREA] < area_px)[labels]


def _open_bays(
    entered: np.ndarray, hull: np.ndarray, blocked: np.ndarray, rooms: np.ndarray
) -> np.ndarray | None:
    """The shallow bays and courtyards, or None for pillars or shelves with no wall around them."""
    rim = hull & (distance_to(~hull) < _RIM_PX + 0.5)
    clearance = distance_to(blocked)[entered]
    count, bays = cv2.connectedComponents(entered.view(np.uint8), connectivity=4)
    area = np.bincount(bays[entered], minlength=count)
    mouth = np.bincount(bays[rim], minlength=count) / _RIM_PX
    if (mouth[1:] > 0.45 * rim.sum() / _RIM_PX).any():
        return None
    width = np.zeros(count)
    np.maximum.at(width, bays[entered], 2 * clearance)
    has_few_doors = _doorways(bays, count, rooms) <= _MOST_DOORS
    courtyard = (width < 1.2 * mouth) & has_few_doors & (area < 0.4 * hull.sum())
    return entered & ((area < 0.3 * mouth**2) | courtyard)[bays]


def _doorways(bays: np.ndarray, count: int, rooms: np.ndarray) -> np.ndarray:
    """(count,): in how many places each bay touches a room."""
    touching = (bays > 0) & (cv2.dilate(rooms.view(np.uint8), np.ones((3, 3))) > 0)
    places = cv2.connectedComponents(touching.view(np.uint8))[1][touching]
    return np.bincount(bays[touching][np.unique(places, return_index=True)[1]], minlength=count)


def _any_in_blocks(mask: np.ndarray, side: int) -> np.ndarray:
    padded = np.pad(mask, [(0, -length % side) for length in mask.shape])
    strips = padded.reshape(-1, side, padded.shape[1]).max(axis=1)
    return np.asarray([strips[:, column::side] for column in range(side)]).max(axis=0)
