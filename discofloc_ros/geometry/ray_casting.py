"""Distances from points to the first obstacle of a raster."""

from __future__ import annotations

import math

import cv2
import numpy as np
import torch


def distance_to(mask: np.ndarray) -> np.ndarray:
    """For each cell of `mask` (rows, columns), the distance in cells to the nearest true one."""
    return cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


class RayCaster:
    """Sphere tracing: each ray jumps by its distance to the nearest obstacle."""

    def __init__(
        self, obstacles: np.ndarray, resolution_m: float, device: torch.device | None = None
    ) -> None:
        """`obstacles` is boolean (rows, columns), with rows along y."""
        solid = obstacles.copy()
        # Cells that touch only at a corner would let rays slip between them.
        solid[:-1, 1:] |= obstacles[:-1, :-1] & obstacles[1:, 1:] & ~obstacles[1:, :-1]
        solid[:-1, :-1] |= obstacles[:-1, 1:] & obstacles[1:, :-1] & ~obstacles[1:, 1:]
        jump = np.clip(distance_to(solid) - math.sqrt(2), 0.5, sum(solid.shape))
        jump[solid] = 0
        # A ray that reaches the rim has left the raster for good.
        self._jump = torch.from_numpy(np.pad(jump, 1, constant_values=np.inf)).to(device)
        self._resolution_m = resolution_m

    def cast(self, xy: torch.Tensor, angles: torch.Tensor, max_range_m: float) -> torch.Tensor:
        """Ranges (...) from `xy` (..., 2) along `angles` (...); infinite where nothing is hit."""
        xy = xy.to(self._jump) / self._resolution_m + 1
        x, y, angles = torch.broadcast_tensors(xy[..., 0], xy[..., 1], angles.to(xy))
        rows, columns = self._jump.shape
        rays = torch.stack([x, y, angles.cos(), angles.sin(), torch.zeros_like(x)], -1).view(-1, 5)
        ranges = torch.full_like(rays[:, 0], math.inf)
        flying = torch.arange(len(rays), device=rays.device)
        while len(flying):
            x, y, cos, sin, travelled = rays.unbind(1)
            # Finished rays stand still, so they need only be sorted out now and then.
            for _ in range(6):
                column = (x + travelled * cos).nan_to_num().clamp(0, columns - 1).long()
                row = (y + travelled * sin).nan_to_num().clamp(0, rows - 1).long()
                jump = self._jump.take(row * columns + column)
                travelled += jump
            in_range = travelled * self._resolution_m < max_range_m
            hit = (jump == 0) & in_range
            # The last half-cell step overshoots by a quarter of a cell on average.
            ranges[flying[hit]] = (travelled[hit] - 0.25).clamp(min=0) * self._resolution_m
            going_on = (in_range & ~hit).nonzero()[:, 0]
            rays, flying = rays[going_on], flying[going_on]
        return ranges.view(angles.shape)
