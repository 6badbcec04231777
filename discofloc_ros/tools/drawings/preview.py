"""A picture of what became of a drawing."""

from __future__ import annotations

import cv2
import numpy as np

from discofloc_ros.core.geometry.floor_plan import FREE, OCCUPIED
from discofloc_ros.io import visuals
from discofloc_ros.learning.wall_finder import WALLS_M, ink_of
from discofloc_ros.tools.drawings.sheet import Sheet

_SHORTEST_PX, _LONGEST_PX = 900, 4000
_WALL, _FLOOR, _DROPPED = (0, 0, 0), (205, 240, 210), visuals.RED


def preview(sheet: Sheet, occupancy: np.ndarray) -> np.ndarray:
    """RGB bytes, with a scale bar."""
    shape = np.array(sheet.everything.shape)
    zoom = np.clip(shape.max(), _SHORTEST_PX, _LONGEST_PX) / shape.max()
    size = (shape[::-1] * zoom).round().clip(1).astype(int).tolist()

    def share(layer: np.ndarray) -> np.ndarray:
        return cv2.resize(layer, size, interpolation=cv2.INTER_AREA)[..., None] / np.float32(255)

    floor, walls = ((occupancy == kind) * np.uint8(255) for kind in (FREE, OCCUPIED))
    image = np.full((*size[::-1], 3), 255, np.float32)
    layers = (floor, _FLOOR), (ink_of(sheet.everything), _DROPPED), (walls, _WALL)
    for layer, colour in layers:
        image += share(layer) * (np.array(colour, np.float32) - image)
    legend = {"kept as wall": _WALL, "dropped": _DROPPED, "floor": visuals.GREEN}
    px_per_m = size[0] / occupancy.shape[1] / WALLS_M
    return visuals.with_legend(image.astype(np.uint8), px_per_m, legend)
