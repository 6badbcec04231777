"""Teaches the image and crop encoders which crop belongs to an image (Eq. 4)."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

from discofloc_ros.core.matching.crops import mirrored_scans
from discofloc_ros.core.perception.model import Heads
from discofloc_ros.core.perception.rrp import RAYS

# How much of the DAFPM's own verdict stands beside the contrastive model's while that learns.
_DAFPM_POWER = 0.7
_PATCHES_KEPT, _CHANNELS_DROPPED = 0.25, 0.3


class CandidateSets(NamedTuple):
    """Per view, its digested tokens and some places to tell apart.

    `cls_token`, `features` and `extent` are the image encoder's input. `crops` are (views, places,
    ...). `log_prior` (views, places) is the DAFPM's for each, and `is_right` marks the true.
    """

    cls_token: torch.Tensor
    features: torch.Tensor
    extent: torch.Tensor
    crops: torch.Tensor
    log_prior: torch.Tensor
    is_right: torch.Tensor


def varied(sets: CandidateSets) -> CandidateSets:
    """Of scans: half mirrored, with few patches and channels. Else it is soon known by heart."""
    features, crops = sets.features.float(), sets.crops.float()
    features[::2, -RAYS:], crops[::2] = features[::2, -RAYS:].flip(1), mirrored_scans(crops[::2])
    patches = features.shape[1] - RAYS
    kept = features[:, torch.randperm(patches)[: round(_PATCHES_KEPT * patches)]]
    channels = functional.dropout(torch.ones_like(features[:, :1]), _CHANNELS_DROPPED)
    features = torch.cat([kept, features[:, -RAYS:]], 1) * channels
    return sets._replace(features=features, crops=crops)


class Contrast(nn.Module):
    def __init__(self, heads: Heads, with_other_views: bool, device: torch.device) -> None:
        """`with_other_views` adds the crops of the batch's other views as negatives."""
        super().__init__()
        self.image_encoder, self.crop_encoder = heads.image_encoder, heads.crop_encoder
        self._with_other_views, self._device = with_other_views, device

    def loss(self, sets: CandidateSets) -> torch.Tensor:
        """InfoNCE, with the positives in the denominator."""
        cls_token, features, extent, crops, log_prior, is_right = (
            column.to(self._device).float() for column in sets
        )
        images = self.image_encoder(cls_token, features, extent)
        places = self.crop_encoder(crops.flatten(0, 1)).unflatten(0, crops.shape[:2])
        own = (places @ images[..., None])[..., 0] + _DAFPM_POWER * log_prior
        every = (images @ places.flatten(0, 1).T) if self._with_other_views else own
        return (every.logsumexp(1) - (own + is_right.log()).logsumexp(1)).mean()
