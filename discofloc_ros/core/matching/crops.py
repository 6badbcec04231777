"""What the contrastive model is shown of the plan around a pose."""

from __future__ import annotations

import cv2
import numpy as np
import torch
from torch.nn import functional

from discofloc_ros.core.device import upload
from discofloc_ros.core.geometry import range_bins
from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.geometry.ray_casting import RayCaster
from discofloc_ros.core.perception.model_config import ModelConfig
from discofloc_ros.core.perception.scan_embedding import SCAN_ANGLES

_BEHIND_M = torch.tensor([0.35, 0.7, 1.3, 2.5, 4.5])


def make_cropper(
    plan: FloorPlan, config: ModelConfig, caster: RayCaster | None = None
) -> ScanCropper | SquareCropper:
    """Crops are made on the device of the plan's `caster`, if it has one already."""
    if config.crop == "fan":
        return ScanCropper(plan, caster)
    return SquareCropper(plan, config.crop_m, config.crop_px, caster.device if caster else None)


class ScanCropper:
    """A 360° range scan: how far each wall is, and whether there is floor behind it.

    A wall with nothing behind it is an outer one, where the windows are.
    """

    def __init__(self, plan: FloorPlan, caster: RayCaster | None = None) -> None:
        self._caster = caster or RayCaster(plan.structure, plan.resolution_m)
        self._resolution_m, self._device = plan.resolution_m, self._caster.device
        # There is no floor beyond the sheet.
        self._floor = upload(np.pad(plan.floor, 1), self._device)

    def __call__(self, poses_in_plan: torch.Tensor) -> torch.Tensor:
        """Poses (n, 3) to scans (n, SCAN_CHANNELS, SCAN_DIRECTIONS)."""
        ranges_m, behind = self.look(poses_in_plan, SCAN_ANGLES)
        log_range = ranges_m.clamp(min=range_bins.MIN_M).log() - 1
        steps = (log_range.roll(1, 1) - log_range, log_range.roll(-1, 1) - log_range)
        profile = torch.stack([log_range, *((5 * step).asinh() for step in steps)], 1)
        return torch.cat([profile, 2 * behind.transpose(1, 2) - 1], 1)

    def look(
        self, poses_in_plan: torch.Tensor, angles: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Ranges (n, rays) along `angles`, and 1 where floor lies behind (n, rays, distances)."""
        poses = upload(poses_in_plan, self._device)
        xy, headings = poses[:, None, :2], poses[:, 2:] + upload(angles, self._device)
        ranges_m = self._caster.cast(xy, headings, range_bins.MAX_M).clamp(max=range_bins.MAX_M)
        along = torch.stack([headings.cos(), headings.sin()], 2)[:, :, None]
        behind_m = ranges_m[..., None] + upload(_BEHIND_M, self._device)
        pixels = (xy[:, None] + behind_m[..., None] * along) / self._resolution_m + 1
        (column, row), (rows, columns) = pixels.long().unbind(3), self._floor.shape
        return ranges_m, self._floor[row.clamp(0, rows - 1), column.clamp(0, columns - 1)].float()


def mirrored_scans(scans: torch.Tensor) -> torch.Tensor:
    """(..., SCAN_CHANNELS, SCAN_DIRECTIONS) of the plan's mirror image about each line of sight."""
    log_range, leftwards, rightwards, *behind = scans.flip(-1).roll(1, -1).unbind(-2)
    return torch.stack([log_range, rightwards, leftwards, *behind], -2)


class SquareCropper:
    """The paper's crop, turned so that the pose faces up. It is 0 on open floor and 1 elsewhere."""

    def __init__(
        self, plan: FloorPlan, side_m: float, side_px: int, device: torch.device | None = None
    ) -> None:
        pixel_m = side_m / side_px
        self._size_m = (torch.tensor(plan.free.shape[::-1]) * plan.resolution_m).to(device)
        # Walls are drawn at any thickness; widening them keeps a thin one from fading away.
        solid = plan.obstacles.astype(np.uint8) * 255
        reach = max(1, round(pixel_m / plan.resolution_m)) // 2 * 2 + 1
        solid = cv2.dilate(solid, np.ones((reach, reach), np.uint8))
        size = (self._size_m / pixel_m).round().clamp(min=1).int().tolist()
        shrunk = cv2.resize(solid, size, interpolation=cv2.INTER_AREA)
        self._image = torch.from_numpy(shrunk).to(device).float()[None, None] / 255
        steps = (side_m - pixel_m) / 2 - pixel_m * torch.arange(side_px, device=device)
        self._forward, self._left = steps[:, None], steps[None, :]

    def __call__(self, poses_in_plan: torch.Tensor) -> torch.Tensor:
        """Poses (n, 3) to crops (n, side, side)."""
        x, y, yaw = upload(poses_in_plan, self._image.device).T[..., None, None]
        x = x + yaw.cos() * self._forward - yaw.sin() * self._left
        y = y + yaw.sin() * self._forward + yaw.cos() * self._left
        grid = torch.stack([x, y], 3) / self._size_m * 2 - 1
        crops = functional.grid_sample(
            self._image, grid.flatten(0, 1)[None], padding_mode="border", align_corners=False
        )
        return crops.view(x.shape)
