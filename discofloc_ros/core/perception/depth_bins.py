"""The paper's depth bins (Eq. 2), and distributions over them."""

from __future__ import annotations

import torch
from torch import nn

from discofloc_ros.core.perception.constants import keep

COUNT, MIN_M, MAX_M, GAMMA = 128, 0.1, 20.0, -0.2


def _depth_m(k: torch.Tensor) -> torch.Tensor:
    return (MIN_M**GAMMA + k / COUNT * (MAX_M**GAMMA - MIN_M**GAMMA)) ** (1 / GAMMA)


CENTRES_M = _depth_m(torch.arange(1.0, COUNT + 1))
# The first and the last bin also hold all that lies beyond them.
INNER_EDGES_M = _depth_m(torch.arange(1.5, COUNT))


class Logistics(nn.Module):
    _log_edges: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        keep(self, _log_edges=INNER_EDGES_M.log())

    def forward(
        self, weight: torch.Tensor, middle: torch.Tensor, scale: torch.Tensor
    ) -> torch.Tensor:
        """Probabilities (..., COUNT) of a mixture of logistics (..., components) over log depth."""
        each = torch.sigmoid((self._log_edges - middle[..., None]) / scale[..., None])
        below = (weight[..., None] * each).sum(-2)
        zero = torch.zeros_like(below[..., :1])
        return (torch.cat([below, zero + 1], -1) - torch.cat([zero, below], -1)).clamp(min=0)
