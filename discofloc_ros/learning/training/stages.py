"""The two stages that training from nothing and adapting share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import torch

from discofloc_ros.core.perception.model import Model
from discofloc_ros.learning.training import columns
from discofloc_ros.learning.training.candidate_sets import PaperCandidates
from discofloc_ros.learning.training.contrastive import CandidateSets, Contrast, varied
from discofloc_ros.learning.training.dataset import Scene, Views
from discofloc_ros.learning.training.loop import Schedule, fit
from discofloc_ros.learning.training.negatives import PaperNegatives
from discofloc_ros.learning.training.ray_losses import ray_loss


def fit_rrp(
    model: Model, scenes: Sequence[Scene], schedule: Schedule, work: Path | None = None
) -> None:
    """On the tokens of a backbone that stays as it is."""
    rrp, views = model.heads.rrp, Views(scenes)
    fit(rrp, partial(ray_loss, rrp, views, model.device), len(views), schedule, work)


def fit_contrast(
    model: Model,
    scenes: Sequence[Scene],
    mine: Callable[[], CandidateSets],
    negatives: PaperNegatives,
    schedule: Schedule,
    work: Path | None = None,
    augment: bool = False,
) -> None:
    """Scans are told from the false peaks that `mine` finds, and squares from the paper's
    `negatives` in `scenes`.
    """
    has_squares = model.config.crop == "square"
    candidates: Callable[[torch.Tensor], CandidateSets]
    if has_squares:
        candidates, count = PaperCandidates(model, scenes, negatives), sum(map(len, scenes))
    else:
        mined = mine()
        candidates, count = partial(columns.rows, mined, device=model.device), len(mined.extent)
    contrast = Contrast(model.heads, has_squares, model.device)

    def loss(batch: torch.Tensor) -> torch.Tensor:
        sets = candidates(batch)
        return contrast.loss(varied(sets) if augment and not has_squares else sets)

    fit(contrast, loss, count, schedule, work)
