"""Squares of the plan, centred on a pose and turned so that it faces up."""

from __future__ import annotations

import cv2
import numpy as np
import torch
from torch.nn import functional

from discofloc_ros.geometry.floor_plan import FloorPlan


class Cropper:
    """A crop is 0 on open floor and 1 in walls and unknown space."""

    def __init__(self, plan: FloorPlan, side_m: float, side_px: int) -> None:
        pixel_m = side_m / side_px
        self._size_m = torch.tensor(plan.free.shape[::-1]) * plan.resolution_m
        # Walls are drawn at any thickness; widening them keeps a thin one from fading away.
        solid = plan.obstacles.astype(np.uint8) * 255
        reach = max(1, round(pixel_m / plan.resolution_m)) // 2 * 2 + 1
        solid = cv2.dilate(solid, np.ones((reach, reach), np.uint8))
        size = (self._size_m / pixel_m).round().clamp(min=1).int().tolist()
        shrunk = cv2.resize(solid, size, interpolation=cv2.INTER_AREA)
        self._image = torch.from_numpy(shrunk).float()[None, None] / 255
        steps = (side_m - pixel_m) / 2 - pixel_m * torch.arange(side_px)
        self._forward, self._left = steps[:, None], steps[None, :]

    def __call__(self, poses_in_plan: torch.Tensor) -> torch.Tensor:
        """Poses (n, 3) to crops (n, side, side)."""
        x, y, yaw = poses_in_plan.cpu().float().T[..., None, None]
        x = x + yaw.cos() * self._forward - yaw.sin() * self._left
        y = y + yaw.sin() * self._forward + yaw.cos() * self._left
        grid = torch.stack([x, y], 3) / self._size_m * 2 - 1
        crops = functional.grid_sample(
            self._image, grid.flatten(0, 1)[None], padding_mode="border", align_corners=False
        )
        return crops.view(x.shape)
