"""Muon for the weight matrices and kernels, and Adam for the rest.

torch's own Muon is too new for a robot's torch, and works in bfloat16, which many CPUs lack.
"""

from __future__ import annotations

import torch
from torch import nn

_MOMENTUM, _WEIGHT_DECAY, _SMALLEST_SIDE = 0.95, 0.05, 32


def make_optimizers(network: nn.Module) -> list[torch.optim.Optimizer]:
    matrices = [
        p for p in network.parameters() if p.ndim > 1 and min(p.flatten(1).shape) > _SMALLEST_SIDE
    ]
    rest = [p for p in network.parameters() if not any(p is matrix for matrix in matrices)]
    adam = torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=_WEIGHT_DECAY)
    return [adam, Muon(matrices)] if matrices else [adam]


class Muon(torch.optim.Optimizer):
    """Steps along the momentum with its singular values made equal, as far as Adam would."""

    def __init__(self, matrices: list[nn.Parameter]) -> None:
        super().__init__(matrices, {"lr": 0.0})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for matrix in (matrix for matrix in group["params"] if matrix.grad is not None):
            momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
            momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
            direction = _orthogonalized(matrix.grad.lerp(momentum, _MOMENTUM).flatten(1))
            matrix.mul_(1 - group["lr"] * _WEIGHT_DECAY)
            size = group["lr"] * 0.2 * max(direction.shape) ** 0.5
            matrix.sub_(direction.reshape(matrix.shape), alpha=size)


def _orthogonalized(matrix: torch.Tensor) -> torch.Tensor:
    """Five Newton-Schulz steps, with Keller Jordan's coefficients."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalized(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=3.4445)
    return matrix
