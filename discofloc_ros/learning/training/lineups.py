"""Makes the contrastive model's examples. The RRP is finished by then."""

from __future__ import annotations

from collections.abc import Sequence

import torch

from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.matching.crops import make_cropper
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.matching.single_image import dafpm_alone
from discofloc_ros.core.perception.model import Heads
from discofloc_ros.core.perception.model_config import ModelConfig
from discofloc_ros.learning.training import columns
from discofloc_ros.learning.training.contrastive import Lineup
from discofloc_ros.learning.training.dataset import Scene, Views, predictions
from discofloc_ros.learning.training.negatives import PaperNegatives, Peaks, dafpm_peaks


def peaks_of(
    heads: Heads,
    config: ModelConfig,
    scene: Scene,
    table: RayTable,
    allowed: torch.Tensor | None = None,
) -> Peaks:
    """For each view, the places that its own DAFPM takes it for, among the `allowed` states."""
    peaks = []
    for prediction, pose in zip(
        predictions(heads, config, scene), scene.labels.camera_in_plan, strict=True
    ):
        dafpm = dafpm_alone(table, prediction)
        if allowed is not None:
            dafpm = dafpm.times(dafpm.places.sampled(allowed) + 1e-9)
        peaks.append(dafpm_peaks(dafpm, pose))
    return Peaks(*map(torch.stack, zip(*peaks, strict=True)))


@torch.no_grad()
def lineup_of(
    heads: Heads, config: ModelConfig, scene: Scene, table: RayTable, peaks: Peaks
) -> Lineup:
    """Leaves out the views whose true place is no peak. Added to them, it would teach that the
    place which fits the rays worst is the right one.
    """
    grid, extent = table.grid, scene.labels.extent.to(table.grid.device)
    outputs = (heads.rrp(scene.tokens(r).unpacked(grid.device), extent[r]) for r in scene.batches())
    features = torch.cat([output.features.half().cpu() for output in outputs])
    crops = make_cropper(grid.plan, config, grid.caster)(peaks.poses.flatten(0, 1)).cpu()
    tokens = scene.tokens(slice(None))
    cls_token = (tokens.levels[:, 0] * tokens.steps[:, 0]).half()
    crops = crops.unflatten(0, peaks.poses.shape[:2]).half()
    lineup = Lineup(cls_token, features, scene.labels.extent, crops, peaks.log_mass, peaks.is_right)
    return columns.rows(lineup, peaks.is_right.any(1))


class PaperLineups:
    """Drawn anew for every batch, since the crops are too many and too large to keep."""

    def __init__(
        self,
        heads: Heads,
        config: ModelConfig,
        scenes: Sequence[Scene],
        negatives: PaperNegatives,
        device: torch.device,
    ) -> None:
        self._heads, self._negatives, self._device = heads, negatives, device
        self._views = Views(scenes)
        croppers = [make_cropper(map_for(scene, n), config) for n, scene in enumerate(scenes)]
        self._croppers = [
            c for c, scene in zip(croppers, scenes, strict=True) for _ in range(len(scene))
        ]

    @torch.no_grad()
    def __call__(self, batch: torch.Tensor) -> Lineup:
        tokens = self._views.tokens(batch).unpacked(self._device)
        labels = columns.rows(self._views.labels, batch)
        features = self._heads.rrp(tokens, labels.extent.to(self._device)).features
        poses = self._negatives.poses(labels.camera_in_plan)
        crops = [self._croppers[view](own) for view, own in zip(batch.tolist(), poses, strict=True)]
        is_right = (torch.arange(poses.shape[1]) == 0).expand(len(batch), -1)
        return Lineup(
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
