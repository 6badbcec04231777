"""Procedural pictures: print, books, and the view from a window. Each is RGB bytes."""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np

from discofloc_ros.learning.world import patterns
from discofloc_ros.learning.world.textures import SIDE, Textures, resized

_LETTERS = list("eeeetttaaooiinnsshrrdlcumwfgpb      ,AT")
_OF_EACH_PATTERN, _VIEWS, _POSTERS, _PAGES = 14, 24, 70, 30


def add_procedural(
    textures: Textures, photographs: Sequence[np.ndarray], rng: np.random.Generator
) -> None:
    """`photographs` become the posters' figures."""
    surfaces = "plaster", "carpet", "wood", "planks", "tiles", "bricks", "slats", "folds"
    for kind in (*surfaces, "concrete", "wallpaper", "shapes", "ornament"):
        for _ in range(_OF_EACH_PATTERN):
            textures.add(kind, _to_bytes(getattr(patterns, kind)(rng)))
    views = [_outdoors(rng) for _ in range(_VIEWS)]
    for view in views:
        textures.add("outdoors", view)
        textures.add("picture", _collage(rng, [*photographs, view]))
    for _ in range(_OF_EACH_PATTERN):
        textures.add("whiteboard", _whiteboard(rng))
        textures.add("spines", _spines(rng))
    figures = [*photographs, *views]
    for _ in range(_POSTERS):
        textures.add("poster", _print(rng, figures, int(rng.integers(16, 50)), 7))
    for _ in range(_PAGES):
        textures.add("page", _print(rng, figures, int(rng.integers(14, 50)), 2))


def _to_bytes(image: np.ndarray) -> np.ndarray:
    colour = np.broadcast_to(image.reshape(SIDE, SIDE, -1), (SIDE, SIDE, 3))
    return np.ascontiguousarray((colour.clip(0, 1) * 255).astype(np.uint8))


def _outdoors(rng: np.random.Generator) -> np.ndarray:
    """Sky, a house across the street, and trees before it."""
    image = np.full((SIDE, SIDE, 3), (rng.uniform(0.75, 1), 0.95, 1.0))
    if rng.random() < 0.5:
        roof, pitch = int(rng.integers(SIDE // 2)), rng.integers(30, 90, 2)
        row, column = np.mgrid[roof:SIDE, :SIDE]
        panes = (row % pitch[0] < pitch[0] / 2) & (column % pitch[1] < pitch[1] / 2)
        image[roof:] = np.where(
            panes[..., None], 0.25, rng.uniform(0.5, 0.9) * np.array([1, 0.9, 0.8])
        )
    height = np.linspace(1, -1, SIDE)[:, None]
    foliage = patterns.noise(rng, rng.uniform(1, 1.5)) > 2 * height + rng.uniform(-0.5, 2)
    green = rng.uniform(0.2, 0.6) * np.array([0.85, 1, 0.8])
    leaves = green + 0.1 * patterns.noise(rng, 0.9)[..., None]
    return _to_bytes(np.where(foliage[..., None], leaves, image))


def _collage(rng: np.random.Generator, figures: Sequence[np.ndarray]) -> np.ndarray:
    image = resized(figures[-1], SIDE, SIDE).copy()
    for side in (SIDE - 1, *rng.integers(100, 300, rng.integers(4))):
        _paste(image, figures[int(rng.integers(len(figures)))], (side, side), rng)
    return image


def _paste(
    image: np.ndarray, figure: np.ndarray, size: Sequence[int], rng: np.random.Generator
) -> None:
    width, height = map(int, size)
    top, left = rng.integers(image.shape[0] - height), rng.integers(image.shape[1] - width)
    image[top : top + height, left : left + width] = resized(figure, width, height)


def _write(
    image: np.ndarray,
    at: Sequence[float],
    width_px: float,
    line_px: float,
    ink: Sequence[float],
    rng: np.random.Generator,
) -> None:
    text = "".join(rng.choice(_LETTERS, max(1, int(width_px / line_px * 2.3))))
    where, scale = (int(at[0]), int(at[1])), line_px / 36
    cv2.putText(
        image,
        text,
        where,
        cv2.FONT_HERSHEY_SIMPLEX,
        scale,
        ink,
        math.ceil(scale * 1.3),
        cv2.LINE_AA,
    )


def _print(
    rng: np.random.Generator, figures: Sequence[np.ndarray], lines: int, most_figures: int
) -> np.ndarray:
    """A sheet in portrait: a title, and columns of paragraphs under headings, with figures."""
    width, height, margin = 720, 1020, 45
    paper = rng.uniform(238, 255, 3) if rng.random() < 0.8 else rng.uniform(40, 255, 3)
    image = np.full((height, width, 3), paper, np.uint8)
    ink, band = [rng.uniform(0, 70)] * 3, rng.uniform(90, 240, 3).tolist()
    line_px, columns = height / lines, int(rng.integers(1, 3 + (lines > 35)))
    _write(image, (margin, 85), width * 0.8, max(50, 1.5 * line_px), ink, rng)
    column_px, banded = (width - 2 * margin) / columns, rng.random() < 0.5
    for left in margin + column_px * np.arange(columns):
        row = 110.0
        while (row := row + line_px) < height - margin:
            draw, length = rng.random(), column_px * rng.uniform(0.7, 0.95)
            if draw < 0.12 and banded:
                image[int(row - 0.8 * line_px) : int(row + 6), int(left) : int(left + length)] = (
                    band
                )
            if draw < 0.85:
                _write(image, (left, row), length * (0.5 if draw < 0.2 else 1), line_px, ink, rng)
    for _ in range(rng.integers(most_figures)):
        size = rng.integers(110, 330, 2) * (1 if rng.random() < 0.9 else 2)
        _paste(image[110:-20, 20:-20], figures[int(rng.integers(len(figures)))], size.tolist(), rng)
    return image


def _spines(rng: np.random.Generator) -> np.ndarray:
    """About a metre of books or binders."""
    image, left = np.full((SIDE, SIDE, 3), 0.04), 0
    while left < SIDE:
        width, colour = int(rng.integers(8, 42)), rng.random() * rng.uniform(0.4, 1, 3)
        for _ in range(rng.integers(1, 5)):
            top = rng.integers(0, 140)
            image[top:, left : left + width - 2] = colour
            if rng.random() < 0.6:
                label = image[top + 60 : top + 240, left + 3 : left + width - 5]
                label[:] = rng.uniform(0.5, 1) - 0.4 * (rng.random((len(label), 1, 1)) < 0.2)
            left += width
    return _to_bytes(image)


def _whiteboard(rng: np.random.Generator) -> np.ndarray:
    image = np.full((SIDE, SIDE, 3), 238, np.uint8)
    for _ in range(rng.integers(5, 90)):
        ink, at = rng.uniform(0, 130, 3).tolist(), rng.uniform(20, SIDE - 80, 2)
        if rng.random() < 0.6:
            _write(image, at.tolist(), rng.uniform(20, 120), 14, ink, rng)
        else:
            stroke = at + rng.normal(0, 1.2, (14, 2)).cumsum(0).cumsum(0)
            cv2.polylines(image, [stroke.astype(np.int32)], False, ink, 1, cv2.LINE_AA)
    return image
