"""Prints marks as pixels, and spoils the print as a scanner does."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from discofloc_ros.io.vectors import Mark, Window, draw
from discofloc_ros.learning.generated_drawings.marks import Text, pick

_FONT_PX, _CAPITAL_PX = 48, 34


def printed(marks: Iterable[Mark | Text], window: Window, rng: np.random.Generator) -> np.ndarray:
    """Grey bytes (rows, columns). `rng` picks the typeface."""
    fine = window.finer(3)
    paper = np.full(fine.size[::-1], 255, np.uint8)
    bold_px, stretch = pick(rng, 0, 0, 0, 1, 2, 3), rng.uniform(0.65, 1.25)
    for mark in marks:
        if isinstance(mark, Text):
            _write(paper, mark, fine, bold_px, stretch)
        else:
            draw(paper, mark, fine)
    return cv2.resize(paper, window.size, interpolation=cv2.INTER_AREA)


def coverage(rings: list[np.ndarray], window: Window) -> np.ndarray:
    """(rows, columns): the share of each pixel that lies within the rings."""
    fine = window.finer(4)
    paper = np.zeros(fine.size[::-1], np.uint8)
    draw(paper, Mark("", rings, 0, 255), fine)
    return cv2.resize(paper, window.size, interpolation=cv2.INTER_AREA).astype(np.float32) / 255


def textured(grey: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With the grain of wood, stone or grass in its tinted areas, as a brochure has."""
    tinted = cv2.erode(((grey > 50) & (grey < 250)).view(np.uint8), np.ones((5, 5), np.uint8))
    grains = (rng.standard_normal(rng.integers(4, most, 2), np.float32) for most in (20, 140))
    noise = sum(cv2.resize(grain, grey.shape[::-1]) * rng.uniform(0, 22) for grain in grains)
    return (grey + tinted * noise).clip(0, 255).astype(np.uint8)


def scanned(grey: np.ndarray, resolution_m: float, rng: np.random.Generator) -> np.ndarray:
    """With lost detail, uneven paper, grain, specks, folds, and JPEG or a fax's threshold."""
    size, share = grey.shape[::-1], min(1.0, resolution_m / rng.uniform(0.012, 0.05))
    small = cv2.resize(grey, None, fx=share, fy=share, interpolation=cv2.INTER_AREA)
    ink = cv2.GaussianBlur(1 - small.astype(np.float32) / 255, (0, 0), rng.uniform(0.3, 0.8))
    patches = rng.normal(0, 1, (2, 5, 5)).astype(np.float32)
    fading, stains = (
        cv2.resize(p, ink.shape[::-1], interpolation=cv2.INTER_CUBIC) for p in patches
    )
    ink = ink ** rng.uniform(0.65, 1.2) * (rng.uniform(0.7, 1.05) + 0.07 * fading)
    ink += rng.standard_normal(ink.shape, np.float32) * rng.uniform(0, 0.08)
    specks = (rng.random(ink.shape) < pick(rng, 0, 0.0003, 0.002)).astype(np.float32)
    ink += cv2.GaussianBlur(specks, (0, 0), 0.6) * rng.uniform(1, 3)
    for _ in range(pick(rng, 0, 0, 2)):  # Folds.
        fold, ends = np.zeros_like(ink), rng.uniform(-1, 2, (2, 2)) * ink.shape[::-1]
        cv2.line(fold, *ends.astype(int).tolist(), rng.uniform(0.1, 0.4), int(rng.integers(1, 4)))
        ink += cv2.blur(fold, (3, 3))
    light = (1 - ink) * (rng.uniform(0.82, 1) + 0.02 * stains)
    white = ink < rng.uniform(0.12, 0.25)
    inked = small < 225
    is_legible = share > 0.7 and white.mean() > 0.7 and white[inked].sum() < 0.1 * inked.sum()
    if rng.random() < 0.25 and is_legible:
        light = white.astype(np.float32)
    quality = cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 95))
    jpeg = cv2.imencode(".jpg", (255 * light).clip(0, 255).astype(np.uint8), quality)[1]
    return cv2.resize(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE), size)


def _write(paper: np.ndarray, text: Text, window: Window, bold_px: int, stretch: float) -> None:
    middle = window.pixels(np.array(text.middle[:2]))
    reach_px = (len(text.words) + 2) * text.height_m / window.resolution_m * 0.7
    low = (middle - reach_px).clip(0, window.size).astype(int)
    high = (middle + reach_px).clip(0, window.size).astype(int)
    if (high <= low).any():
        return
    glyphs = np.hstack([_glyph(letter, bold_px) for letter in text.words])
    height, width = glyphs.shape
    corners = np.array([(0, 0), (width, 0), (0, height)], np.float32)
    in_text_m = (corners - (width / 2, height / 2)) * (stretch, -1) * text.height_m / _CAPITAL_PX
    on_paper = window.pixels(text.middle.apply(in_text_m)) - low
    warp = cv2.getAffineTransform(corners, on_paper.astype(np.float32))
    ink = cv2.warpAffine(glyphs, warp, (high - low).tolist())
    paper[low[1] : high[1], low[0] : high[0]][ink > 127] = text.grey


@functools.cache
def _glyph(letter: str, bold_px: int) -> np.ndarray:
    font: Any = ImageFont.load_default(_FONT_PX)
    width, height = round(font.getlength(letter)) + 2 * bold_px, 2 * _FONT_PX
    glyph = Image.new("L", (width, height))
    middle = width / 2, height / 2
    ImageDraw.Draw(glyph).text(middle, letter, 255, font, "mm", stroke_width=bold_px)
    return np.array(glyph)
