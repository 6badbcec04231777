"""The paper's method, written down plainly in torch.

Its heads have random weights: they take the same time as trained ones.
"""

from __future__ import annotations

import math

import cv2
import numpy as np
import torch

from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.geometry.ray_casting import RayCaster
from discofloc_ros.core.matching.crops import SquareCropper
from discofloc_ros.core.perception.backbone import Backbone
from discofloc_ros.core.perception.model import Heads
from discofloc_ros.core.perception.model_config import PRESETS
from discofloc_ros.core.perception.rrp import RAYS
from discofloc_ros.core.timing import stage

RAYS_MATCHED, _CANDIDATES, _MAX_RANGE_M, _SHARPNESS_PER_M = 9, 100, 20.0, 1.0
# 640x360, widened to whole patches.
_PAPER = PRESETS["paper"]


class PlainTable:
    """`ranges_m` (rows, columns, headings) covers the whole sheet."""

    def __init__(
        self, plan: FloorPlan, device: torch.device, cell_m: float = 0.1, headings: int = 36
    ) -> None:
        caster, self.cell_m = RayCaster(plan.structure, plan.resolution_m, device), cell_m
        ys, xs = ((torch.arange(n) + 0.5) * cell_m for n in plan.resampled(plan.free, cell_m).shape)
        angles = math.tau / headings * torch.arange(headings)
        rows = (torch.cartesian_prod(xs, y[None])[:, None] for y in ys)
        self.ranges_m = torch.stack([caster.cast(xy, angles, _MAX_RANGE_M) for xy in rows])
        self.ranges_m.clamp_(max=_MAX_RANGE_M)
        half = RAYS_MATCHED // 2
        ring = self.ranges_m[..., -half:], self.ranges_m, self.ranges_m[..., :half]
        self._padded = torch.cat(ring, 2)

    def dafpm(self, rays_m: torch.Tensor) -> torch.Tensor:
        """For rays (RAYS_MATCHED,) one heading apart, from right to left."""
        distance = torch.empty_like(self.ranges_m)
        for heading in range(distance.shape[2]):
            expected = self._padded[..., heading : heading + RAYS_MATCHED]
            distance[..., heading] = (expected - rays_m).norm(p=1, dim=2)
        return (-_SHARPNESS_PER_M * distance).exp()


class Baseline:
    def __init__(self, plan: FloorPlan, backbone_name: str, device: torch.device) -> None:
        self._backbone = Backbone(backbone_name, _PAPER.backbone_layers, _PAPER.view_size).to(
            device
        )
        config = _PAPER.model_copy(update={"layer_channels": self._backbone.channels})
        self._heads, self._table = Heads(config).to(device).eval(), PlainTable(plan, device)
        self._cropper = SquareCropper(plan, config.crop_m, config.crop_px, device)
        self._device = device

    @torch.no_grad()
    def locate(self, image: np.ndarray) -> list[float]:
        """x, y and heading in the plan."""
        with stage("networks"):
            pixels = torch.from_numpy(cv2.resize(image, _PAPER.view_size))[None].to(self._device)
            extent = torch.ones(1, 4, device=self._device)
            rays = self._heads.rrp(self._backbone(pixels), extent)
            picked = torch.linspace(RAYS - 1, 0, RAYS_MATCHED).long()
            rays_m = rays.log_depth[0, 0, picked].exp()
        with stage("matching"):
            best, headings = (dafpm := self._table.dafpm(rays_m)).max(2)
            likelihood, cells = best.view(-1).topk(_CANDIDATES)
            xy = torch.stack([cells % best.shape[1], cells // best.shape[1]]) + 0.5
            yaw = headings.view(-1)[cells] * math.tau / dafpm.shape[2]
            poses = torch.stack([*xy * self._table.cell_m, yaw], 1)
        with stage("disambiguation"):
            image_embedding = self._heads.image_encoder(
                self._backbone(pixels)[:, 0], rays.features, extent
            )
            dpm = (self._heads.crop_encoder(self._cropper(poses)) @ image_embedding[0]).softmax(0)
            return poses[(likelihood / likelihood.sum() + dpm).argmax()].tolist()
