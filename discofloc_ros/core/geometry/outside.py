"""Tells the blank paper around a drawn building from its floor."""

from __future__ import annotations

import cv2
import numpy as np

from discofloc_ros.core.geometry.distances import distance_to

_WIDEST_DOOR_M = 2.4
_RIM_PX = 3
_MOST_DOORS = 2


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
    hull = np.zeros(blocked.shape, np.uint8)
    corners = cv2.convexHull(
        cv2.findNonZero(np.pad(_any_in_blocks(walls, shrink), margin).astype(np.uint8))
    )
    cv2.fillConvexPoly(hull, corners, 1)
    rim = (hull > 0) & (distance_to(hull == 0) < _RIM_PX + 0.5)

    clearance = distance_to(blocked)
    labels = cv2.connectedComponents((clearance > radius).astype(np.uint8))[1]
    swept = (distance_to(labels == labels[0, 0]) <= radius) & ~blocked
    count, bays = cv2.connectedComponents((swept & (hull > 0)).astype(np.uint8), connectivity=4)
    area = np.bincount(bays.ravel(), minlength=count)
    mouth = np.bincount(bays[rim], minlength=count) / _RIM_PX
    open_all_round = mouth > 0.45 * rim.sum() / _RIM_PX
    if open_all_round[1:].any():  # Pillars or shelves without a wall around them.
        return np.zeros_like(free)
    nooks = cv2.connectedComponents((~blocked & ~swept).astype(np.uint8), connectivity=4)[1]
    small = np.bincount(nooks.ravel()) < radius**2
    shallow, inside = area < 0.3 * mouth**2, bays > 0
    width = np.zeros(count)
    np.maximum.at(width, bays[inside], 2 * clearance[inside])
    doorways = _doorways(bays, count, ~small[nooks] & (nooks > 0))
    courtyard = (width < 1.2 * mouth) & (doorways <= _MOST_DOORS) & (area < 0.4 * hull.sum())
    outside = swept & ((hull == 0) | (shallow | courtyard)[bays])
    # The disc cannot reach into corners; they are as outdoors as what they open onto.
    touching = np.zeros_like(small)
    touching[nooks[distance_to(outside) < 1.2]] = True
    outside |= (small & touching)[nooks]

    outside = outside[margin:-margin, margin:-margin].repeat(shrink, 1).repeat(shrink, 0)
    return outside[: free.shape[0], : free.shape[1]] & free


def _doorways(bays: np.ndarray, count: int, rooms: np.ndarray) -> np.ndarray:
    """(count,): in how many places each bay touches a room."""
    touching = (bays > 0) & (cv2.dilate(rooms.view(np.uint8), np.ones((3, 3))) > 0)
    places = cv2.connectedComponents(touching.view(np.uint8))[1][touching]
    return np.bincount(bays[touching][np.unique(places, return_index=True)[1]], minlength=count)


def _any_in_blocks(mask: np.ndarray, side: int) -> np.ndarray:
    padded = np.pad(mask, [(0, -length % side) for length in mask.shape])
    strips = padded.reshape(-1, side, padded.shape[1]).max(axis=1)
    return np.asarray([strips[:, column::side] for column in range(side)]).max(axis=0)
