"""The paper's second opinion: which of the look-alike places does the image resemble?"""

from __future__ import annotations

from dataclasses import dataclass

import torch

from discofloc_ros.geometry.floor_plan import FloorPlan
from discofloc_ros.matching.crops import make_cropper
from discofloc_ros.matching.volume import Modes, Volume
from discofloc_ros.perception.model import Predictor


@dataclass(frozen=True)
class Candidates:
    """`dpm` (modes,) is the softmax of how alike the image and each mode's crop are."""

    modes: Modes
    dpm: torch.Tensor

    def fused_with(self, volume: Volume, weight: float) -> Volume:
        """Moves probability among the candidates by `dpm ** weight`; the rest keeps its share."""
        factor, mass = self.dpm**weight, self.modes.mass
        factor = factor * mass.sum() / (factor * mass).sum()
        probability = volume.probability.clone()
        probability.view(-1)[self.modes.states] *= factor[self.modes.owner]
        return Volume(volume.grid, probability, volume.first_heading)


class Disambiguator:
    def __init__(self, plan: FloorPlan, predictor: Predictor) -> None:
        self._predictor = predictor
        self._cropper = make_cropper(plan, predictor.config)

    def compare(self, volume: Volume, image_embedding: torch.Tensor, count: int) -> Candidates:
        modes = volume.modes(count)
        similarity = self._predictor.embed_crops(self._cropper(modes.poses)) @ image_embedding
        return Candidates(modes, similarity.softmax(0).to(modes.mass))
