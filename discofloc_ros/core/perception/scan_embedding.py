"""A contrastive model that compares an image with a range scan of the plan, direction by direction.

Both sides give a vector for each direction ahead, and one for the place as a whole. Their product
is the logarithm of how much likelier the image makes a place than its rays alone do.
"""

from __future__ import annotations

import math

import torch
from torch import nn
from torch.nn import functional

from discofloc_ros.core.perception.constants import keep
from discofloc_ros.core.perception.embedding import Gist
from discofloc_ros.core.perception.model_config import ModelConfig
from discofloc_ros.core.perception.rrp import RAYS

SCAN_DIRECTIONS, SCAN_CHANNELS = 72, 8
# From straight behind, clockwise: the middle ones run from left to right, as an image does.
SCAN_ANGLES = math.pi - math.tau / SCAN_DIRECTIONS * torch.arange(SCAN_DIRECTIONS)
AHEAD = slice(25, 48)
_PER_DIRECTION, _PER_PLACE, _WIDTH = 24, 48, 48


class ScanImageEncoder(nn.Module):
    _tangents: torch.Tensor
    _columns: torch.Tensor

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width = config.head_channels
        self.gist = Gist(config, _PER_PLACE + width)
        self.rays = nn.Sequential(
            nn.Dropout(0.1), nn.Linear(width, width), nn.GELU(), nn.Linear(width, _PER_DIRECTION)
        )
        keep(self, _tangents=SCAN_ANGLES[AHEAD].tan(), _columns=torch.arange(RAYS).float())

    def forward(
        self, cls_token: torch.Tensor, features: torch.Tensor, extent: torch.Tensor
    ) -> torch.Tensor:
        """(batch, embedding), which is zero for the directions that the lens does not see."""
        gist = self.gist(cls_token, features)
        rays = self.rays(features[:, -RAYS:] + gist[:, None, _PER_PLACE:])
        column = RAYS / 2 * (1 - self._tangents / extent[:, :1]) - 0.5
        nearness = (1 - (column[..., None] - self._columns).abs() / 2).clamp(min=0)
        directions = nearness @ rays / nearness.sum((1, 2), keepdim=True)
        return torch.cat([directions.flatten(1), 0.5 * gist[:, :_PER_PLACE]], 1)


class ScanEncoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Linear(3 * SCAN_CHANNELS, _WIDTH)
        self.blocks = nn.ModuleList(nn.Linear(3 * _WIDTH, _WIDTH) for _ in range(3))
        self.place = nn.Sequential(
            nn.Linear(8 * _WIDTH, 128), nn.GELU(), nn.Linear(128, _PER_PLACE + _WIDTH)
        )
        self.directions = nn.Sequential(
            nn.Linear(_WIDTH, _WIDTH), nn.GELU(), nn.Linear(_WIDTH, _PER_DIRECTION)
        )

    def forward(self, scans: torch.Tensor) -> torch.Tensor:
        """(batch, SCAN_CHANNELS, SCAN_DIRECTIONS) to (batch, embedding)."""
        ring = self.first(_with_neighbours(scans.transpose(1, 2), 1))
        for level, block in enumerate(self.blocks):
            ring = ring + block(_with_neighbours(functional.gelu(ring), 2**level))
        place = self.place(functional.gelu(ring).unflatten(1, (8, -1)).mean(2).flatten(1))
        directions = self.directions(ring[:, AHEAD] + place[:, None, _PER_PLACE:])
        return torch.cat([directions.flatten(1), place[:, :_PER_PLACE]], 1)


def _with_neighbours(ring: torch.Tensor, apart: int) -> torch.Tensor:
    return torch.cat([ring.roll(apart, 1), ring, ring.roll(-apart, 1)], 2)
