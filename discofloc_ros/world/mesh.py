"""Triangles in the one vertex layout that the renderer draws."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from discofloc_ros.geometry.pose import Pose

POSITION, NORMAL, UV, COLOUR = slice(0, 3), slice(3, 6), slice(6, 8), slice(8, 11)
LAYER, GLOW, SURFACE = 11, 12, 13
VERTEX_FLOATS = 14

Span = tuple[float, float]


class Surface(IntEnum):
    """What a pixel shows. WALL includes whatever hangs flat on one."""

    OTHER = 0
    WALL = 1
    OBJECT = 2


class Material(NamedTuple):
    """With `tile_m` 0 the texture is stretched over each face."""

    layer: int = 0
    colour: tuple[float, ...] = (1.0, 1.0, 1.0)
    tile_m: float = 1.0
    glow: float = 0.0


def _unit_cube() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Corners (36, 3), normals (36, 3), and the two axes (36, 2) that each face spans."""
    corners, normals, axes = [], [], []
    for axis, spanned in enumerate([(1, 2), (0, 2), (0, 1)]):
        for side in (0, 1):
            square = [(0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1)]
            for along in square if side != (axis == 1) else square[::-1]:
                corner = np.full(3, float(side))
                corner[list(spanned)] = along
                corners.append(corner)
                normals.append(np.eye(3)[axis] * (2 * side - 1))
                axes.append(spanned)
    return np.array(corners), np.array(normals), np.array(axes)


_CORNERS, _NORMALS, _AXES = _unit_cube()
_FACE_UV = np.take_along_axis(_CORNERS, _AXES, 1)


def box(
    x: Span, y: Span, z: Span, material: Material, surface: Surface = Surface.OBJECT
) -> np.ndarray:
    """Vertices (36, VERTEX_FLOATS) of an upright box."""
    low, high = np.array([x, y, z]).T
    vertices = np.empty((36, VERTEX_FLOATS), np.float32)
    vertices[:, POSITION] = position = low + _CORNERS * (high - low)
    vertices[:, NORMAL] = _NORMALS
    tiled = material.tile_m > 0
    uv = np.take_along_axis(position, _AXES, 1) / material.tile_m if tiled else _FACE_UV
    vertices[:, UV] = uv
    vertices[:, COLOUR.start :] = *material.colour, material.layer, material.glow, surface
    return vertices


def placed(vertices: np.ndarray, pose: Pose, lift_m: float = 0.0) -> np.ndarray:
    """A copy of `vertices` (n, VERTEX_FLOATS), moved to `pose` and raised."""
    moved = vertices.copy()
    moved[:, 0:2] = pose.apply(vertices[:, 0:2])
    moved[:, 2] += lift_m
    moved[:, 3:5] = vertices[:, 3:5] @ pose.rotation().T
    return moved
