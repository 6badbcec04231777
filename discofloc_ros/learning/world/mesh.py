"""Triangles in the one vertex layout that the renderer draws."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.learning.world import polygon
from discofloc_ros.learning.world.polygon import Span

POSITION, NORMAL, UV, COLOUR = slice(0, 3), slice(3, 6), slice(6, 8), slice(8, 11)
LAYER, GLOW, GLOSS, SURFACE = 11, 12, 13, 14
VERTEX_FLOATS = 15


class Surface(IntEnum):
    """What a pixel shows. WALL includes whatever hangs flat on one."""

    OTHER = 0
    WALL = 1
    OBJECT = 2
    FLOOR = 3


class Material(NamedTuple):
    """With `tile_m` 0 the texture is stretched over each face."""

    layer: int = 0
    colour: tuple[float, ...] = (1.0, 1.0, 1.0)
    tile_m: float = 1.0
    glow: float = 0.0
    gloss: float = 0.05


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
_FACE_AXES = np.arange(36)[:, None], _AXES


def _vertices(
    position: np.ndarray, normal: np.ndarray, uv: np.ndarray, material: Material, surface: Surface
) -> np.ndarray:
    vertices = np.empty((len(position), VERTEX_FLOATS), np.float32)
    vertices[:, POSITION], vertices[:, NORMAL], vertices[:, UV] = position, normal, uv
    finish = material.layer, material.glow, material.gloss, surface
    vertices[:, COLOUR.start :] = *material.colour, *finish
    return vertices


def centred(length_m: float) -> Span:
    return -length_m / 2, length_m / 2


def box(
    x: Span, y: Span, z: Span, material: Material, surface: Surface = Surface.OBJECT
) -> np.ndarray:
    """Vertices (36, VERTEX_FLOATS) of an upright box."""
    low, high = np.array([x, y, z]).T
    position = low + _CORNERS * (high - low)
    uv = position[_FACE_AXES] / material.tile_m if material.tile_m else _CORNERS[_FACE_AXES]
    return _vertices(position, _NORMALS, uv, material, surface)


def sheet(
    x: Span, y: float, z: Span, material: Material, surface: Surface = Surface.WALL
) -> np.ndarray:
    """An upright rectangle that faces -y."""
    return box(x, (y, y), z, material, surface)[12:18]


def slab(corners: np.ndarray, z: float, material: Material, surface: Surface) -> np.ndarray:
    """A level convex polygon."""
    xy = corners[[index for last in range(2, len(corners)) for index in (0, last - 1, last)]]
    position = np.c_[xy, np.full(len(xy), z)]
    return _vertices(position, np.eye(3)[2], xy / material.tile_m, material, surface)


def prism(corners: np.ndarray, z: Span, material: Material, surface: Surface) -> np.ndarray:
    """The upright faces over a polygon."""
    faces = polygon.edges(corners[::-1])
    return joined([placed(sheet((0, m), 0, z, material, surface), edge) for edge, m in faces])


def joined(parts: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.empty((0, VERTEX_FLOATS), np.float32), *parts])


def placed(vertices: np.ndarray, pose: Pose, lift_m: float = 0.0) -> np.ndarray:
    """A copy of `vertices` (n, VERTEX_FLOATS), moved to `pose` and raised."""
    moved = vertices.copy()
    moved[:, 0:2] = pose.apply(vertices[:, 0:2])
    moved[:, 2] += lift_m
    moved[:, 3:5] = vertices[:, 3:5] @ pose.rotation().T
    return moved
