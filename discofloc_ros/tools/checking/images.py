"""How bright and how sharp the images are."""

from __future__ import annotations

from dataclasses import dataclass, field

import cv2
import numpy as np

from discofloc_ros.core.odometry.tracks import GreyImage

_REBLUR_PX, _STRONGEST_PERCENT = 2.0, 99.7


@dataclass
class Looks:
    """Of each image: its mean grey level, and the blur across and down in pixels of 320."""

    levels: list[float] = field(default_factory=list)
    blurs_px: list[tuple[float, float]] = field(default_factory=list)

    def note(self, image: GreyImage) -> None:
        inside, pixels = image.inside > 0, image.pixels.astype(np.float32)
        self.levels.append(float(pixels[inside].mean()))
        # Blurring an edge again flattens it the less, the more blurred it was.
        again = cv2.GaussianBlur(pixels, (0, 0), _REBLUR_PX)
        blurs = []
        for axis in (1, 0):
            before, after = (
                np.percentile(np.abs(np.gradient(layer, axis=axis))[inside], _STRONGEST_PERCENT)
                for layer in (pixels, again)
            )
            blurs.append(_REBLUR_PX / np.sqrt(max((before / (after + 1e-6)) ** 2 - 1, 0.01)))
        self.blurs_px.append((blurs[0], blurs[1]))
