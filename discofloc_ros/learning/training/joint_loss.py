"""Trains the RRP and the contrastive model at once, from stored tokens or from images."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from discofloc_ros.core.device import fastest_precision, has_bfloat16, upload
from discofloc_ros.core.matching.crops import mirrored_scans
from discofloc_ros.core.perception.backbone import Backbone
from discofloc_ros.core.perception.model import Heads
from discofloc_ros.learning.training import columns
from discofloc_ros.learning.training.augmentation import augmented
from discofloc_ros.learning.training.dataset import Views
from discofloc_ros.learning.training.labels import Labels
from discofloc_ros.learning.training.look_alikes import ScanBank
from discofloc_ros.learning.training.ray_losses import channel_mask, likelihood_loss
from discofloc_ros.learning.training.work_folder import read_labels, read_tensor

_CONTRAST_WEIGHT, _ON_A_LASER_MAP = 0.3, 1 / 3
# Real doors and desks are not the generator's size, and the sigma of the scale must allow for that.
_WORLD_SCALE_SIGMA = 0.04


class JointLoss:
    """The RRP's loss, and InfoNCE against other buildings' scans that fit the predicted rays.

    The second makes the features keep what the rays miss, such as windows and doors, and gives
    the contrastive model its start.
    """

    def __init__(
        self, heads: Heads, source: Views | Backbone, files: Sequence[Path], device: torch.device
    ) -> None:
        """The tokens are the stored ones of these files, or a backbone's through its adapters."""
        self._heads, self._source, self._device = heads, source, device
        self._images = [image for file in files for image in read_tensor(file, "image")]
        self._labels = columns.joined([read_labels(file) for file in files])
        self._bank = ScanBank(torch.cat([read_tensor(file, "scans") for file in files]), device)

    def __len__(self) -> int:
        return len(self._images)

    def __call__(self, batch: torch.Tensor) -> torch.Tensor:
        heads, device = self._heads, self._device
        labels = columns.rows(self._labels, batch, device)
        kind = int(torch.rand(()) < _ON_A_LASER_MAP)
        own = self._bank.of(batch, kind)
        log_scale = _WORLD_SCALE_SIGMA * torch.randn(len(batch), device=device)
        own[:, 0] += log_scale[:, None]
        labels = labels.scaled(log_scale.exp())
        with fastest_precision(device), _fastest_attention(device):
            tokens = self._tokens(batch, labels, own)
            rays = heads.rrp(tokens, labels.extent)
            queries = heads.image_encoder(tokens[:, 0], rays.features, labels.extent)
        others = self._bank.look_alikes(rays.depth_probability[:, kind], labels.extent, kind)
        scans = torch.cat([own[:, None], others], 1)
        with fastest_precision(device):
            places = heads.crop_encoder(scans.flatten(0, 1)).unflatten(0, scans.shape[:2])
        logits = (places.float() @ queries.float()[..., None])[..., 0]
        contrast = -functional.log_softmax(logits, 1)[:, 0].mean()
        return likelihood_loss(rays, labels) + _CONTRAST_WEIGHT * contrast

    def _tokens(self, batch: torch.Tensor, labels: Labels, scans: torch.Tensor) -> torch.Tensor:
        """Of images, every other one is mirrored, and so in place are its labels and its scan."""
        if isinstance(self._source, Views):
            levels, steps = (upload(part, self._device) for part in self._source.tokens(batch))
            dtype = torch.bfloat16 if has_bfloat16(self._device) else torch.float32
            return levels.to(dtype).mul_((steps * channel_mask(steps)).to(dtype))
        images = upload(torch.stack([self._images[view] for view in batch.tolist()]), self._device)
        images[::2], scans[::2] = images[::2].flip(2), mirrored_scans(scans[::2])
        for column, mirrored in zip(labels, labels.mirrored(), strict=True):
            column[::2] = mirrored[::2]
        tokens = self._source.through(self._heads.adapters, augmented(images))
        return tokens * channel_mask(tokens)


def _fastest_attention(device: torch.device) -> AbstractContextManager[object]:
    """In bfloat16 on a CPU, plain products beat torch's fused kernel."""
    if device.type != "cpu" or not has_bfloat16(device):
        return nullcontext()
    torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp(True)  # It governs the CPU too.
    return sdpa_kernel(SDPBackend.MATH)
