"""The paper's second opinion: which of the look-alike places does the image resemble?"""

from __future__ import annotations

from dataclasses import dataclass

import torch

from discofloc_ros.core.device import upload
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.matching.crops import make_cropper
from discofloc_ros.core.matching.grid import Grid
from discofloc_ros.core.matching.volume import Modes, Volume
from discofloc_ros.core.perception.prediction import Predictor


@dataclass(frozen=True)
class Candidates:
    """`dpm` (modes,) is the softmax of how alike the image and each mode's crop are."""

    modes: Modes
    dpm: torch.Tensor

    def likeliest(self, weight: float) -> Pose:
        """The mode that is heaviest after `fused_with`."""
        fused = self.modes.mass * self.dpm.cpu().numpy() ** weight
        return Pose(*self.modes.poses[fused.argmax()].tolist())

    def fused_with(self, volume: Volume, weight: float) -> Volume:
        """Moves probability among the candidates by `dpm ** weight`; the rest keeps its share."""
        modes, device = self.modes, volume.grid.device
        factor, mass = self.dpm**weight, upload(modes.mass, device)
        factor = factor * mass.sum() / (factor * mass).sum()
        probability = volume.probability.clone()
        probability.view(-1)[upload(modes.states, device)] *= factor[upload(modes.owner, device)]
        return Volume(volume.places, probability, volume.first_heading)


class Disambiguator:
    def __init__(self, grid: Grid, predictor: Predictor) -> None:
        self._predictor, self._device = predictor, grid.device
        self._cropper = make_cropper(grid.plan, predictor.config, grid.caster)

    def compare(self, modes: Modes, image_embedding: torch.Tensor) -> Candidates:
        crops = self._cropper(upload(modes.poses, self._device))
        places = upload(self._predictor.embed_crops(crops), self._device)
        return Candidates(modes, (places @ upload(image_embedding, self._device)).softmax(0))
