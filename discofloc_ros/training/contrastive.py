"""Teaches the image and crop encoders which crop belongs to an image (Eq. 4)."""

from __future__ import annotations

import math

import torch
from torch import nn
from torch.nn import functional
from tqdm import tqdm

from discofloc_ros.matching.crops import Cropper
from discofloc_ros.perception.embedding import TEMPERATURE
from discofloc_ros.perception.model import Heads
from discofloc_ros.perception.model_config import ModelConfig
from discofloc_ros.perception.rrp import MAP_KINDS
from discofloc_ros.training.dataset import Views

POSITIVE_SLACK_M, POSITIVE_SLACK_RAD = 0.5, 0.26
NEGATIVE_DISTANCE_M = 1.5, 3.0


def crop_poses(camera_in_plan: torch.Tensor) -> torch.Tensor:
    """For poses (n, 3): a perturbed positive, a negative nearby and one facing back (n, 3, 3)."""
    poses = camera_in_plan[:, None].repeat(1, 3, 1)
    distance = POSITIVE_SLACK_M * torch.rand(len(poses), 3)
    distance[:, 1].uniform_(*NEGATIVE_DISTANCE_M)
    direction = math.tau * torch.rand_like(distance)
    poses[..., 0] += distance * direction.cos()
    poses[..., 1] += distance * direction.sin()
    poses[..., 2] += POSITIVE_SLACK_RAD * (2 * torch.rand_like(distance) - 1)
    poses[:, 2, 2] += math.pi
    return poses


class Contrast(nn.Module):
    """The RRP is finished by now, so what it makes of each view is computed once."""

    def __init__(
        self, heads: Heads, config: ModelConfig, views: Views, device: torch.device
    ) -> None:
        super().__init__()
        self.image_encoder, self.crop_encoder = heads.image_encoder, heads.crop_encoder
        self._views, self._device = views, device
        self._croppers = [
            [Cropper(plan, config.crop_m, config.crop_px) for plan in kinds]
            for kinds in views.plans
        ]
        cls_tokens, features = [], []
        with torch.no_grad():
            for batch in tqdm(torch.arange(len(views)).split(25), "digesting", mininterval=1):
                tokens = views.tokens(batch, device)
                cls_tokens.append(tokens[:, 0].half().cpu())
                output = heads.rrp(tokens, views.extent[batch].to(device))
                features.append(output.features.half().cpu())
        self._cls_tokens, self._features = torch.cat(cls_tokens), torch.cat(features)

    def similarities(self, batch: torch.Tensor) -> torch.Tensor:
        """(images, images, 3): of each image to the `crop_poses` of each image."""
        poses = crop_poses(self._views.camera_in_plan[batch])
        kinds = torch.randint(MAP_KINDS, (len(batch),)).tolist()
        places = zip(self._views.building[batch].tolist(), kinds, poses, strict=True)
        crops = torch.cat(
            [self._croppers[building][kind](three) for building, kind, three in places]
        )
        images = self.image_encoder(
            self._cls_tokens[batch].to(self._device).float(),
            self._features[batch].to(self._device).float(),
        )
        return (images @ self.crop_encoder(crops.to(self._device)).T).unflatten(1, (-1, 3))

    def loss(self, batch: torch.Tensor) -> torch.Tensor:
        """InfoNCE. The other images' crops are the negatives from other floor plans."""
        logits = self.similarities(batch).flatten(1) / TEMPERATURE
        return functional.cross_entropy(logits, 3 * torch.arange(len(batch), device=self._device))
