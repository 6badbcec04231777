"""Fine-tunes both models on one building's views."""

from __future__ import annotations

import copy
from functools import partial

import torch

from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.perception.model import Model
from discofloc_ros.learning.training.candidate_sets import mine
from discofloc_ros.learning.training.dataset import Scene
from discofloc_ros.learning.training.loop import Schedule
from discofloc_ros.learning.training.negatives import PaperNegatives, along_the_drive
from discofloc_ros.learning.training.stages import fit_contrast, fit_rrp

# Passes over the views, unless that takes more samples than these.
_RAY_EPOCHS, _MAX_RAY_SAMPLES, _RAY_RATE = 6, 12_000, 6e-4
_CONTRAST_EPOCHS, _MAX_CONTRAST_SAMPLES, _CONTRAST_RATE = 6, 6000, 4e-4
# Weights part of the way from the old ones keep what the building's other rooms need (WiSE-FT;
# Wortsman et al., 2022).
_SHARE_OF_THE_CHANGE = 0.6


def tuned(model: Model, scene: Scene, mirrored: Scene, table: RayTable) -> Model:
    """A new model; `model` stays as it is."""
    lenses_deg = *model.config.lenses_deg, *scene.labels.lenses_deg()
    config = model.config.model_copy(update={"lenses_deg": (min(lenses_deg), max(lenses_deg))})
    new = Model(config, model.backbone, copy.deepcopy(model.heads), model.device)
    epochs = max(1, min(_RAY_EPOCHS, _MAX_RAY_SAMPLES // (len(scene) + len(mirrored))))
    fit_rrp(new, [scene, mirrored], Schedule("rays", epochs, 16, _RAY_RATE))

    # The tuned RRP knows these views too well to make its usual mistakes on them. And rivals from
    # rooms that the drive left out would only teach that the robot is never there.
    driven = along_the_drive(table.grid, scene.labels.camera_in_plan)
    mined = partial(mine, new.heads, config, scene, table, driven, mistaken=model.heads)
    epochs = max(1, min(_CONTRAST_EPOCHS, _MAX_CONTRAST_SAMPLES // len(scene)))
    schedule = Schedule("contrast", epochs, 24, _CONTRAST_RATE)
    fit_contrast(new, [scene], mined, PaperNegatives(), schedule)
    with torch.no_grad():
        for weight, old in zip(new.heads.parameters(), model.heads.parameters(), strict=True):
            weight.lerp_(old, 1 - _SHARE_OF_THE_CHANGE)
    return new
