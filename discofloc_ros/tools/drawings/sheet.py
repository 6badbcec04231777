"""A drawing of any format, brought to one scale."""

from __future__ import annotations

from typing import NamedTuple, Protocol

import numpy as np

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.learning.wall_finder import WALLS_M, ink_of

MAX_FILE_BYTES = 200_000_000
MAX_SHEET_M2, _SMALLEST_SIDE_M = 130_000, 1.5
_MOST_FINE_PIXELS = 150_000_000
_FULL_INK, _MOST_GAIN = 210, 5


class ScaleError(InputError):
    """What is wrong may be the scale, so the message goes on to suggest others."""


class Box(NamedTuple):
    """In a drawing's own coordinates; `low` is the smaller y, whichever way y runs."""

    left: float
    low: float
    right: float
    high: float

    def cut_to(self, crop: Box | None) -> Box:
        left, low, right, high = crop or self
        box = Box(
            max(left, self.left), max(low, self.low), min(right, self.right), min(high, self.high)
        )
        if crop and (box.left >= box.right or box.low >= box.high):
            raise InputError(f"--crop lies outside the drawing, which spans {self}")
        return box

    def size_px(self, unit_m: float) -> tuple[int, int]:
        """Even width and height at INK_M."""
        width_m, height_m = (self.right - self.left) * unit_m, (self.high - self.low) * unit_m
        fault = f"at this scale the drawing is {width_m:,.4g} m by {height_m:,.4g} m"
        if not max(width_m, _SMALLEST_SIDE_M) * max(height_m, _SMALLEST_SIDE_M) <= MAX_SHEET_M2:
            raise ScaleError(
                f"{fault}, more than {MAX_SHEET_M2:,} m²: check the scale, "
                f"or --crop a part of {self}"
            )
        if min(width_m, height_m) < _SMALLEST_SIDE_M:
            raise ScaleError(f"{fault}, too small for a building: check the scale")
        return 2 * round(width_m / WALLS_M), 2 * round(height_m / WALLS_M)

    def __str__(self) -> str:
        return ",".join(f"{value:.8g}" for value in self)


class Sheet(NamedTuple):
    """Grey bytes (rows, columns) at INK_M, top row first: the part that may be wall, and all.

    `corner_in_map` is the lower left corner, and `box` what the sheet shows of the drawing.
    """

    candidates: np.ndarray
    everything: np.ndarray
    corner_in_map: Pose
    box: Box
    y_runs_down: bool

    @classmethod
    def of_page(cls, grey: np.ndarray, box: Box, page: Box, unit_m: float) -> Sheet:
        """A page's y runs down, and the map's origin is its lower left corner."""
        rim = np.r_[grey[0], grey[-1], grey[:, 0], grey[:, -1]]
        # A blueprint, or a screenshot of a CAD program. Dark rooms alone leave the rim light.
        if np.median(grey[::4, ::4]) < 100 and (np.median(rim) < 100 or np.mean(grey < 100) > 0.75):
            grey = 255 - grey
        corner = Pose((box.left - page.left) * unit_m, (page.high - box.high) * unit_m)
        return cls(grey, grey, corner, box, y_runs_down=True)

    def cells_px(self, xy: np.ndarray) -> np.ndarray:
        """Points (..., 2) of the drawing as columns and rows at WALLS_M."""
        corner, per_cell = self._grid
        return (xy - corner) / per_cell - 0.5

    def written(self, cell_px: np.ndarray) -> str:
        """A column and row as the drawing's X,Y, to about a cell."""
        corner, per_cell = self._grid
        decimals = max(0, int(np.ceil(-np.log10(per_cell[0]))))
        return ",".join(f"{value:.{decimals}f}" for value in corner + (cell_px + 0.5) * per_cell)

    @property
    def _grid(self) -> tuple[np.ndarray, np.ndarray]:
        left, low, right, high = self.box
        top, bottom = (low, high) if self.y_runs_down else (high, low)
        cells = np.array(self.candidates.shape[::-1]) / 2
        return np.array([left, top]), np.array([right - left, bottom - top]) / cells


class Drawing(Protocol):
    @property
    def extent(self) -> Box: ...

    def rasterized(self, unit_m: float, crop: Box | None) -> Sheet:
        """`unit_m` is the metres of building in one unit of the drawing's coordinates."""
        ...


def contrasted_ink(grey: np.ndarray) -> np.ndarray:
    """Bytes (rows, columns) that are 0 for the paper. Hairlines and pale prints are darkened."""
    ink = ink_of(grey)
    inked = ink[::3, ::3][ink[::3, ::3] > 12]
    darkest = np.percentile(inked, 99) if inked.size else _FULL_INK
    gain = np.clip(_FULL_INK / darkest, 1, _MOST_GAIN)
    return (np.arange(256) * gain).clip(max=255).astype(np.uint8)[ink]


def oversampling(size_px: tuple[int, int]) -> int:
    """A line is at least a pixel wide, so drawing finer keeps thin lines thin."""
    return int(np.clip(np.sqrt(_MOST_FINE_PIXELS / (size_px[0] * size_px[1])), 1, 3))
