"""A small U-Net that finds a drawing's walls and windows, its doors, and where it has no floor."""

from __future__ import annotations

import itertools
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import safetensors.torch
import torch
from torch import nn
from torch.nn import functional
from tqdm import tqdm

from discofloc_ros.core.device import CPU, fastest_precision

INK_M, WALLS_M = 0.025, 0.05
WEIGHTS = Path(__file__).parents[1] / "data" / "walls" / "weights.safetensors"
# A door is marked across its wall, and at least this deep.
DOOR_DEPTH_M = 0.25
_WIDTHS = 16, 48, 96, 128
_MULTIPLE_PX = 2 ** len(_WIDTHS)
_TILE_PX, _OVERLAP_PX, _LARGE_SHEET_PX = 1280, 128, 16_000_000
_FROM_AFAR, _SAY_OF_AFAR = 0.7, 0.45


class Findings(NamedTuple):
    """Probabilities (rows, columns) at WALLS_M. Wells are stairs, lifts, shafts and voids."""

    walls: np.ndarray
    doors: np.ndarray
    wells: np.ndarray


class WallFinder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        steps = list(itertools.pairwise(_WIDTHS))
        self.first = nn.Sequential(_layer(4, _WIDTHS[0]), _layer(_WIDTHS[0], _WIDTHS[0]))
        self.down = nn.ModuleList(
            nn.Sequential(_layer(narrow, wide, 4, 2), _layer(wide, wide)) for narrow, wide in steps
        )
        self.context = nn.ModuleList(
            _layer(_WIDTHS[-1], _WIDTHS[-1], dilation=dilation) for dilation in (2, 3)
        )
        self.narrow = nn.ModuleList(_layer(wide, narrow, 1) for narrow, wide in reversed(steps))
        self.up = nn.ModuleList(_layer(narrow, narrow) for narrow, _ in reversed(steps))
        self.last = nn.Conv2d(_WIDTHS[0], len(Findings._fields), 3, padding=1)
        nn.init.constant_(self.last.bias, -3)  # type: ignore[arg-type]

    @classmethod
    def shipped(cls) -> WallFinder:
        finder = cls()
        finder.load_state_dict(safetensors.torch.load_file(WEIGHTS))
        return finder.eval()

    def forward(self, ink: torch.Tensor) -> torch.Tensor:
        """Ink (batch, rows, columns), 0 to 1 at INK_M, to logits (batch, 3, ...) at WALLS_M."""
        levels = [
            self.first(
                functional.pixel_unshuffle(ink[:, None], 2).contiguous(
                    memory_format=torch.channels_last
                )
            )
        ]
        for down in self.down:
            levels.append(down(levels[-1]))
        features = levels.pop()
        for context in self.context:
            features = features + context(features)
        for narrow, up in zip(self.narrow, self.up, strict=True):
            features = up(levels.pop() + functional.interpolate(narrow(features), scale_factor=2))
        return self.last(features)

    def findings(self, ink: np.ndarray) -> Findings:
        """For ink bytes (rows, columns) of even sides and any size.

        Its mistakes differ between turns and between scales, and so average out. From afar it also
        sees the whole of a wide door, and what a long line belongs to.
        """
        size, step = np.array(ink.shape[::-1]), 2 if ink.size < _LARGE_SHEET_PX else 4
        shrunk = (2 * np.ceil(size * _FROM_AFAR / 2)).astype(int).tolist()
        near = self._seen(ink, range(0, 4, step))
        far = self._seen(cv2.resize(ink, shrunk, interpolation=cv2.INTER_AREA), range(1, 4, step))
        wide = (cv2.resize(layer, (size // 2).tolist()) for layer in far)
        return Findings(*(a + _SAY_OF_AFAR * (b - a) for a, b in zip(near, wide, strict=True)))

    @torch.no_grad()
    def _seen(self, ink: np.ndarray, turns: range) -> np.ndarray:
        rows, columns = ink.shape
        padded = np.pad(ink, [(_OVERLAP_PX, _OVERLAP_PX + -n % _MULTIPLE_PX) for n in ink.shape])
        found = np.zeros((len(Findings._fields), *np.array(padded.shape) // 2), np.float32)
        tiles = list(itertools.product(range(0, rows, _TILE_PX), range(0, columns, _TILE_PX)))
        side, rim = _TILE_PX + 2 * _OVERLAP_PX, _OVERLAP_PX // 2
        for top, left in tqdm(tiles, "finding walls", leave=False, disable=None):
            tile = torch.from_numpy(padded[top:, left:][:side, :side] / np.float32(255))
            if not tile.any():
                continue
            with fastest_precision(CPU):
                views = [self(tile.rot90(turn)[None])[0].rot90(-turn, (1, 2)) for turn in turns]
            inner = torch.stack(views).float().sigmoid().mean(0)[:, rim:-rim, rim:-rim].numpy()
            found[:, top // 2 :, left // 2 :][:, : inner.shape[1], : inner.shape[2]] = inner
        return found[:, : rows // 2, : columns // 2]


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
