"""Ranges in equal steps of their logarithm: the scale that rays and ray tables share."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import torch

COUNT, MIN_M, MAX_M = 128, 0.1, 25.0
STEP = math.log(MAX_M / MIN_M) / (COUNT - 1)
LOG_CENTRES = math.log(MIN_M) + STEP * np.arange(COUNT)
# The first bin is kept for rays that start inside an obstacle.
BLOCKED = 0


def position(ranges_m: torch.Tensor) -> torch.Tensor:
    """The fractional bin of each range."""
    bins = ((ranges_m / MIN_M).log() / STEP).clamp(1, COUNT - 1)
    return bins.where(ranges_m > 0, BLOCKED)
