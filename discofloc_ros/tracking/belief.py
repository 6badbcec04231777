"""The histogram filter's motion step, on any subset of cells."""

from __future__ import annotations

import math

import numpy as np
import torch

from discofloc_ros.geometry.pose import UncertainPose, wrap
from discofloc_ros.matching.grid import CELL_M, HEADING_STEP, HEADINGS, Grid
from discofloc_ros.matching.volume import Volume

# The chance per update of being carried anywhere else: what lets a lost robot find itself.
_CARRIED_AWAY = 1e-6


def belief_around(grid: Grid, camera_in_plan: UncertainPose) -> Volume:
    pose, covariance = camera_in_plan
    offsets = grid.xy.cpu().numpy() - pose[:2]
    information = np.linalg.inv(covariance[:2, :2] + np.eye(2) * (CELL_M / 2) ** 2)
    position = -0.5 * ((offsets @ information) * offsets).sum(axis=1)
    turns = wrap(HEADING_STEP * np.arange(HEADINGS))
    heading = -0.5 * turns**2 / (covariance[2, 2] + (HEADING_STEP / 2) ** 2)
    weights = torch.from_numpy(np.exp(position[:, None] + heading)).float().to(grid.device)
    return _with_escape(grid, weights, pose.yaw)


def moved(belief: Volume, step: UncertainPose) -> Volume:
    """The belief after the camera has made `step` in its own frame.

    The headings turn with the robot instead of being resampled, which would blur them.
    """
    grid, (pose, covariance) = belief.grid, step
    headings = belief.headings.cpu().numpy()
    cos, sin = np.cos(headings), np.sin(headings)
    variance = (covariance[0, 0] + covariance[1, 1]) / 2 / CELL_M**2
    weights = _shifted(
        grid, belief.probability, (cos * pose.x - sin * pose.y) / CELL_M, variance, 1
    )
    weights = _shifted(grid, weights, (sin * pose.x + cos * pose.y) / CELL_M, variance, 0)

    offsets, kernel = _kernels(np.zeros(1), covariance[2, 2] / HEADING_STEP**2)
    blur = sum(np.roll(np.eye(HEADINGS), o, 1) * k for o, k in zip(offsets, kernel, strict=True))
    weights = weights @ torch.as_tensor(blur).to(weights)
    # Obstacles count by the distance driven through them, so standing still changes nothing.
    passable = grid.prior[:, None] ** min(math.hypot(pose.x, pose.y) / CELL_M, 1)
    return _with_escape(grid, weights * passable, wrap(belief.first_heading + pose.yaw))


def _with_escape(grid: Grid, weights: torch.Tensor, first_heading: float) -> Volume:
    anywhere = grid.prior[:, None] * (_CARRIED_AWAY / HEADINGS / grid.prior.sum())
    return Volume.of(grid, weights + anywhere, first_heading)


def _shifted(
    grid: Grid, weights: torch.Tensor, cells: np.ndarray, variance: float, axis: int
) -> torch.Tensor:
    """Moves each heading's weights by its own number of `cells` along rows (0) or columns (1)."""
    padded = torch.cat([weights, torch.zeros_like(weights[:1])])
    shifted = torch.zeros_like(weights)
    offsets, kernels = _kernels(cells, variance)
    for offset, kernel in zip(offsets.tolist(), torch.from_numpy(kernels).to(weights), strict=True):
        sources = grid.neighbours(-offset, 0) if axis == 0 else grid.neighbours(0, -offset)
        shifted.addcmul_(padded.index_select(0, sources), kernel)
    return shifted


def _kernels(means: np.ndarray, variance: float) -> tuple[np.ndarray, np.ndarray]:
    """Whole offsets (k,) and weights (k, means) of these means and at least this variance."""
    reach = math.ceil(np.abs(means).max() + 4 * math.sqrt(variance)) + 1
    offsets = np.arange(-reach, reach + 1)
    apart = offsets[:, None] - means
    if variance > 0.5:
        kernels = np.exp(-0.5 * apart**2 / variance)
    else:
        # A sampled Gaussian this narrow would have the wrong mean.
        kernels = (1 - np.abs(apart)).clip(0)
        missing = (variance - (kernels * apart**2).sum(axis=0)).clip(0)
        kernels += missing / 2 * np.diff(kernels, 2, axis=0, prepend=0, append=0)
    used = kernels.max(axis=1) > 1e-4
    return offsets[used], kernels[used] / kernels[used].sum(axis=0)
