"""The stack that holds every texture of the world."""

from __future__ import annotations

import zlib
from collections import defaultdict

import cv2
import numpy as np

# A wall at arm's length must be as sharp as in a photograph, or blur would give its distance away.
SIDE = 512


class Textures:
    """RGB layers (SIDE, SIDE, 3), found by kind. Layer 0 is plain white."""

    def __init__(self) -> None:
        self.layers = [np.full((SIDE, SIDE, 3), 255, np.uint8)]
        self.by_kind: dict[str, list[int]] = defaultdict(list, plain=[0])
        self._by_content: dict[int, int] = {}

    def add(self, kind: str, image: np.ndarray) -> int:
        """The image's layer, which is new unless the same image was added before."""
        layer = self._by_content.setdefault(zlib.crc32(image.tobytes()), len(self.layers))
        if layer == len(self.layers):
            self.append(kind, resized(image, SIDE, SIDE))
        return layer

    def append(self, kind: str, layer: np.ndarray) -> None:
        self.by_kind[kind].append(len(self.layers))
        self.layers.append(layer)

    def pick(self, rng: np.random.Generator, *kinds: str) -> int:
        return int(rng.choice(self.by_kind[str(rng.choice(kinds))]))


def resized(image: np.ndarray, width: int, height: int) -> np.ndarray:
    how = cv2.INTER_AREA if image.shape[0] > height else cv2.INTER_CUBIC
    return cv2.resize(image, (width, height), interpolation=how)
