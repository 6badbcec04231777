"""How well rays fit the plan: at every state of the grid (the DAFPM), or at any poses."""

from __future__ import annotations

import numpy as np
import torch
from torch.nn import functional

from discofloc_ros.geometry import range_bins
from discofloc_ros.matching.grid import HEADINGS
from discofloc_ros.matching.ray_table import DIRECTION_STEP, DIRECTIONS, RayTable
from discofloc_ros.perception.rays import USUAL_RANGES, Rays

_CELLS_PER_LOOK_UP = 20_000
_OUTLIERS = 0.3
# How far, in metres and radians, the true pose may be from the pose that is scored.
_GRID_BLUR = 0.08, 0.025
_FINE_BLUR = 0.04, 0.008


def match_grid(table: RayTable, rays: Rays, first_heading: float) -> torch.Tensor:
    """(cells, HEADINGS): the mean log likelihood of the rays, which share their errors.

    A state's score is a sum of one entry per direction, so the volume is one `embedding_bag`.
    """
    in_view, scores = direction_scores(rays, first_heading)
    device, headings = table.grid.device, torch.arange(HEADINGS)
    directions = (in_view[:, None] + 2 * headings) % DIRECTIONS
    entries = torch.zeros(DIRECTIONS, range_bins.COUNT, HEADINGS, device=device)
    entries[directions, :, headings] = scores.to(device)[:, None] / len(in_view)
    starts = range_bins.COUNT * torch.arange(DIRECTIONS, dtype=torch.int32, device=device)
    return torch.cat(
        [
            functional.embedding_bag(bins + starts, entries.flatten(0, 1), mode="sum")
            for bins in table.bins.split(_CELLS_PER_LOOK_UP)
        ]
    )


def direction_scores(rays: Rays, first_heading: float) -> tuple[torch.Tensor, torch.Tensor]:
    """The table's directions (n,) that the first heading sees, and their scores (n, range bins)."""
    first = int(np.ceil((rays.angles[-1] + first_heading) / DIRECTION_STEP))
    last = int(np.floor((rays.angles[0] + first_heading) / DIRECTION_STEP))
    in_view = np.arange(first, last + 1)
    scores = _log_likelihood(rays, in_view * DIRECTION_STEP - first_heading, _GRID_BLUR)
    return torch.from_numpy(in_view), scores


def match_poses(
    table: RayTable, rays: Rays, camera_in_plan: torch.Tensor, log_scale: torch.Tensor
) -> torch.Tensor:
    """The same score for poses (n, 3), were the rays too short by `log_scale` (n,)."""
    angles = rays.angles[:-1:2] / 2 + rays.angles[1::2] / 2
    scores = _log_likelihood(rays, angles, _FINE_BLUR).to(table.grid.device)
    headings = camera_in_plan[:, 2:] + torch.from_numpy(angles).to(camera_in_plan)
    ranges_m = table.caster.cast(camera_in_plan[:, None, :2], headings, range_bins.MAX_M)
    position = range_bins.position(ranges_m / log_scale.to(ranges_m).exp()[:, None]).T
    lower = position.long().clamp(max=range_bins.COUNT - 2)
    return scores.gather(1, lower).lerp(scores.gather(1, lower + 1), position - lower).mean(0)


def expected_scores(rays: Rays) -> tuple[float, float]:
    """What `match_poses` should give at a place picked at random, and at the right one."""
    scores = _log_likelihood(rays, rays.angles, _FINE_BLUR).numpy()
    anywhere, here = USUAL_RANGES, rays.probability().mean(axis=0)
    return float((scores @ anywhere).mean()), float((scores * here).sum(axis=1).mean())


def _log_likelihood(rays: Rays, angles: np.ndarray, blur: tuple[float, float]) -> torch.Tensor:
    """(angles, range bins), for a plan and a laser map alike."""
    blur_m, blur_rad = blur
    spacing = np.abs(np.gradient(rays.angles))
    across = np.exp(
        -0.5 * ((angles[:, None] - rays.angles) / np.maximum(blur_rad, spacing / 2)) ** 2
    )
    log_range = range_bins.LOG_CENTRES
    along = np.exp(-0.5 * ((log_range[:, None] - log_range) * np.exp(log_range) / blur_m) ** 2)
    either = rays.likelihood.mean(axis=0)
    likelihood = (across / across.sum(axis=1, keepdims=True)) @ either @ (along / along.sum(axis=0))
    # Any one ray may meet a closed door, a person or moved furniture.
    scores = np.log((1 - _OUTLIERS) * likelihood + _OUTLIERS)
    scores[:, range_bins.BLOCKED] = 0
    return torch.from_numpy(scores).float()
