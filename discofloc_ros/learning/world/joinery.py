"""Furniture made of boxes: centred, standing on z = 0 and facing -y."""

from __future__ import annotations

import itertools

import numpy as np

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.learning.world.materials import Materials
from discofloc_ros.learning.world.mesh import Material, Surface, box, centred, placed, prism

_DARK = Material(colour=(0.12, 0.12, 0.13))


def shelves(materials: Materials, rng: np.random.Generator) -> np.ndarray:
    x, y = centred(rng.uniform(0.6, 2.0)), centred(rng.uniform(0.28, 0.5))
    height, board = rng.uniform(0.9, 2.3), materials.board()
    parts = [box((at - 0.01, at + 0.01), y, (0, height), board) for at in x]
    if rng.random() < 0.6:
        parts.append(box(x, (y[1] - 0.01, y[1]), (0, height), board))
    levels = np.linspace(0.08, height, round(height / rng.uniform(0.33, 0.5)) + 1)
    parts += [box(x, y, (level - 0.025, level), board) for level in levels]
    for level, above in itertools.pairwise(levels):
        left = x[0] + 0.02
        while left < x[1] - 0.15:
            books = rng.random() < 0.5
            right = min(x[1], left + (rng.uniform(0.6, 1) if books else rng.uniform(0.1, 0.45)))
            material = materials.stretched("spines") if books else materials.goods()
            top = level + (above - level) * rng.uniform(0.7 if books else 0.15, 0.9)
            front = y[0] + rng.uniform(0, 0.1)
            if rng.random() < 0.8:
                parts.append(box((left, right), (front, y[1] - 0.02), (level, top), material))
            left = right + rng.uniform(0, 0.1)
    return np.concatenate(parts)


def cabinet(materials: Materials, rng: np.random.Generator, height_m: float) -> np.ndarray:
    doors = rng.integers(1, 5)
    x, y = centred(doors * rng.uniform(0.4, 0.6)), centred(rng.uniform(0.35, 0.6))
    board = materials.board()
    parts = [box(x, (y[0] + 0.02, y[1]), (0, height_m), board)]
    parts.append(box(x, (y[0] + 0.015, y[0] + 0.02), (0.01, height_m - 0.01), _DARK))
    grip = min(1.05, height_m * 0.6)
    for left, right in itertools.pairwise(np.linspace(*x, doors + 1)):
        parts.append(
            box((left + 0.003, right - 0.003), (y[0], y[0] + 0.02), (0.05, height_m), board)
        )
        parts.append(
            box((left + 0.04, left + 0.055), (y[0] - 0.03, y[0]), (grip, grip + 0.15), _DARK)
        )
    return np.concatenate(parts)


def table(materials: Materials, rng: np.random.Generator) -> np.ndarray:
    x, y = centred(rng.uniform(1.1, 2.2)), centred(rng.uniform(0.6, 0.9))
    top, board, legs = rng.uniform(0.7, 0.78), materials.board(), materials.board()
    parts = [box(x, y, (top - 0.03, top), board)]
    for left, front in itertools.product((x[0], x[1] - 0.05), (y[0], y[1] - 0.05)):
        parts.append(box((left, left + 0.05), (front, front + 0.05), (0, top - 0.03), legs))
    if rng.random() < 0.6:
        parts.append(box((x[0] + 0.06, x[0] + 0.5), y, (0.03, 0.6), board))
    return np.concatenate(parts)


def monitor(materials: Materials, rng: np.random.Generator) -> np.ndarray:
    x, depth = centred(rng.uniform(0.36, 0.6)), float(rng.choice([0.04, 0.04, 0.35]))
    case = _DARK if rng.random() < 0.6 else Material(colour=(0.8, 0.8, 0.75))
    screen = _DARK if rng.random() < 0.6 else materials.stretched("poster", glow=0.8)
    return np.concatenate(
        [
            box(x, (0, depth), (0.1, 0.45), case),
            box((x[0] + 0.025, x[1] - 0.025), (-0.003, 0), (0.13, 0.425), screen),
            box(centred(0.08), (0.01, 0.04), (0, 0.1), case),
            box(centred(0.44), (-0.28, -0.14), (0, 0.025), case),
        ]
    )


def screen(materials: Materials, rng: np.random.Generator) -> np.ndarray:
    """A partition between desks, or a board on legs: it looks like a wall, and is on no plan."""
    x, top = centred(rng.uniform(0.8, 2)), rng.uniform(1.1, 1.9)
    face = materials.cloth() if rng.random() < 0.7 else materials.stretched("whiteboard", "poster")
    parts = [box(x, centred(0.04), (float(rng.choice([0.05, 0.05, 0.7])), top), face)]
    parts += [box((at - 0.02, at + 0.02), centred(0.06), (0, top), _DARK) for at in x]
    return np.concatenate(parts)


def cartons(materials: Materials, rng: np.random.Generator, largest_m: float) -> np.ndarray:
    """A loose stack of boxes or papers."""
    parts, top = [], 0.0
    for _ in range(rng.integers(1, 4)):
        width, depth, height = largest_m * rng.uniform((0.5, 0.4, 0.05), (1, 0.8, 0.7))
        carton = box(centred(width), centred(depth), (0, height), materials.goods())
        parts.append(placed(carton, Pose(yaw=rng.normal(0, 0.2)), top))
        top += height
    return np.concatenate(parts)


def pole(materials: Materials, rng: np.random.Generator) -> np.ndarray:
    """A floor lamp or a coat stand."""
    height_m, board = rng.uniform(1.3, 1.8), materials.board()
    angles = np.linspace(0, -2 * np.pi, 10, endpoint=False)
    circle, top = np.c_[np.cos(angles), np.sin(angles)], height_m + rng.uniform(0.08, 0.3)
    shade = board if rng.random() < 0.5 else materials.cloth(glow=float(rng.choice([0, 3])))
    rings = (0.16, (0, 0.04), board), (0.015, (0, height_m), board), (0.17, (height_m, top), shade)
    return np.concatenate([prism(r * circle, z, what, Surface.OBJECT) for r, z, what in rings])
