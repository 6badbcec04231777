"""A picture of what became of a drawing, with axes in the drawing's own coordinates."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from discofloc_ros.io import visuals
from discofloc_ros.learning.wall_finder import WALLS_M
from discofloc_ros.tools.drawings.checks import Doubt
from discofloc_ros.tools.drawings.conversion import Conversion
from discofloc_ros.tools.drawings.sheet import Sheet, contrasted_ink

_SHORTEST_PX, _LONGEST_PX, _TINT_PX = 900, 4000, 41
_FLOOR, _DOOR, _WELL, _DOUBT = (205, 240, 210), (90, 160, 255), (255, 205, 120), (190, 0, 200)
_FONT, _TICKS, _MOST_RINGS = cv2.FONT_HERSHEY_SIMPLEX, 20, 30
_LEGEND = {
    "wall": visuals.BLACK,
    "dropped": visuals.RED,
    "floor": visuals.GREEN,
    "door": visuals.BLUE,
    "keep out": visuals.ORANGE,
    "doubt": _DOUBT,
}


def preview(made: Conversion, doubts: Sequence[Doubt]) -> np.ndarray:
    """RGB bytes. A doubt's places are ringed, and carry its number."""
    shape = np.array(made.sheet.everything.shape)
    zoom = np.clip(shape.max(), _SHORTEST_PX, _LONGEST_PX) / shape.max()
    size = (shape[::-1] * zoom).round().clip(1).astype(int).tolist()
    canvas = np.full((*size[::-1], 3), 255, np.float32)
    for layer, colour in (
        (made.floor * np.uint8(255), _FLOOR),
        (made.wells * np.uint8(255), _WELL),
        (_without_tints(contrasted_ink(made.sheet.everything)), visuals.RED),
        (made.doors * np.uint8(200), _DOOR),
        (made.walls * np.uint8(255), visuals.BLACK),
    ):
        share = cv2.resize(layer, size, interpolation=cv2.INTER_AREA)[..., None] / np.float32(255)
        canvas += share * (np.array(colour, np.float32) - canvas)
    image, per_cell = canvas.astype(np.uint8), np.divide(size, made.walls.shape[::-1])
    lettering = max(0.45, max(size) / 2600)
    for number, doubt in enumerate(doubts, 1):
        for place_px in doubt.places_px[:_MOST_RINGS]:
            at, radius = (place_px + 0.5) * per_cell, round(28 * lettering)
            cv2.circle(image, at.astype(int).tolist(), radius, _DOUBT, 2, cv2.LINE_AA)
            _write(image, str(number), at, lettering, _DOUBT)
    image = _with_axes(image, made.sheet, per_cell, lettering)
    return visuals.with_legend(image, per_cell[0] / WALLS_M, _LEGEND)


def _without_tints(ink: np.ndarray) -> np.ndarray:
    """A coloured room would hide whether it is floor."""
    return cv2.morphologyEx(ink, cv2.MORPH_TOPHAT, np.ones((_TINT_PX, _TINT_PX), np.uint8))


def _with_axes(
    image: np.ndarray, sheet: Sheet, per_cell: np.ndarray, lettering: float
) -> np.ndarray:
    """A faint grid, with its numbers below and to the right, so that no pixel moves."""
    low, high = np.reshape(sheet.box, (2, 2))
    digits = max(len(f"{value:.0f}") for value in sheet.box) + 2
    rough = (high - low).max() / min(_TICKS, max(image.shape) / (22 * lettering * digits))
    steps = 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10])
    step = steps[steps >= rough][0]
    rows, columns = image.shape[:2]
    below, beside = round(44 * lettering), round(20 * lettering * digits)
    image = np.pad(image, [(0, below), (0, beside), (0, 0)], constant_values=255)
    for axis in (0, 1):
        for value in np.arange(np.ceil(low[axis] / step), high[axis] / step) * step:
            at = int((sheet.cells_px(np.full(2, value))[axis] + 0.5) * per_cell[axis])
            line = image[at, : columns + 4] if axis else image[: rows + 4, at]
            line[:] = line * 0.8
            label = (columns + beside / 2, at) if axis else (at, rows + below / 2)
            _write(image, f"{value + 0:.10g}", np.array(label), lettering, visuals.GREY)
    return image


def _write(
    image: np.ndarray, text: str, middle_px: np.ndarray, lettering: float, colour: visuals.Colour
) -> None:
    weight = max(1, round(1.5 * lettering))
    width, height = cv2.getTextSize(text, _FONT, lettering, weight)[0]
    corner = max(0, int(middle_px[0] - width / 2)), max(height, int(middle_px[1] + height / 2))
    cv2.putText(image, text, corner, _FONT, lettering, colour, weight, cv2.LINE_AA)
