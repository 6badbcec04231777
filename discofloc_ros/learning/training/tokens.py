"""The backbone's tokens as bytes, so that those of many thousand views fit in memory."""

from __future__ import annotations

from typing import NamedTuple

import torch

from discofloc_ros.core.perception.backbone import Backbone
from discofloc_ros.learning.training import columns


class PackedTokens(NamedTuple):
    """`levels` (views, tokens, channels) are int8, in `steps` (views, 1, channels)."""

    levels: torch.Tensor
    steps: torch.Tensor

    @classmethod
    def of(cls, tokens: torch.Tensor) -> PackedTokens:
        steps = tokens.abs().amax(1, keepdim=True).clamp(min=1e-6) / 127
        return cls((tokens / steps).round().char().cpu(), steps.cpu())

    def unpacked(self, device: torch.device) -> torch.Tensor:
        return self.levels.to(device).float().mul_(self.steps.to(device))


def encode(images: torch.Tensor, backbone: Backbone, device: torch.device) -> PackedTokens:
    """`images` are RGB bytes (views, height, width, 3)."""
    batches = images.split(1 if device.type == "cpu" else 32)
    return columns.joined([PackedTokens.of(backbone(batch.to(device))) for batch in batches])
