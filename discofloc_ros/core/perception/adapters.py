"""Low-rank adapters (LoRA; Hu et al., 2021): what training changes in the backbone."""

from __future__ import annotations

import torch
from torch import nn

# Outputs and inputs of a layer's matrices, in widths: query, key, value, output, and the MLP's two.
_SHAPES = (1, 1), (1, 1), (1, 1), (1, 1), (4, 1), (1, 4)
# Together these let the adapters learn at the heads' learning rate, and far more gently.
_GAIN, _INITIAL_SIGMA = 0.025, 0.2


class Adapters(nn.Module):
    def __init__(self, layers: int, width: int, rank: int) -> None:
        """With a rank of 0 it holds nothing."""
        super().__init__()
        shapes = _SHAPES if rank else ()
        self.up = nn.ParameterList(torch.zeros(layers, rows * width, rank) for rows, _ in shapes)
        self.down = nn.ParameterList(
            _INITIAL_SIGMA * torch.randn(layers, rank, columns * width) for _, columns in shapes
        )

    def changes(self) -> list[torch.Tensor]:
        """What to add to each matrix of each layer in turn. Query, key and value are one."""
        by_matrix = [(_GAIN * up) @ down for up, down in zip(self.up, self.down, strict=True)]
        layers = zip(*by_matrix, strict=True)
        return [change for layer in layers for change in (torch.cat(layer[:3]), *layer[3:])]
