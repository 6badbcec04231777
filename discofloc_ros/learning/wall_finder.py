"""A small U-Net that tells a drawing's walls and windows from all its other ink."""

from __future__ import annotations

import itertools
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import nn
from torch.nn import functional
from tqdm import tqdm

INK_M, WALLS_M = 0.025, 0.05
WEIGHTS = Path(__file__).parents[1] / "data" / "walls" / "weights.safetensors"
_WIDTHS = 24, 48, 72, 96
_MULTIPLE_PX = 2 ** len(_WIDTHS)
_TILE_PX, _OVERLAP_PX = 1280, 128


class WallFinder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        steps = list(itertools.pairwise(_WIDTHS))
        self.first = nn.Sequential(_layer(1, _WIDTHS[0], 6, 2), _layer(_WIDTHS[0], _WIDTHS[0]))
        self.down = nn.ModuleList(
            nn.Sequential(_layer(narrow, wide, 4, 2), _layer(wide, wide)) for narrow, wide in steps
        )
        self.context = nn.ModuleList(
            _layer(_WIDTHS[-1], _WIDTHS[-1], dilation=dilation) for dilation in (2, 3)
        )
        self.narrow = nn.ModuleList(_layer(wide, narrow, 1) for narrow, wide in reversed(steps))
        self.up = nn.ModuleList(_layer(narrow, narrow) for narrow, _ in reversed(steps))
        self.last = nn.Conv2d(_WIDTHS[0], 1, 3, padding=1)

    @classmethod
    def shipped(cls) -> WallFinder:
        finder = cls()
        finder.load_state_dict(safetensors.torch.load_file(WEIGHTS))
        return finder.eval()

    def forward(self, ink: torch.Tensor) -> torch.Tensor:
        """Ink (batch, rows, columns), 0 to 1 at INK_M, to logits of wall at WALLS_M."""
        levels = [self.first(ink[:, None]).contiguous(memory_format=torch.channels_last)]
        for down in self.down:
            levels.append(down(levels[-1]))
        features = levels.pop()
        for context in self.context:
            features = features + context(features)
        for narrow, up in zip(self.narrow, self.up, strict=True):
            features = up(levels.pop() + functional.interpolate(narrow(features), scale_factor=2))
        return self.last(features)[:, 0]

    @torch.no_grad()
    def probability(self, ink: np.ndarray) -> np.ndarray:
        """Of wall, at WALLS_M, for ink bytes (rows, columns) of even sides and any size."""
        rows, columns = ink.shape
        padded = np.pad(ink, [(_OVERLAP_PX, _OVERLAP_PX + -n % _MULTIPLE_PX) for n in ink.shape])
        found = np.zeros(np.array(padded.shape) // 2, np.float32)
        tiles = list(itertools.product(range(0, rows, _TILE_PX), range(0, columns, _TILE_PX)))
        side, rim = _TILE_PX + 2 * _OVERLAP_PX, _OVERLAP_PX // 2
        for top, left in tqdm(tiles, "finding walls", leave=False, disable=None):
            tile = torch.from_numpy(padded[top:, left:][:side, :side] / np.float32(255))
            if not tile.any():
                continue
            # Its mistakes differ from turn to turn, and so average out.
            turns = [self(tile.rot90(turn)[None])[0].rot90(-turn) for turn in range(4)]
            inner = torch.stack(turns).sigmoid().mean(0)[rim:-rim, rim:-rim].numpy()
            found[top // 2 :, left // 2 :][: len(inner), : inner.shape[1]] = inner
        return found[: rows // 2, : columns // 2]


def ink_of(grey: np.ndarray) -> np.ndarray:
    """Bytes (rows, columns) that are 0 for the paper, whatever its tone."""
    paper = max(float(np.percentile(grey[::3, ::3], 90)), 1)
    return (255 * (1 - np.arange(256) / paper)).clip(0, 255).astype(np.uint8)[grey]


def _layer(
    inputs: int, outputs: int, side: int = 3, stride: int = 1, dilation: int = 1
) -> nn.Module:
    padding = (side - stride) // 2 * dilation
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, side, stride, padding, dilation, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )
