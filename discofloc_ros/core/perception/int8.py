"""Matrix products in bytes, which an x86 processor does several times as fast as in floats."""

from __future__ import annotations

import torch
from torch import nn

# Without VNNI, two products of bytes are added in 16 bits, which larger weights would overflow.
_LARGEST_WEIGHT = 63


def runs_int8() -> bool:
    """Whether torch has fast kernels for it on this processor."""
    is_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return is_x86 and torch.backends.mkldnn.is_available()


def rounded(weight: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """A matrix (outputs, inputs) as bytes, and the step (outputs, 1) of each row."""
    steps = weight.abs().amax(1, keepdim=True).clamp(min=1e-12) / _LARGEST_WEIGHT
    return (weight / steps).round_().char(), steps


def even_out(norm: nn.LayerNorm, linear: nn.Linear) -> None:
    """Moves a norm's offset and the root of its gain into the layer after it.

    The result stays the same, but no channel is so large that rounding loses the others.
    """
    gain = norm.weight.abs().clamp(min=1e-3).sqrt()
    linear.bias.data = linear.bias + linear.weight @ norm.bias
    linear.weight.data = linear.weight * gain
    norm.weight.data, norm.bias.data = norm.weight / gain, torch.zeros_like(norm.bias)


def attention_in_bfloat16(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor
) -> torch.Tensor:
    """For a few hundred tokens on a CPU, this takes half the time of torch's fused kernel."""
    scores = (query * query.shape[-1] ** -0.5).bfloat16() @ key.bfloat16().mT
    return (scores.softmax(-1) @ value.bfloat16()).float()


class Int8Linear(nn.Module):
    """An `nn.Linear` on the CPU, without gradients. It rounds its input anew for each token."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        levels, steps = rounded(linear.weight)
        self._steps, self._bias = steps[:, 0], linear.bias.detach().clone()
        self._zeros = torch.zeros(len(levels), dtype=torch.long)
        self._packed = torch.ops.onednn.qlinear_prepack(levels, None)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        steps = tokens.abs().amax(-1, keepdim=True).clamp_(min=1e-12) / 127
        # The cast rounds down, and 128 is the bytes' zero.
        levels = torch.addcmul(tokens.new_tensor(128.5), tokens, 1 / steps).byte()
        weights = self._packed, self._steps, self._zeros
        product = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 128, *weights, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self._bias, product, steps, out=product)
