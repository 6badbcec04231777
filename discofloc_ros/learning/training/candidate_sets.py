"""Makes the contrastive model's examples. The RRP is finished by then."""

from __future__ import annotations

from collections.abc import Sequence

import torch

from discofloc_ros.core.constants import FITTED
from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.matching.crops import make_cropper
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.matching.rays import for_the_map
from discofloc_ros.core.matching.single_image import dafpm_alone
from discofloc_ros.core.perception.model import Heads, Model
from discofloc_ros.core.perception.model_config import ModelConfig
from discofloc_ros.learning.training import columns
from discofloc_ros.learning.training.contrastive import CandidateSets
from discofloc_ros.learning.training.dataset import Scene, Views
from discofloc_ros.learning.training.negatives import PaperNegatives, dafpm_peaks


@torch.no_grad()
def mine(
    heads: Heads,
    config: ModelConfig,
    scene: Scene,
    table: RayTable,
    allowed: torch.Tensor | None = None,
    mistaken: Heads | None = None,
) -> CandidateSets:
    """For each view, the places that its own DAFPM takes it for, among the `allowed` states.

    The DAFPM is that of the `mistaken` heads, if there are any. Views whose true place is no peak
    are left out: added, it would teach that the place which fits the rays worst is the right one.
    """
    grid, labels, features, found = table.grid, scene.labels, [], []
    constants = for_the_map(FITTED, grid)
    for rows in scene.batches():
        tokens, views = scene.tokens(rows).unpacked(grid.device), scene.views(rows, config)
        rays = heads.rrp(tokens, labels.extent[rows].to(grid.device))
        features.append(rays.features.half().cpu())
        predictions = (
            mistaken.predictions(tokens, views)
            if mistaken
            else heads.predictions(tokens, views, rays)
        )
        for prediction, pose in zip(predictions, labels.camera_in_plan[rows], strict=True):
            dafpm = dafpm_alone(table, prediction, constants)
            if allowed is not None:
                dafpm = dafpm.times(dafpm.places.sampled(allowed) + 1e-9)
            found.append(dafpm_peaks(dafpm, pose))
    poses, log_mass, is_right = map(torch.stack, zip(*found, strict=True))
    crops = make_cropper(grid.plan, config, grid.caster)(poses.flatten(0, 1)).cpu()
    crops = crops.unflatten(0, poses.shape[:2]).half()
    cls_token = (scene.levels[:, 0] * scene.steps[:, 0]).half()
    sets = CandidateSets(cls_token, torch.cat(features), labels.extent, crops, log_mass, is_right)
    return columns.rows(sets, is_right.any(1))


class PaperCandidates:
    """Drawn anew for every batch, since the crops are too many and too large to keep."""

    def __init__(self, model: Model, scenes: Sequence[Scene], negatives: PaperNegatives) -> None:
        self._heads, self._negatives, self._device = model.heads, negatives, model.device
        self._views = Views(scenes)
        croppers = [make_cropper(map_for(scene, n), model.config) for n, scene in enumerate(scenes)]
        self._croppers = [
            c for c, scene in zip(croppers, scenes, strict=True) for _ in range(len(scene))
        ]

    @torch.no_grad()
    def __call__(self, batch: torch.Tensor) -> CandidateSets:
        tokens = self._views.tokens(batch).unpacked(self._device)
        labels = columns.rows(self._views.labels, batch)
        features = self._heads.rrp(tokens, labels.extent.to(self._device)).features
        poses = self._negatives.poses(labels.camera_in_plan)
        crops = [self._croppers[view](own) for view, own in zip(batch.tolist(), poses, strict=True)]
        is_right = (torch.arange(poses.shape[1]) == 0).expand(len(batch), -1)
        return CandidateSets(
            tokens[:, 0],
            features,
            labels.extent,
            torch.stack(crops),
            torch.zeros(is_right.shape),
            is_right,
        )


def map_for(scene: Scene, number: int) -> FloorPlan:
    """One scene in three is taught on its laser map, if it has one."""
    return scene.read_plans()[-1 if number % 3 == 2 else 0]
