"""Procedural textures, and the stack that holds every texture of the world."""

from __future__ import annotations

import string
from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np

SIDE = 256


class Textures:
    """RGB layers (SIDE, SIDE, 3), found by kind. Layer 0 is plain white."""

    def __init__(self) -> None:
        self.layers = [np.full((SIDE, SIDE, 3), 255, np.uint8)]
        self._by_kind: dict[str, list[int]] = defaultdict(list, plain=[0])

    def add(self, kind: str, image: np.ndarray) -> int:
        self.layers.append(cv2.resize(image, (SIDE, SIDE), interpolation=cv2.INTER_AREA))
        self._by_kind[kind].append(len(self.layers) - 1)
        return len(self.layers) - 1

    def pick(self, rng: np.random.Generator, *kinds: str) -> int:
        return int(rng.choice(self._by_kind[str(rng.choice(kinds))]))

    def add_procedural(self, rng: np.random.Generator) -> None:
        if not self._by_kind["picture"]:
            for _ in range(24):
                self.add("picture", _to_bytes(_outdoors(rng)))
        pictures = [self.layers[layer] for layer in self._by_kind["picture"]]
        painters = {
            "plaster": _plaster,
            "wood": _wood,
            "planks": _planks,
            "tiles": _tiles,
            "carpet": _carpet,
            "outdoors": _outdoors,
            "slats": _slats,
            "whiteboard": _whiteboard,
            "spines": _spines,
        }
        for kind, paint in painters.items():
            for _ in range(24):
                self.add(kind, _to_bytes(paint(rng)))
        for _ in range(120):
            self.add("poster", _poster(rng, pictures))


def _to_bytes(image: np.ndarray) -> np.ndarray:
    colour = np.broadcast_to(image.reshape(SIDE, SIDE, -1), (SIDE, SIDE, 3))
    return np.ascontiguousarray((colour.clip(0, 1) * 255).astype(np.uint8))


def _noise(rng: np.random.Generator, falloff: float, stretch: float = 1.0) -> np.ndarray:
    """Seamless noise (SIDE, SIDE) of unit spread; a larger falloff makes it smoother."""
    frequency = np.hypot(np.fft.fftfreq(SIDE)[:, None] * stretch, np.fft.rfftfreq(SIDE)) + 0.004
    noise = np.fft.irfft2(np.fft.rfft2(rng.normal(size=(SIDE, SIDE))) / frequency**falloff)
    return (noise - noise.mean()) / noise.std()


def _plaster(rng: np.random.Generator) -> np.ndarray:
    return 0.93 + rng.uniform(0.003, 0.03) * _noise(rng, rng.uniform(0.3, 1.6))


def _carpet(rng: np.random.Generator) -> np.ndarray:
    return 0.75 + rng.uniform(0.02, 0.12) * _noise(rng, rng.uniform(0, 0.9))


def _wood(rng: np.random.Generator) -> np.ndarray:
    tone = rng.uniform(0.4, 0.9) * np.array([1, rng.uniform(0.68, 0.85), rng.uniform(0.4, 0.6)])
    return tone * (1 + rng.uniform(0.04, 0.12) * _noise(rng, 1.2, 14))[..., None]


def _blocks(rng: np.random.Generator, across: int, along: int, stagger: bool) -> np.ndarray:
    """Shades (SIDE, SIDE) of blocks with darker joints."""
    row, column = np.mgrid[:SIDE, :SIDE]
    strip = column * across // SIDE
    row = (row + stagger * rng.integers(SIDE, size=across)[strip]) % SIDE
    shade = 1 + rng.uniform(0.01, 0.09) * rng.normal(size=(across, along))
    joint = (column * across % SIDE < across) | (row * along % SIDE < along)
    return shade[strip, row * along // SIDE] * np.where(joint, rng.uniform(0.45, 0.9), 1)


def _planks(rng: np.random.Generator) -> np.ndarray:
    return (
        _wood(rng)
        * _blocks(rng, int(rng.integers(6, 18)), int(rng.integers(1, 4)), True)[..., None]
    )


def _tiles(rng: np.random.Generator) -> np.ndarray:
    count = int(rng.integers(2, 8))
    if rng.random() < 0.3:  # Bricks.
        return _plaster(rng) * _blocks(rng, 3 * count, count, True).T
    return _plaster(rng) * _blocks(rng, count, count, False)


def _outdoors(rng: np.random.Generator) -> np.ndarray:
    height = np.linspace(1, -1, SIDE)[:, None]
    foliage = _noise(rng, rng.uniform(1.1, 1.6)) > 3 * height + rng.uniform(-0.5, 1.5)
    green = rng.uniform(0.1, 0.5) * np.array([0.8, 1, 0.7]) + 0.08 * _noise(rng, 0.8)[..., None]
    return np.where(foliage[..., None], green, (rng.uniform(0.8, 1), 0.95, 1))


def _slats(rng: np.random.Generator) -> np.ndarray:
    phase = np.arange(SIDE) * rng.integers(10, 32) / SIDE % 1
    return _plaster(rng) * (1 - rng.uniform(0.2, 0.6) * phase[:, None] ** 3)


def _spines(rng: np.random.Generator) -> np.ndarray:
    """About a metre of books or binders."""
    image, left = np.full((SIDE, SIDE, 3), 0.05), 0
    while left < SIDE:
        width, colour = int(rng.integers(5, 22)), rng.random() * rng.uniform(0.4, 1, 3)
        for _ in range(rng.integers(1, 5)):
            top = rng.integers(0, 70)
            image[top:, left : left + width - 1] = colour
            if rng.random() < 0.6:
                image[top + 30 : top + 120, left + 2 : left + width - 3] = rng.uniform(0.5, 1)
            left += width
    return image


def _whiteboard(rng: np.random.Generator) -> np.ndarray:
    image = np.full((SIDE, SIDE, 3), 0.93)
    for _ in range(rng.integers(5, 70)):
        stroke = rng.uniform(15, SIDE - 40, 2) + rng.normal((0.9, 0), 2.5, (25, 2)).cumsum(0)
        cv2.polylines(image, [stroke.astype(np.int32)], False, rng.uniform(0, 0.5, 3).tolist())
    return image


def _poster(rng: np.random.Generator, pictures: Sequence[np.ndarray]) -> np.ndarray:
    side = 2 * SIDE
    paper = rng.uniform(225, 255, 3) if rng.random() < 0.75 else rng.uniform(40, 255, 3)
    image = np.full((side, side, 3), paper, np.uint8)
    letters = list(string.ascii_lowercase + "     AET")
    size, columns, row = rng.uniform(0.35, 1.1), rng.integers(1, 3), 25
    while row < side - 50:
        scale = size * (1.8 if row == 25 or rng.random() < 0.1 else 1)
        row += int(32 * scale)
        for left in np.arange(columns) * side // columns + 25:
            count = int((side / columns - 50) / 17 / scale * rng.uniform(0.6, 1))
            text = "".join(rng.choice(letters, count))
            ink = rng.uniform(0, 70, 3).tolist()
            cv2.putText(image, text, (int(left), row), 0, scale, ink, 1 + int(scale), cv2.LINE_AA)
    for _ in range(rng.integers(0, 7)):
        width, height = map(int, rng.integers(60, 240, 2))
        left, top = rng.integers(15, side - width - 15), rng.integers(70, side - height - 15)
        figure = pictures[int(rng.integers(len(pictures)))]
        image[top : top + height, left : left + width] = cv2.resize(figure, (width, height))
    return image
