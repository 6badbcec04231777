"""Boolean masks (rows, columns) at WALLS_M, and their connected pieces."""

from __future__ import annotations

from functools import cached_property

import cv2
import numpy as np

from discofloc_ros.core.geometry.distances import distance_to
from discofloc_ros.learning.wall_finder import WALLS_M

CELL_M2 = WALLS_M**2
# Up to here, that is quicker than a distance transform.
_FARTHEST_DILATION_PX = 12


def metres_to(mask: np.ndarray) -> np.ndarray:
    return distance_to(mask) * np.float32(WALLS_M)


def within(reach_m: float, mask: np.ndarray) -> np.ndarray:
    reach_px = int(reach_m / WALLS_M + 1e-3)
    if reach_px > _FARTHEST_DILATION_PX:
        return metres_to(mask) <= reach_m + 1e-4
    steps = np.arange(-reach_px, reach_px + 1)
    disc = np.hypot(steps[:, None], steps) * WALLS_M <= reach_m + 1e-4
    return cv2.dilate(mask.view(np.uint8), disc.view(np.uint8)).view(bool)


def wider_than(width_m: float, mask: np.ndarray) -> np.ndarray:
    """The part of `mask` that a disc of this diameter can cover."""
    return within(width_m / 2, ~within(width_m / 2, ~mask)) & mask


def hull_of(mask: np.ndarray) -> np.ndarray:
    corners = cv2.findNonZero(mask.view(np.uint8))
    return polygon(mask.shape, cv2.convexHull(corners)[:, 0]) if mask.any() else mask


def polygon(shape: tuple[int, ...], corners_px: np.ndarray) -> np.ndarray:
    """`corners_px` (n, 2) are columns and rows."""
    mask = np.zeros(shape, np.uint8)
    return cv2.fillPoly(mask, [np.round(corners_px).astype(np.int32)], 1).view(bool)


def band(shape: tuple[int, ...], ends_px: np.ndarray, left_m: float, right_m: float) -> np.ndarray:
    """Along the line between `ends_px` (2, 2), and so far to either side of it."""
    along = ends_px[1] - ends_px[0]
    across = np.array([along[1], -along[0]]) / max(np.hypot(*along), 1e-9) / WALLS_M
    return polygon(shape, np.r_[ends_px + left_m * across, ends_px[::-1] - right_m * across])


class Pieces:
    """Each array has an entry for each piece, after one for the background, which is 0 or False.

    Pieces that touch at a corner are one, unless they are `floor`, which walls must part.
    """

    def __init__(self, mask: np.ndarray, floor: bool = False) -> None:
        self.count, self.labels, stats, _ = cv2.connectedComponentsWithStats(
            mask.view(np.uint8), connectivity=4 if floor else 8
        )
        stats[0] = 0
        self.boxes_px, self.area_m2 = stats[:, :4], stats[:, 4] * CELL_M2
        self.extent_m = np.hypot(*self.boxes_px[:, 2:].T) * WALLS_M

    def shared_m2(self, mask: np.ndarray) -> np.ndarray:
        labels = self.labels[mask]
        return np.bincount(labels[labels > 0], minlength=self.count) * CELL_M2

    def meeting(self, mask: np.ndarray) -> np.ndarray:
        return self.shared_m2(mask) > 0

    def where(self, chosen: np.ndarray) -> np.ndarray:
        return (chosen & (self.area_m2 > 0))[self.labels]

    def at(self, cell: tuple[int, int]) -> np.ndarray:
        return self.where(np.arange(self.count) == self.labels[cell])

    def window(self, number: int, margin_px: int = 0) -> tuple[slice, slice]:
        left, top, width, height = self.boxes_px[number]
        rows = slice(max(top - margin_px, 0), top + height + margin_px)
        return rows, slice(max(left - margin_px, 0), left + width + margin_px)

    def cells_px(self, number: int) -> np.ndarray:
        """(n, 2) columns and rows."""
        offsets = np.argwhere(self.labels[self.window(number)] == number)[:, ::-1]
        return (offsets + self.boxes_px[number, :2]).astype(np.int32)

    def heart_px(self, number: int) -> np.ndarray:
        """The column and row of a cell that lies deep in the piece, and near its middle."""
        cells = self.cells_px(number)
        depth = distance_to(
            np.pad(self.labels[self.window(number)] != number, 1, constant_values=1)
        )
        depth = depth[tuple((cells - self.boxes_px[number, :2] + 1).T[::-1])]
        return cells[np.argmax(depth - 0.01 * np.hypot(*(cells - cells.mean(axis=0)).T))]

    @cached_property
    def sides_m(self) -> np.ndarray:
        """(count, 2): the shorter and the longer side of the least rectangle round each."""
        sides = [sorted(cv2.minAreaRect(self.cells_px(n))[1]) for n in range(1, self.count)]
        return (np.array([(-1, -1), *sides]) + 1) * WALLS_M

    def neighbours(self, number: int, others: Pieces, reach_px: int) -> set[int]:
        """Those of `others` that lie within reach of one piece."""
        window, side = self.window(number, reach_px), 2 * reach_px + 1
        near = cv2.dilate((self.labels[window] == number).view(np.uint8), np.ones((side, side)))
        return set(np.unique(others.labels[window][near > 0]).tolist()) - {0}
