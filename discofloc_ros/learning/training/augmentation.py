"""Changes an image's light, colour and sharpness, and leaves its geometry alone.

A backbone that learns would otherwise come to rely on the renderer's clean shading.
"""

from __future__ import annotations

import torch
from torch.nn import functional


def augmented(images: torch.Tensor) -> torch.Tensor:
    """RGB bytes (batch, height, width, 3) to floats of the same shape, from 0 to 255."""
    levels = images.permute(0, 3, 1, 2).contiguous() / 255
    count, size = len(levels), levels.shape[2:]
    in_view = levels.amax(1, keepdim=True) > 0

    def normal(*shape: int) -> torch.Tensor:
        return torch.randn(count, *shape, device=levels.device)

    def uniform() -> torch.Tensor:
        return torch.rand(count, 1, 1, 1, device=levels.device)

    def blotches(channels: int, rows: int, columns: int) -> torch.Tensor:
        return functional.interpolate(normal(channels, rows, columns), size, mode="bilinear")

    # Pools of light and colour, and shadows with an edge.
    light = 0.14 * uniform() * blotches(1, 4, 5) + 0.03 * uniform() * blotches(3, 3, 4)
    shadow = (8 * (blotches(1, 5, 7) - 0.8)).sigmoid() * (uniform() < 0.25) * 0.25 * normal(1, 1, 1)
    levels = levels * (light + shadow + 0.12 * normal(1, 1, 1) + 0.04 * normal(3, 1, 1)).exp()
    grey = levels.mean(1, keepdim=True)
    colour = levels - grey
    colour = colour.lerp(colour.roll(1, 1), 0.15 * normal(1, 1, 1))
    levels = grey + colour * (0.5 + 0.9 * uniform()) * (uniform() > 0.06)
    levels = levels.clamp(1e-4, 1) ** (0.18 * normal(1, 1, 1)).exp()
    levels = levels.lerp(levels.mean((2, 3), keepdim=True), 0.3 * uniform() ** 3)
    # From sharpened, through unchanged, to blurred.
    blurred = functional.avg_pool2d(levels, 3, 1, 1, count_include_pad=False)
    levels = levels.lerp(blurred, (0.5 * normal(1, 1, 1)).clamp(-1, 1))
    levels = levels + 0.03 * uniform() ** 3 * torch.randn_like(levels)
    levels = levels + 0.02 * uniform() ** 2 * blotches(1, size[0] // 3, size[1] // 3)
    return (255 * levels.clamp(0, 1) * in_view).permute(0, 2, 3, 1)
