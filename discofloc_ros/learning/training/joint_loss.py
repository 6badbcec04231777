"""Trains the backbone's adapters and all the heads at once, from images."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import torch
from torch.nn import functional

from discofloc_ros.core.device import upload
from discofloc_ros.core.matching.crops import mirrored_scans
from discofloc_ros.core.perception.backbone import Backbone
from discofloc_ros.core.perception.model import Heads
from discofloc_ros.learning.training import columns
from discofloc_ros.learning.training.augmentation import augmented
from discofloc_ros.learning.training.labels import Labels
from discofloc_ros.learning.training.ray_losses import likelihood_loss, with_channels_dropped
from discofloc_ros.learning.training.work_folder import read_labels, read_tensor

_NEGATIVES_PER_VIEW, _CONTRAST_WEIGHT = 12, 0.25
# Real doors and desks are not the generator's size, and the sigma of the scale must allow for that.
_WORLD_SCALE_SIGMA = 0.06


class EndToEndLoss:
    """The RRP's loss, and InfoNCE against the scans of other views.

    The second makes the features keep what tells places apart, such as windows and doors, and
    gives the contrastive model its start.
    """

    def __init__(
        self, heads: Heads, backbone: Backbone, files: Sequence[Path], device: torch.device
    ) -> None:
        self._heads, self._backbone, self._device = heads, backbone, device
        self._images = [image for file in files for image in read_tensor(file, "image")]
        self._labels = columns.joined([read_labels(file) for file in files])
        self._scans = torch.cat([read_tensor(file, "scans") for file in files]).to(device)
        self._in_bfloat16 = device.type == "cuda" and torch.cuda.get_device_capability()[0] >= 8

    def __call__(self, batch: torch.Tensor) -> torch.Tensor:
        heads, (images, labels, scans) = self._heads, self._examples(batch)
        with torch.autocast(self._device.type, torch.bfloat16, self._in_bfloat16):
            tokens = self._backbone.through(heads.adapters, images)
        rays = heads.rrp(with_channels_dropped(tokens), labels.extent)
        queries = heads.image_encoder(tokens[:, 0], rays.features, labels.extent)
        logits = queries @ heads.crop_encoder(scans).T
        contrast = functional.cross_entropy(logits, torch.arange(len(batch), device=self._device))
        return likelihood_loss(rays, labels) + _CONTRAST_WEIGHT * contrast

    def _examples(self, batch: torch.Tensor) -> tuple[torch.Tensor, Labels, torch.Tensor]:
        """Every other view is mirrored. The views' own scans come first, then the negatives."""
        device = self._device
        images = upload(torch.stack([self._images[view] for view in batch.tolist()]), device)
        labels = columns.rows(self._labels, batch, device)
        others = torch.randint(len(self._scans), (_NEGATIVES_PER_VIEW * len(batch),))
        views = torch.cat([batch, others])
        on_laser_map = (torch.rand(len(views)) < 1 / 3) * (self._scans.shape[1] - 1)
        scans = self._scans[upload(views, device), upload(on_laser_map, device)].float()

        images[::2], scans[::2] = images[::2].flip(2), mirrored_scans(scans[::2])
        for column, mirrored in zip(labels, labels.mirrored(), strict=True):
            column[::2] = mirrored[::2]
        log_scale = _WORLD_SCALE_SIGMA * torch.randn(len(scans), device=device)
        scans[:, 0] += log_scale[:, None]
        return augmented(images), labels.scaled(log_scale[: len(batch)].exp()), scans
