"""What the two kinds of RRP head minimize."""

from __future__ import annotations

import torch
from torch import nn
from torch.nn import functional

from discofloc_ros.perception import depth_bins
from discofloc_ros.perception.rrp import PaperHead, RayOutput
from discofloc_ros.training.dataset import Views

_CHANNEL_DROPOUT = 0.15


def ray_loss(
    head: nn.Module, views: Views, device: torch.device, batch: torch.Tensor
) -> torch.Tensor:
    tokens, extent = views.tokens(batch, device), views.extent[batch].to(device)
    rays_m = views.ray_depth_m[batch].to(device)
    if isinstance(head, PaperHead):
        depth_m = head(tokens, extent).log_depth[:, 0].exp()
        return paper_loss(depth_m, rays_m[:, 0].clamp(max=depth_bins.MAX_M))
    # Photographs excite other channels than renderings do, so the head must not depend on few.
    tokens *= functional.dropout(torch.ones_like(tokens[:, :1]), _CHANNEL_DROPOUT)
    log_depth, on_map = views.log_depth[batch].to(device), views.on_map[batch].to(device)
    return likelihood_loss(head(tokens, extent), rays_m, log_depth, on_map)


def paper_loss(depth_m: torch.Tensor, true_m: torch.Tensor) -> torch.Tensor:
    """Eq. 3 on (batch, rays), with 1 - cosine: as printed, it would push the shapes apart."""
    shape = 1 - functional.cosine_similarity(depth_m, true_m, dim=1)
    return functional.l1_loss(depth_m, true_m) + shape.mean()


def likelihood_loss(
    output: RayOutput, rays_m: torch.Tensor, log_depth: torch.Tensor, on_map: torch.Tensor
) -> torch.Tensor:
    """The image's scale under its spread, then everything else with that scale's error removed."""
    size = output.log_depth.shape[1], output.log_depth.shape[2]
    log_depth = functional.adaptive_avg_pool2d(log_depth, size)
    seen = log_depth.isfinite()
    error = (log_depth.nan_to_num() - output.log_depth) * seen
    scale_error = error.sum((1, 2)) / seen.sum((1, 2)).clamp(min=1)
    spread = output.scale_spread
    scale = 2**0.5 * scale_error.abs() / spread + spread.log()
    shape = (error - scale_error[:, None, None])[seen].abs()

    rescaled_m = rays_m / scale_error.detach().exp()[:, None, None]
    bins = torch.bucketize(rescaled_m, depth_bins.INNER_EDGES_M.to(rays_m))
    rays = -(output.depth_probability.gather(3, bins[..., None]) + 1e-4).log()
    walls = functional.binary_cross_entropy_with_logits(
        output.on_map_logit, functional.adaptive_avg_pool2d(on_map, size), reduction="none"
    )
    return rays.mean() + 0.4 * scale.mean() + 6 * shape.mean() + 2 * (walls * seen[:, None]).mean()
