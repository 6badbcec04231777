"""Fixed tensors on a network's device. Copied anew in each pass, they would break a CUDA graph."""

from __future__ import annotations

import torch
from torch import nn


def keep(module: nn.Module, **constants: torch.Tensor) -> None:
    """Makes them attributes that move with the module, and are not saved with its weights."""
    for name, value in constants.items():
        module.register_buffer(name, value.clone(), persistent=False)
