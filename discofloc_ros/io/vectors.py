"""Lines and areas in metres, and how they become pixels."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from discofloc_ros.core.geometry.pose import Pose

_SUBPIXEL_BITS = 4
_FARTHEST_PX = 2**26


class Mark(NamedTuple):
    """`lines` (n, 2) are stroked; or, where `width_m` is 0, filled by the even-odd rule."""

    role: str
    lines: list[np.ndarray]
    width_m: float
    grey: int


class Window(NamedTuple):
    """The part of a drawing that a picture of `size` pixels shows, about `middle`."""

    middle: Pose
    size: tuple[int, int]
    resolution_m: float

    def pixels(self, xy: np.ndarray) -> np.ndarray:
        """Points (..., 2) as columns and rows."""
        offsets = self.middle.inverse().apply(xy) / self.resolution_m
        return offsets * (1, -1) + (np.array(self.size) - 1) / 2

    def finer(self, factor: float) -> Window:
        width, height = (round(side * factor) for side in self.size)
        return Window(self.middle, (width, height), self.resolution_m * self.size[0] / width)


def draw(paper: np.ndarray, mark: Mark, window: Window) -> None:
    if not mark.lines:
        return
    pixels = window.pixels(np.concatenate(mark.lines))
    if (pixels.max(axis=0) < 0).any() or (pixels.min(axis=0) > window.size).any():
        return
    points = (pixels.clip(-_FARTHEST_PX, _FARTHEST_PX) * 2**_SUBPIXEL_BITS).round().astype(np.int32)
    ends = np.cumsum([len(line) for line in mark.lines]).tolist()
    lines = [points[end - len(line) : end] for end, line in zip(ends, mark.lines, strict=True)]
    if mark.width_m:
        # OpenCV's thick lines come out a pixel wider than asked.
        thickness = max(1, round(mark.width_m / window.resolution_m - 0.7))
        cv2.polylines(paper, lines, False, mark.grey, thickness, cv2.LINE_8, _SUBPIXEL_BITS)
    else:
        cv2.fillPoly(paper, lines, mark.grey, cv2.LINE_8, _SUBPIXEL_BITS)
