"""Fine-tunes both models on one building's views."""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import partial

import torch

from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.perception.model import Model
from discofloc_ros.learning.training import columns
from discofloc_ros.learning.training.contrastive import Contrast, Lineup
from discofloc_ros.learning.training.dataset import Scene, Views
from discofloc_ros.learning.training.lineups import PaperLineups, lineup_of, peaks_of
from discofloc_ros.learning.training.loop import Schedule, fit
from discofloc_ros.learning.training.negatives import PaperNegatives, along_the_drive
from discofloc_ros.learning.training.ray_losses import ray_loss

# Passes over the views, unless that takes more samples than these.
_RAY_EPOCHS, _MAX_RAY_SAMPLES, _RAY_RATE = 8, 12_000, 6e-4
_CONTRAST_EPOCHS, _MAX_CONTRAST_SAMPLES, _CONTRAST_RATE = 6, 6000, 4e-4


def tuned(model: Model, scene: Scene, mirrored: Scene, table: RayTable) -> Model:
    """A new model; `model` stays as it is."""
    config, device, views = model.config, model.device, Views([scene, mirrored])
    heads = copy.deepcopy(model.heads)
    epochs = max(1, min(_RAY_EPOCHS, _MAX_RAY_SAMPLES // len(views)))
    schedule = Schedule("rays", epochs, 16, _RAY_RATE)
    fit(heads.rrp, partial(ray_loss, heads.rrp, views, device), len(views), schedule)

    lineups: Callable[[torch.Tensor], Lineup]
    if config.crop == "fan":
        # The tuned RRP knows these views too well to make its usual mistakes on them. And rivals
        # from rooms that the drive left out would only teach that the robot is never there.
        driven = along_the_drive(table.grid, scene.labels.camera_in_plan)
        peaks = peaks_of(model.heads, config, scene, table, driven)
        mined = lineup_of(heads, config, scene, table, peaks)
        lineups, count = partial(columns.rows, mined), len(mined.extent)
    else:
        lineups, count = PaperLineups(heads, config, [scene], PaperNegatives(), device), len(scene)
    contrast = Contrast(heads, config.crop == "square", device)
    epochs = max(1, min(_CONTRAST_EPOCHS, _MAX_CONTRAST_SAMPLES // len(scene)))
    schedule = Schedule("contrast", epochs, 24, _CONTRAST_RATE)
    fit(contrast, lambda batch: contrast.loss(lineups(batch)), count, schedule)
    lenses_deg = *config.lenses_deg, *scene.labels.lenses_deg()
    config = config.model_copy(update={"lenses_deg": (min(lenses_deg), max(lenses_deg))})
    return Model(config, model.backbone, heads, device)
