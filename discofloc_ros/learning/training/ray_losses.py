"""What the two kinds of RRP head minimize."""

from __future__ import annotations

import torch
from torch import nn
from torch.nn import functional

from discofloc_ros.core.device import fastest_precision, upload
from discofloc_ros.core.perception import depth_bins
from discofloc_ros.core.perception.rrp import PaperHead, RayOutput
from discofloc_ros.learning.training import columns
from discofloc_ros.learning.training.dataset import Views
from discofloc_ros.learning.training.labels import Labels

_CHANNEL_DROPOUT = 0.15
_CELLS_FOR_A_SCALE = 8


def ray_loss(
    head: nn.Module, views: Views, device: torch.device, batch: torch.Tensor
) -> torch.Tensor:
    tokens, labels = views.tokens(batch), columns.rows(views.labels, batch, device)
    if isinstance(head, PaperHead):
        depth_m = head(tokens.unpacked(device), labels.extent).log_depth[:, 0].exp()
        return paper_loss(depth_m, labels.ray_depth_m[:, 0].clamp(max=depth_bins.MAX_M))
    unpacked = tokens.unpacked(device)
    with fastest_precision(device):
        output = head(unpacked * channel_mask(unpacked, head.training), labels.extent)
    return likelihood_loss(output, labels)


def channel_mask(tokens: torch.Tensor, training: bool = True) -> torch.Tensor:
    """Photographs excite other channels than renderings do, so a head must not depend on few."""
    return functional.dropout(torch.ones_like(tokens[:, :1]), _CHANNEL_DROPOUT, training)


def paper_loss(depth_m: torch.Tensor, true_m: torch.Tensor) -> torch.Tensor:
    """Eq. 3 on (batch, rays), with 1 - cosine: as printed, it would push the shapes apart."""
    shape = 1 - functional.cosine_similarity(depth_m, true_m, dim=1)
    return functional.l1_loss(depth_m, true_m) + shape.mean()


def likelihood_loss(output: RayOutput, labels: Labels) -> torch.Tensor:
    """The image's scale under its sigma, then everything else with that scale's error removed.

    Where too little of an image's depth is known to tell its scale, only the rays count.
    """
    size = output.log_depth.shape[1], output.log_depth.shape[2]
    log_depth = functional.adaptive_avg_pool2d(labels.log_depth, size)
    has_scale = log_depth.isfinite().sum((1, 2)) >= _CELLS_FOR_A_SCALE
    seen = log_depth.isfinite() & has_scale[:, None, None]
    shares = seen / seen.sum((1, 2), keepdim=True).clamp(min=1)
    error = log_depth.nan_to_num() - output.log_depth
    scale_error = (error * shares).sum((1, 2))
    scale = (2**0.5 * scale_error.abs() / output.scale_sigma + output.scale_sigma.log()) * has_scale
    shape = ((error - scale_error[:, None, None]).abs() * shares).sum((1, 2))
    on_map = functional.adaptive_avg_pool2d(labels.on_map, size)
    walls = functional.binary_cross_entropy_with_logits(
        output.on_map_logit, on_map, reduction="none"
    )
    walls = (walls.mean(1) * shares).sum((1, 2))

    rescaled_m = labels.ray_depth_m / scale_error.detach().exp()[:, None, None]
    bins = torch.bucketize(rescaled_m, upload(depth_bins.INNER_EDGES_M, rescaled_m.device))
    rays = -(output.depth_probability.gather(3, bins[..., None]) + 1e-4).log()
    outer = functional.binary_cross_entropy_with_logits(output.outer_logit, labels.outer)
    return rays.mean() + 0.5 * outer + (0.4 * scale + 6 * shape + 2 * walls).mean()
