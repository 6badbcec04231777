"""Distances from points to the first obstacle of a raster."""

from __future__ import annotations

import math

import numpy as np
import torch

from discofloc_ros.core.device import upload
from discofloc_ros.core.geometry.distances import distance_to

_STEP_PX = 0.5
_MOST_STEPS_AT_ONCE = 16_000_000


class RayCaster:
    def __init__(
        self, obstacles: np.ndarray, resolution_m: float, device: torch.device | None = None
    ) -> None:
        """`obstacles` is boolean (rows, columns), with rows along y."""
        solid = obstacles.copy()
        # Cells that touch only at a corner would let rays slip between them.
        solid[:-1, 1:] |= obstacles[:-1, :-1] & obstacles[1:, 1:] & ~obstacles[1:, :-1]
        solid[:-1, :-1] |= obstacles[:-1, 1:] & obstacles[1:, :-1] & ~obstacles[1:, 1:]
        jump = distance_to(np.pad(solid, 1))
        jump -= math.sqrt(2)
        jump.clip(_STEP_PX, sum(solid.shape), out=jump)
        jump[1:-1, 1:-1][solid] = 0
        # A ray that reaches the rim has left the raster for good.
        jump[[0, -1]] = jump[:, [0, -1]] = np.inf
        self._jump = torch.from_numpy(jump).to(device)
        self._resolution_m, self.device = resolution_m, self._jump.device

    def cast(self, xy: torch.Tensor, angles: torch.Tensor, max_range_m: float) -> torch.Tensor:
        """Ranges (...) from `xy` (..., 2) along `angles` (...); infinite where nothing is hit."""
        rays = math.prod(np.broadcast_shapes(xy.shape[:-1], angles.shape))  # torch's imports SymPy.
        few = rays * max_range_m / self._resolution_m / _STEP_PX < _MOST_STEPS_AT_ONCE
        return (self.march if few and self.device.type != "cpu" else self.trace)(
            xy, angles, max_range_m
        )

    def trace(self, xy: torch.Tensor, angles: torch.Tensor, max_range_m: float) -> torch.Tensor:
        """`cast` with the least work: each ray jumps by its distance to the nearest obstacle."""
        rays = self._rays(xy, angles)
        shape, rays = rays.shape[1:], rays.view(4, -1)
        ranges_px = torch.full_like(rays[0], math.inf)
        flying, travelled = torch.arange(len(ranges_px), device=self.device), rays[0] * 0
        while len(flying):
            # Finished rays stand still, so they need only be sorted out now and then.
            for _ in range(6):
                jump = self._jump_at(rays, travelled)
                travelled += jump
            in_range = travelled * self._resolution_m < max_range_m
            ranges_px[flying] = travelled.where(in_range, math.inf)
            going_on = (in_range & (jump > 0)).nonzero()[:, 0]
            rays, flying, travelled = rays[:, going_on], flying[going_on], travelled[going_on]
        return self._metres(ranges_px).view(shape)

    def march(self, xy: torch.Tensor, angles: torch.Tensor, max_range_m: float) -> torch.Tensor:
        """`cast` for a GPU: every step of every ray at once, with no loop to wait for."""
        steps = torch.arange(0, max_range_m / self._resolution_m, _STEP_PX, device=self.device)
        solid = self._jump_at(self._rays(xy, angles)[..., None], steps) == 0
        return self._metres(steps.where(solid, math.inf).amin(-1))

    def _rays(self, xy: torch.Tensor, angles: torch.Tensor) -> torch.Tensor:
        """(4, ...): the starts in pixels, and the directions."""
        xy, angles = upload(xy, self.device) / self._resolution_m + 1, upload(angles, self.device)
        parts = xy[..., 0], xy[..., 1], angles.cos(), angles.sin()
        return torch.stack(torch.broadcast_tensors(*parts))

    def _jump_at(self, rays: torch.Tensor, travelled: torch.Tensor) -> torch.Tensor:
        rows, columns = self._jump.shape
        x, y = rays[:2].addcmul(rays[2:], travelled).nan_to_num_()
        index = x.clamp_(0, columns - 1).int().add_(y.clamp_(0, rows - 1).int(), alpha=columns)
        return self._jump.view(-1).index_select(0, index.view(-1)).view_as(index)

    def _metres(self, ranges_px: torch.Tensor) -> torch.Tensor:
        # The last step overshoots by half of itself on average.
        return (ranges_px - _STEP_PX / 2).clamp(min=0) * self._resolution_m
