"""Finds, among the range scans of all views, those that an image's rays could be taken for."""

from __future__ import annotations

import torch

from discofloc_ros.core.device import upload
from discofloc_ros.core.matching.crops import mirrored_scans
from discofloc_ros.core.perception import depth_bins
from discofloc_ros.core.perception.rrp import RAYS
from discofloc_ros.core.perception.scan_embedding import AHEAD, SCAN_ANGLES

# About as rare among the scans as the DAFPM's peaks are among the places of a building.
_LOOK_ALIKES, _DRAWN = 7, 2000
# Of the logarithm of a depth: it stands for the error of the image's scale.
_LEAST_SIGMA = 0.2


class ScanBank:
    def __init__(self, scans: torch.Tensor, device: torch.device) -> None:
        """`scans` (views, maps, SCAN_CHANNELS, SCAN_DIRECTIONS) are on a plan, then a laser map."""
        self._scans, self._device = scans.to(device), device
        self._angles = upload(SCAN_ANGLES[AHEAD], device)
        self._log_centres = upload(depth_bins.CENTRES_M.log(), device)

    def of(self, views: torch.Tensor, kind: int) -> torch.Tensor:
        """These views' own scans, on the plan (`kind` 0) or on the laser map (1)."""
        return self._scans[upload(views, self._device), -kind].float()

    @torch.no_grad()
    def look_alikes(
        self, depth_probability: torch.Tensor, extent: torch.Tensor, kind: int
    ) -> torch.Tensor:
        """For rays (batch, RAYS, bins), scans (batch, look-alikes, ...) that fit them well."""
        drawn = self.of(torch.randint(len(self._scans), (_DRAWN,)), kind)
        drawn[::2] = mirrored_scans(drawn[::2])
        log_depth = drawn[:, 0, AHEAD] + 1 + self._angles.cos().log()

        across = self._angles.tan() / extent[:, :1]
        ray = (RAYS / 2 * (1 - across)).long().clamp(0, RAYS - 1)
        mean, square = (depth_probability @ self._log_centres**power for power in (1, 2))
        weight = (across.abs() < 1) / (square - mean**2 + _LEAST_SIGMA**2).gather(1, ray)
        misfit = weight @ log_depth.square().T - 2 * (weight * mean.gather(1, ray)) @ log_depth.T
        return drawn[misfit.topk(_LOOK_ALIKES, largest=False).indices]
