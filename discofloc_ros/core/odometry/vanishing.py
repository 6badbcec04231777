"""A camera's roll and pitch from the straight edges of one image.

Most edges indoors are upright, or level along one of two directions at right angles. Where the
walls are not square, the upright ones still tell the tilt, though less exactly.
"""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from discofloc_ros.core.geometry.camera import OPTICAL_IN_BODY, Mount
from discofloc_ros.core.odometry.tracks import GreyImage

_SHORTEST_PX, _MOST_EDGES, _FEWEST_EDGES = 14.0, 80, 4
# The error of an edge's direction: of its ends, and of the building itself.
_END_SIGMA_PX, _BUILT_SIGMA_RAD = 0.5, 0.006
_OUTLIER_SIGMAS = 2.5
# What is tried around the guess, in its sigmas, and for the direction of the walls.
_OFFSETS, _HEADINGS = np.linspace(-2, 2, 7), np.radians(np.arange(0, 90, 6))
_SEARCH_BLUR_RAD, _STARTS = 0.04, 3


class Tilt(NamedTuple):
    """`angles` (2,) are roll and pitch, with their `sigmas` (2,)."""

    angles: np.ndarray
    sigmas: np.ndarray


class Edges:
    """`ends` (n, 2, 2) are tangents in the camera's own optical frame; `sigma_rad` is (n,)."""

    def __init__(self, image: GreyImage, mount: Mount) -> None:
        """`mount` is the one by which the image was levelled."""
        found = cv2.createLineSegmentDetector().detect(image.equalized)[0]
        ends = np.empty((0, 2, 2)) if found is None else found.reshape(-1, 2, 2).astype(float)
        column, row = ends.mean(axis=1).astype(int).T
        length_px = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1)
        length_px *= image.inside[
            row.clip(0, len(image.inside) - 1), column.clip(0, image.view.width - 1)
        ]
        kept = np.argsort(-length_px)[: min(_MOST_EDGES, (length_px > _SHORTEST_PX).sum())]
        rays = _rays(image.tangents(ends[kept])) @ mount.optical_in_level
        self.ends = rays[..., :2] / rays[..., 2:]
        self.sigma_rad = np.hypot(_END_SIGMA_PX / length_px[kept], _BUILT_SIGMA_RAD)

    def tilt(self, guess: np.ndarray, sigma_rad: float, focal_scale: float = 1.0) -> Tilt | None:
        """Near a `guess` (2,) of roll and pitch. The result owes nothing else to that guess."""
        if len(self.ends) < _FEWEST_EDGES:
            return None
        grid = np.stack(np.meshgrid(_OFFSETS, _OFFSETS, _HEADINGS), -1).reshape(-1, 3)
        grid[:, :2] = guess + sigma_rad * grid[:, :2]

        def cost(angles: np.ndarray, blur_rad: float) -> np.ndarray:
            sigmas = np.hypot(self.sigma_rad, blur_rad)
            nearest = np.abs(self._misses(angles, focal_scale)).min(axis=2) / sigmas
            fitting = np.exp(-0.5 * (nearest / 1.5) ** 2) @ np.log(0.3 / self.sigma_rad)
            return (((angles[:, :2] - guess) / sigma_rad) ** 2).sum(axis=1) / 2 - fitting / 2

        angles = grid[np.argsort(cost(grid, _SEARCH_BLUR_RAD))[:_STARTS]]
        prior = np.diag([sigma_rad**-2, sigma_rad**-2, 1.0])
        for blur_rad in (_SEARCH_BLUR_RAD, 0.02, 0.01, 0.0, 0.0):
            information, gradient = self._normal_equations(angles, blur_rad, focal_scale)
            pull = np.c_[angles[:, :2] - guess, np.zeros(len(angles))] @ prior
            angles -= np.linalg.solve(information + prior, (gradient + pull)[..., None])[..., 0]
        best = cost(angles, 0.0).argmin()
        covariance = np.linalg.inv(information[best] + np.eye(3))
        return Tilt(angles[best, :2], np.sqrt(covariance.diagonal()[:2]))

    def _misses(self, angles: np.ndarray, focal_scale: float) -> np.ndarray:
        """(k, n, 3): by what angle each edge misses each vanishing point, for angles (k, 3)."""
        rays = _rays(self.ends / focal_scale)
        normals, middles = _unit(np.cross(rays[:, 0], rays[:, 1])), _unit(rays.sum(axis=1))
        axes = (Rotation.from_euler("xyz", angles).as_matrix() @ OPTICAL_IN_BODY).swapaxes(1, 2)
        return normals @ axes / np.sqrt(1.01 - (middles @ axes) ** 2)

    def _normal_equations(
        self, angles: np.ndarray, blur_rad: float, focal_scale: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Information (k, 3, 3) and gradient (k, 3), with each edge on its nearest axis."""
        nudged = angles + 1e-4 * np.eye(4, 3, -1)[:, None]
        misses = self._misses(nudged.reshape(-1, 3), focal_scale).reshape(4, len(angles), -1, 3)
        nearest = np.abs(misses[:1]).argmin(axis=3)[..., None]
        misses = np.take_along_axis(misses, nearest, 3)[..., 0] / np.hypot(self.sigma_rad, blur_rad)
        root_weight = 1 / (1 + (misses[0] / _OUTLIER_SIGMAS) ** 2)
        jacobian = ((misses[1:] - misses[0]) / 1e-4 * root_weight).swapaxes(0, 1)
        gradient = jacobian @ (misses[0] * root_weight)[..., None]
        return jacobian @ jacobian.swapaxes(1, 2), gradient[..., 0]


def _rays(tangents: np.ndarray) -> np.ndarray:
    return np.concatenate([tangents, np.ones_like(tangents[..., :1])], axis=-1)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
