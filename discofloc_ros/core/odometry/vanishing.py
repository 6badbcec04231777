"""A camera's roll and pitch from the straight edges of one image.

Most edges indoors are upright, or level along one of two directions at right angles. Where the
walls are not square, the upright ones still tell the tilt, though less exactly.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from discofloc_ros.core.geometry.camera import OPTICAL_IN_BODY, Mount
from discofloc_ros.core.odometry.bundle import Vote
from discofloc_ros.core.odometry.tracks import GreyImage

_SHORTEST_PX, _MOST_EDGES, _FEWEST_EDGES = 14.0, 80, 4
# The error of an edge's direction: of its ends, and of the building itself.
_END_SIGMA_PX, _BUILT_SIGMA_RAD = 0.5, 0.006
_OUTLIER_SIGMAS = 2.5
# What is tried around the guess, in its sigmas, and for the direction of the walls.
_OFFSETS, _HEADINGS = np.linspace(-2, 2, 7), np.radians(np.arange(0, 90, 6))
_SEARCH_BLUR_RAD, _STARTS, _LONGEST_STEP = 0.04, 3, 0.2


class Tilt(NamedTuple):
    """`angles` (2,) are roll and pitch, with their `sigmas` (2,). `heading` is from a wall."""

    angles: np.ndarray
    sigmas: np.ndarray
    heading: float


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
        rays = np.insert(image.tangents(ends[kept]), 2, 1, axis=2) @ mount.optical_in_level
        self.ends = rays[..., :2] / rays[..., 2:]
        along = self.ends[:, 1] - self.ends[:, 0]
        self._along = along / np.linalg.norm(along, axis=1, keepdims=True)
        self.sigma_rad = np.hypot(_END_SIGMA_PX / length_px[kept], _BUILT_SIGMA_RAD)

    def tilt(self, guess: np.ndarray, sigma_rad: float, focal_scale: float = 1.0) -> Tilt | None:
        """Near a `guess` (2,) of roll and pitch. The result owes nothing else to that guess."""
        if len(self.ends) < _FEWEST_EDGES:
            return None
        axes = *(guess[:, None] + sigma_rad * _OFFSETS), _HEADINGS, math.log(focal_scale)
        grid = np.stack(np.meshgrid(*axes), -1).reshape(-1, 4)

        def cost(unknowns: np.ndarray, blur_rad: float) -> np.ndarray:
            sigmas = np.hypot(self.sigma_rad, blur_rad)
            nearest = np.abs(self._misses(unknowns[:, :3], np.array(focal_scale))).min(axis=2)
            fitting = np.exp(-0.5 * (nearest / sigmas / 1.5) ** 2) @ np.log(0.3 / self.sigma_rad)
            return (((unknowns[:, :2] - guess) / sigma_rad) ** 2).sum(axis=1) - fitting

        starts = grid[np.argsort(cost(grid, _SEARCH_BLUR_RAD))[:_STARTS]]
        prior = np.diag([sigma_rad**-2, sigma_rad**-2, 1.0, 1e12])
        for blur_rad in (_SEARCH_BLUR_RAD, 0.02, 0.01, 0.0, 0.0):
            information, gradient = self._normal_equations(starts, blur_rad)
            gradient[:, :2] += (starts[:, :2] - guess) / sigma_rad**2
            starts -= np.linalg.solve(information + prior, gradient[..., None])[..., 0]
        best = cost(starts, 0.0).argmin()
        covariance = np.linalg.inv(information[best, :3, :3] + np.eye(3))
        return Tilt(starts[best, :2], np.sqrt(covariance.diagonal()[:2]), starts[best, 2])

    def focal_vote(self, fit: Tilt, focal_scale: float) -> Vote:
        """The log focal scale at which the edges of that fit meet most squarely."""
        unknowns = np.array([[*fit.angles, fit.heading, math.log(focal_scale)]])
        for blur_rad in (0.02, 0.01, 0.005, 0.0, 0.0):
            information, gradient = self._normal_equations(unknowns, blur_rad)
            covariance = np.linalg.inv(information[0] + np.eye(4) / _LONGEST_STEP**2)
            unknowns -= covariance @ gradient[0]
        variance = np.linalg.inv(information[0] + 0.01 * np.eye(4))[3, 3]
        return Vote(float(unknowns[0, 3]), math.sqrt(variance))

    def _misses(self, angles: np.ndarray, focal_scale: np.ndarray) -> np.ndarray:
        """(k, n, 3): by what angle in the picture each edge misses each vanishing point.

        `angles` (k, 3) are roll, pitch and heading; `focal_scale` is one for all, or (k,).
        """
        points = (Rotation.from_euler("xyz", angles).as_matrix() @ OPTICAL_IN_BODY).swapaxes(1, 2)
        points[:, 2] /= focal_scale[..., None]
        (x, y), (along_x, along_y) = self.ends.mean(axis=1).T, self._along.T
        to_x, to_y = (
            points[:, None, i] - at[:, None] * points[:, None, 2] for i, at in enumerate((x, y))
        )
        return (to_x * along_y[:, None] - to_y * along_x[:, None]) / np.sqrt(
            to_x**2 + to_y**2 + 0.01
        )

    def _normal_equations(
        self, unknowns: np.ndarray, blur_rad: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Information (k, 4, 4) and gradient (k, 4), with each edge on its nearest axis.

        `unknowns` (k, 4) are the three angles and the log focal scale.
        """
        nudged = (unknowns + 1e-4 * np.eye(5, 4, -1)[:, None]).reshape(-1, 4)
        misses = self._misses(nudged[:, :3], np.exp(nudged[:, 3])).reshape(5, len(unknowns), -1, 3)
        nearest = np.abs(misses[:1]).argmin(axis=3)[..., None]
        misses = np.take_along_axis(misses, nearest, 3)[..., 0] / np.hypot(self.sigma_rad, blur_rad)
        root_weight = 1 / (1 + (misses[0] / _OUTLIER_SIGMAS) ** 2)
        jacobian = ((misses[1:] - misses[0]) / 1e-4 * root_weight).swapaxes(0, 1)
        gradient = jacobian @ (misses[0] * root_weight)[..., None]
        return jacobian @ jacobian.swapaxes(1, 2), gradient[..., 0]
