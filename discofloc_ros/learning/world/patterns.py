"""Procedural surfaces: each is (SIDE, SIDE) or (SIDE, SIDE, 3) from 0 to 1, and tiles."""

from __future__ import annotations

import cv2
import numpy as np

from discofloc_ros.learning.world.textures import SIDE

_ROW, _COLUMN = np.mgrid[:SIDE, :SIDE]


def noise(rng: np.random.Generator, falloff: float, stretch: float = 1.0) -> np.ndarray:
    """Of unit variance; a larger falloff makes it smoother, and a stretch draws it out upwards."""
    frequency = np.hypot(np.fft.fftfreq(SIDE)[:, None] * stretch, np.fft.rfftfreq(SIDE)) + 0.002
    real, imaginary = rng.standard_normal((2, *frequency.shape))
    field = np.fft.irfft2((real + 1j * imaginary) / frequency**falloff)
    return (field - field.mean()) / field.std()


def plaster(rng: np.random.Generator) -> np.ndarray:
    """Stains, and a relief that is lit from above."""
    relief = cv2.GaussianBlur(noise(rng, 0).clip(rng.uniform(-1, 1.5)), (0, 0), rng.uniform(0.6, 2))
    slope = relief - np.roll(relief, 1, axis=0)
    stains = rng.uniform(0.002, 0.015) * noise(rng, rng.uniform(0.9, 1.8))
    return 0.93 + stains + rng.uniform(0, 0.15) ** 2 * slope / slope.std()


def carpet(rng: np.random.Generator) -> np.ndarray:
    return 0.75 + rng.uniform(0.02, 0.12) * noise(rng, rng.uniform(0, 0.9))


def wood(rng: np.random.Generator) -> np.ndarray:
    tone = rng.uniform(0.45, 0.95) * np.array([1, 0.9, 0.72]) ** rng.uniform(0.8, 3)
    rings = np.sin(rng.uniform(6, 25) * noise(rng, 2.6, 6))
    knots = np.zeros((SIDE, SIDE))
    for centre in rng.integers(SIDE, size=(rng.choice([0, 25]), 2)).tolist():
        cv2.ellipse(knots, centre, rng.integers((2, 3), (5, 9)).tolist(), 0, 0, 360, [1], -1)
    grain = rng.uniform(0.02, 0.08) * noise(rng, 1.1, 14) + rng.uniform(0, 0.05) * rings
    darker = 0.4 * cv2.GaussianBlur(knots, (0, 0), 1.5) - grain
    return tone * (1 - darker[..., None] * (0.8, 1, 1.3))


def _blocks(rng: np.random.Generator, across: int, along: int, stagger: bool) -> np.ndarray:
    """Shades of blocks with darker joints."""
    strip = _COLUMN * across // SIDE
    row = (_ROW + stagger * rng.integers(SIDE, size=across)[strip]) % SIDE
    shade = 1 + rng.uniform(0.01, 0.08) * rng.normal(size=(across, along))
    joint = (_COLUMN * across % SIDE < 1.5 * across) | (row * along % SIDE < 1.5 * along)
    return shade[strip, row * along // SIDE] * np.where(joint, rng.uniform(0.45, 0.9), 1)


def planks(rng: np.random.Generator) -> np.ndarray:
    boards = _blocks(rng, int(rng.integers(6, 18)), int(rng.integers(1, 4)), True)
    return wood(rng) * boards[..., None]


def tiles(rng: np.random.Generator) -> np.ndarray:
    count = int(rng.integers(3, 8))
    return plaster(rng) * _blocks(rng, count, count, False)


def bricks(rng: np.random.Generator) -> np.ndarray:
    count = int(rng.choice([3, 6]))
    return 1.15 * carpet(rng) * _blocks(rng, 3 * count, count, True).T


def slats(rng: np.random.Generator) -> np.ndarray:
    phase = _ROW * rng.integers(14, 44) / SIDE % 1
    return 0.93 * (1 - rng.uniform(0.2, 0.6) * phase**3)


def folds(rng: np.random.Generator) -> np.ndarray:
    """Of a curtain, or the ribs of a radiator."""
    phase = _COLUMN * rng.integers(8, 22) / SIDE + rng.choice([0, 0.25]) * noise(rng, 2, 20)
    return 0.95 - rng.uniform(0.2, 0.5) * np.sin(np.pi * phase) ** 4


def concrete(rng: np.random.Generator) -> np.ndarray:
    """Or stone, or worn lino: mottled at every scale, and perhaps veined."""
    mottle = rng.uniform(0.02, 0.1) * noise(rng, rng.uniform(0.9, 1.6), rng.choice([1, 1, 5]))
    veins = np.exp(-((noise(rng, 1.8) / 0.05) ** 2)) * rng.choice([0, 0, 0.25])
    slabs = int(rng.integers(1, 4))
    return (0.78 + mottle - veins) * _blocks(rng, slabs, slabs, False)


def wallpaper(rng: np.random.Generator) -> np.ndarray:
    """Stripes, checks or dots in two near colours."""
    across, down = (
        np.sin(2 * np.pi * axis * rng.integers(2, 24) / SIDE) for axis in (_COLUMN, _ROW)
    )
    motif = [across, across * down, across + down, np.maximum(across, down)][rng.integers(4)]
    ground = rng.uniform(0.6, 0.95) * rng.uniform(0.85, 1, 3)
    ink = ground * rng.uniform(0.5, 0.95) * rng.uniform(0.85, 1, 3)
    return np.where((motif > rng.uniform(-0.3, 0.8))[..., None], ink, ground)


def shapes(rng: np.random.Generator) -> np.ndarray:
    """Overlapping discs and rectangles of all sizes, whose statistics are a photograph's."""
    image = np.full((SIDE, SIDE, 3), rng.random(3))
    palette = rng.random((6, 1)) * rng.uniform(rng.random(), 1, (6, 3))
    for size in np.sort(4 / rng.uniform(0.02, 1, rng.integers(20, 600)))[::-1]:
        at, colour = (
            rng.integers(SIDE, size=2),
            (rng.choice(palette) + rng.normal(0, 0.06)).tolist(),
        )
        if rng.random() < 0.5:
            cv2.circle(image, at.tolist(), int(size), colour, -1)
        else:
            far = (at + size * rng.uniform(-3, 3, 2)).astype(int)
            cv2.rectangle(image, at.tolist(), far.tolist(), colour, -1)
    return image


def ornament(rng: np.random.Generator) -> np.ndarray:
    """A bold, mirrored pattern in three colours."""
    repeats = int(rng.choice([2, 4]))
    quarter = noise(rng, 1.9)[:: 2 * repeats, :: 2 * repeats]
    field = np.pad(quarter, (0, SIDE - len(quarter)), "symmetric")
    return rng.uniform(0.15, 1, (3, 3))[np.digitize(field, (-0.4, 0.5))]
