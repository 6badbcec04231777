"""A whole image as a few numbers, by which a memory finds the views that resemble it.

It comes straight from the backbone, so a memory outlives `discofloc adapt`.
"""

from __future__ import annotations

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from discofloc_ros.core.perception.constants import keep
from discofloc_ros.core.perception.model_config import ModelConfig

PLACE_NUMBERS = 256
# Bands that span the image keep what is above and what is below, and forgive a turn.
_BANDS = 3


class PlaceEmbedding(nn.Module):
    _pooling: torch.Tensor
    _signs: torch.Tensor

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        rows, columns = config.patch_grid
        band = torch.arange(rows).repeat_interleave(columns) * _BANDS // rows
        pooling = functional.one_hot(torch.cat([band.new_tensor([_BANDS]), band])).T.float()
        # Stored memories depend on these signs, and NumPy never changes `RandomState`.
        signs = np.random.RandomState(0).choice([-1.0, 1.0], (_BANDS + 1) * config.token_channels)
        pooling = functional.normalize(pooling, p=1)
        keep(self, _pooling=pooling, _signs=torch.from_numpy(signs).float())

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        """Tokens (views, 1 + patches, channels) to unit vectors (views, PLACE_NUMBERS)."""
        signed = (self._pooling @ tokens).flatten(1) * self._signs
        padded = functional.pad(signed, (0, -len(self._signs) % PLACE_NUMBERS))
        return functional.normalize(padded.unflatten(1, (-1, PLACE_NUMBERS)).sum(1))
