"""Metric depth of tracked corners: a small bundle adjustment that odometry holds to scale.

Everything is in the newest keyframe's level optical frame. The unknowns are each corner's inverse
depth there, and how far each older keyframe lies from where odometry puts it. Those six degrees
of freedom also absorb a swaying mast, a rough calibration and late image stamps.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import cv2
import numpy as np

from discofloc_ros.core.geometry.pose import Pose, wrap
from discofloc_ros.core.odometry.tracks import Tracks, turn_in_optical

_MIN_TRACKS = 12
_PIXEL_NOISE = 0.35
_OUTLIER_SCALES = (24.0, 12.0, 6.0, 3.0, 2.0, 2.0)
_MAX_RESIDUAL = 2.0
MAX_SIGMA = 0.3


@dataclass(frozen=True)
class Parallax:
    """`points` (n, 3) are right, down and forward of the camera; `sigma` (n,) is that of their
    log depth. `step` is the camera's motion since an earlier keyframe, as the corners show it.
    """

    points: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    sigma: np.ndarray = field(default_factory=lambda: np.empty(0))
    step: Pose | None = None

    def __len__(self) -> int:
        return len(self.points)


def triangulate(tracks: Tracks, since: Pose | None = None) -> Parallax:
    """The corners of the newest keyframe whose depth is known; none at rest or on blank walls.

    `since` is the odometry pose of the keyframe from which the step is wanted.
    """
    history = tracks.history
    assert tracks.image is not None
    if len(tracks.keyframes) < 2 or np.isfinite(history[:, -2, 0]).sum() < _MIN_TRACKS:
        return Parallax()
    tangents = history[np.isfinite(history[:, -2, 0])]
    bundle = _Bundle(tangents, tracks.keyframes, _PIXEL_NOISE / tracks.image.view.focal_px)
    for outlier_scale in _OUTLIER_SCALES:
        bundle.improve(outlier_scale)

    fitting = bundle.rms_residual < _MAX_RESIDUAL
    if fitting.sum() < max(_MIN_TRACKS, 0.3 * len(fitting)):
        return Parallax()
    sigma = bundle.inverse_depth_sigma / np.maximum(bundle.inverse_depth, 1e-6)
    known = fitting & (sigma < MAX_SIGMA)
    points = bundle.rays[known] / bundle.inverse_depth[known, None]
    older = {pose: index for index, pose in enumerate(tracks.keyframes[:-1])}
    return Parallax(
        points, sigma[known], bundle.step_since(older[since]) if since in older else None
    )


class _Bundle:
    """Gauss-Newton on n corners and k older keyframes, with the depths eliminated."""

    def __init__(self, tangents: np.ndarray, keyframes: list[Pose], noise: float) -> None:
        self.rays = np.c_[tangents[:, -1], np.ones(len(tangents))]
        self._seen = np.isfinite(tangents[:, :-1, 0])
        self._observed = np.nan_to_num(tangents[:, :-1])
        self._odometry = [keyframes[-1].inverse() @ pose for pose in keyframes[:-1]]
        self._prior = _odometry_information(keyframes)
        # A track drifts, so older sightings say less.
        self._noise = noise * np.sqrt(np.arange(len(self._odometry), 0, -1))
        self._offsets = np.zeros((len(self._odometry), 6))
        self.inverse_depth = np.full(len(tangents), 0.3)

    def improve(self, outlier_scale: float) -> None:
        residual, by_offset, by_depth = self._linearize()
        squared = (residual**2).sum(axis=2)
        self.rms_residual = np.sqrt((squared * self._seen).sum(axis=1) / self._seen.sum(axis=1))
        root_weight = (self._seen / np.sqrt(1 + squared / outlier_scale**2))[..., None]
        residual, by_depth = residual * root_weight, by_depth * root_weight
        by_offset = by_offset * root_weight[..., None]

        corners, keyframes = self._seen.shape
        depth_information = (by_depth**2).sum(axis=(1, 2)) + 0.05
        depth_gradient = (by_depth * residual).sum(axis=(1, 2))
        coupling = (by_depth[..., None] * by_offset).sum(axis=2).reshape(corners, -1)
        gain = coupling / depth_information[:, None]
        information = self._prior - coupling.T @ gain
        gradient = self._prior @ self._offsets.ravel() - gain.T @ depth_gradient
        for k in range(keyframes):
            block, jacobian = slice(6 * k, 6 * k + 6), by_offset[:, k].reshape(-1, 6)
            information[block, block] += jacobian.T @ jacobian
            gradient[block] += jacobian.T @ residual[:, k].ravel()

        covariance = np.linalg.inv(information)
        change = -covariance @ gradient
        self._offsets += change.reshape(-1, 6)
        self.inverse_depth -= depth_gradient / depth_information + gain @ change
        self.inverse_depth = self.inverse_depth.clip(-0.05, 5)
        shared_variance = ((gain @ covariance) * gain).sum(axis=1)
        own_variance = np.maximum(self.rms_residual, 1) ** 2 / depth_information
        self.inverse_depth_sigma = np.sqrt(own_variance + shared_variance)

    def step_since(self, keyframe: int) -> Pose:
        """The newest keyframe in an older one's floor frame."""
        _, about_down, _, right, _, forward = self._offsets[keyframe].tolist()
        x, y, yaw = self._odometry[keyframe]
        return Pose(x + forward, y - right, yaw - about_down).inverse()

    def _linearize(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """In units of the noise: residuals (n, k, 2) and their slopes (n, k, 2, 6), (n, k, 2)."""
        rotations = np.stack(
            [
                cv2.Rodrigues(offset[:3])[0] @ turn_in_optical(pose.yaw)
                for pose, offset in zip(self._odometry, self._offsets, strict=True)
            ]
        )
        centres = np.array([(-pose.y, 0, pose.x) for pose in self._odometry]) + self._offsets[:, 3:]
        inverse_depth = self.inverse_depth[:, None, None]
        sight = self.rays[:, None] - inverse_depth * centres
        local = (sight.transpose(1, 0, 2) @ rotations).transpose(1, 0, 2)
        forward = np.maximum(local[..., 2:], 0.1)
        projected = local[..., :2] / forward
        axes, noise = rotations.transpose(0, 2, 1), self._noise[:, None]
        by_sight = (axes[:, :2] - projected[..., None] * axes[:, 2:]) / (forward * noise)[..., None]
        by_rotation = np.cross(by_sight, sight[:, :, None])
        by_offset = np.concatenate([by_rotation, -inverse_depth[..., None] * by_sight], axis=3)
        by_depth = -(by_sight * centres[:, None]).sum(axis=3)
        return (projected - self._observed) / noise, by_offset, by_depth


def _odometry_information(keyframes: list[Pose]) -> np.ndarray:
    """(6k, 6k): each step adds its own error to rotation (3) and position (3)."""
    poses = np.array(keyframes)
    distance = np.linalg.norm(np.diff(poses[:, :2], axis=0), axis=1)
    turn = np.abs(wrap(np.diff(poses[:, 2])))
    sway, slip = np.full_like(turn, 0.008), 0.002 + 0.04 * distance + 0.02 * turn
    heading, bounce = 0.012 + 0.08 * turn + 0.03 * distance, 0.002 + 0.03 * distance
    sigma = np.stack([sway, heading, sway, slip, bounce, slip], axis=1).ravel()
    differences = np.eye(len(sigma)) - np.eye(len(sigma), k=6)
    return differences.T @ (differences / sigma[:, None] ** 2)
