"""Trains the wall finder on generated drawings.

Usage: python -m discofloc_ros.learning.training.walls WORK_DIR OUT_FILE
"""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from discofloc_ros.core.device import CPU, fastest_precision
from discofloc_ros.io.model_folder import write_weights
from discofloc_ros.learning.generated_drawings.examples import example
from discofloc_ros.learning.training.loop import Schedule, fit
from discofloc_ros.learning.wall_finder import WallFinder

_BATCH, _RATE = 8, 4e-3
# A blocked door, or a missing window, partition or pillar, is worse than its few pixels say.
_WEIGHT_OF_OPENINGS, _WEIGHT_OF_DOORS, _WEIGHT_OF_WELLS = 2.0, 1.5, 0.4


def train(work: Path, out: Path, drawings: int = 5000, epochs: int = 34) -> None:
    """Carries on from the checkpoint in `work`."""
    work.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    finder = WallFinder()

    def loss(batch: torch.Tensor) -> torch.Tensor:
        rng = np.random.default_rng(torch.initial_seed())
        examples = zip(*(example(number, rng) for number in batch.tolist()), strict=True)
        ink, layers = (torch.from_numpy(np.stack(column)) for column in examples)
        with fastest_precision(CPU):
            logits = finder(ink)
        return _loss(logits.float(), *layers.unbind(1))

    fit(finder, loss, drawings, Schedule(f"walls-{epochs}-{drawings}", epochs, _BATCH, _RATE), work)
    write_weights(out, finder)


def _loss(
    logits: torch.Tensor,
    walls: torch.Tensor,
    doors: torch.Tensor,
    wells: torch.Tensor,
    missable: torch.Tensor,
) -> torch.Tensor:
    # A thin wall that straddles two pixels must not vanish from both.
    truth = torch.stack([(1.2 * walls).clip(max=1), doors, wells], 1)
    errors = functional.binary_cross_entropy_with_logits(logits, truth, reduction="none")
    weights = (
        1 + 0.3 * walls + _WEIGHT_OF_OPENINGS * (doors + missable),
        _WEIGHT_OF_DOORS * (1 + 0.5 * doors),
        torch.full_like(wells, _WEIGHT_OF_WELLS),
    )
    return 10 * (errors * torch.stack(weights, 1)).mean()


if __name__ == "__main__":
    train(Path(sys.argv[1]), Path(sys.argv[2]))
