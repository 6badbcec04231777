"""How well rays fit the plan: at every heading of some places, or at any poses."""

from __future__ import annotations

import functools

import numpy as np
import torch
from torch.nn import functional

from discofloc_ros.core.device import upload
from discofloc_ros.core.geometry import range_bins
from discofloc_ros.core.matching.cells import DIRECTION_STEP, DIRECTIONS, HEADINGS
from discofloc_ros.core.matching.places import Places
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.matching.rays import USUAL_RANGES, Rays

_CELLS_PER_LOOK_UP, _CELLS_PER_LOOK_UP_ON_A_GPU = 4000, 100_000
# Headings are scored in sectors, each of which sees only some of the table's directions.
_SECTOR = 24
# How far, in metres and radians, the true pose may be from the pose that is scored.
Blur = tuple[float, float]
BLOCK_BLUR, CELL_BLUR, _FINE_BLUR = (0.2, 0.04), (0.08, 0.025), (0.04, 0.008)


def match_places(table: RayTable, places: Places, rays: Rays, first_heading: float) -> torch.Tensor:
    """(places, HEADINGS): the mean log likelihood of the rays, which share their errors."""
    parts = (places.cells, CELL_BLUR), (table.grid.hearts[places.watched], BLOCK_BLUR)
    return torch.cat([match_cells(table, at, rays, first_heading, blur) for at, blur in parts])


def match_cells(
    table: RayTable, cells: torch.Tensor, rays: Rays, first_heading: float, blur: Blur
) -> torch.Tensor:
    """(cells, HEADINGS). A state's score is a sum of one entry per direction: `embedding_bag`."""
    device, (first, scores) = table.grid.device, direction_scores(rays, first_heading, blur)
    margin = 2 * (_SECTOR - 1)
    seen = len(scores) + margin
    padded = functional.pad(upload(scores / len(scores), device), (0, 0, margin, margin))
    entries = padded.unfold(0, margin + 1, 1)[..., ::2].flip(2).flatten(0, 1).contiguous()
    starts = range_bins.COUNT * torch.arange(seen, dtype=torch.int32, device=device)
    found, first = [], first % DIRECTIONS
    for some in cells.split(_CELLS_PER_LOOK_UP if cells.is_cpu else _CELLS_PER_LOOK_UP_ON_A_GPU):
        bins = table.bins.index_select(0, some)
        round_twice = torch.cat([bins[:, first:], bins, bins[:, :first]], 1)
        sectors = round_twice.unfold(1, seen, 2 * _SECTOR)[:, : HEADINGS // _SECTOR]
        rows = sectors.int().add_(starts).flatten(0, 1)
        found.append(functional.embedding_bag(rows, entries, mode="sum"))
    return torch.cat(found).view(-1, HEADINGS)


def direction_scores(rays: Rays, first_heading: float, blur: Blur) -> tuple[int, torch.Tensor]:
    """The first of the table's directions that the first heading sees, and the scores of all that
    it sees (directions, range bins).
    """
    first = int(np.ceil((rays.angles[-1] + first_heading) / DIRECTION_STEP))
    last = int(np.floor((rays.angles[0] + first_heading) / DIRECTION_STEP))
    angles = np.arange(first, last + 1) * DIRECTION_STEP - first_heading
    return first, _log_likelihood(rays, angles, blur)


def match_poses(
    table: RayTable, rays: Rays, camera_in_plan: np.ndarray, log_scale: np.ndarray
) -> torch.Tensor:
    """The same score for poses (n, 3), were the rays too short by `log_scale` (n,)."""
    device, angles = table.grid.device, rays.angles[:-1:2] / 2 + rays.angles[1::2] / 2
    scores = upload(_log_likelihood(rays, angles, _FINE_BLUR), device)
    poses = upload(camera_in_plan, device)
    headings = poses[:, 2:] + upload(angles, device)
    ranges_m = table.grid.caster.cast(poses[:, None, :2], headings, range_bins.MAX_M)
    position = range_bins.position(ranges_m / upload(np.exp(log_scale), device)[:, None]).T
    lower = position.long().clamp(max=range_bins.COUNT - 2)
    return scores.gather(1, lower).lerp(scores.gather(1, lower + 1), position - lower).mean(0)


def expected_scores(rays: Rays) -> tuple[float, float]:
    """What `match_poses` should give at a place picked at random, and at the right one."""
    scores = _log_likelihood(rays, rays.angles, _FINE_BLUR).numpy()
    anywhere, here = USUAL_RANGES, rays.on_the_map(rays.probability())
    return float((scores @ anywhere).mean()), float((scores * here).sum(axis=1).mean())


def _log_likelihood(rays: Rays, angles: np.ndarray, blur: Blur) -> torch.Tensor:
    """(angles, range bins)."""
    blur_m, blur_rad = blur
    spacing = np.abs(np.gradient(rays.angles))
    across = np.exp(
        -0.5 * ((angles[:, None] - rays.angles) / np.maximum(blur_rad, spacing / 2)) ** 2
    )
    either = rays.on_the_map(rays.likelihood)
    likelihood = (across / across.sum(axis=1, keepdims=True)) @ either @ _range_blur(blur_m)
    scores = np.log((1 - rays.outlier_share) * likelihood + rays.outlier_share)
    scores[:, range_bins.BLOCKED] = 0
    return torch.from_numpy(scores).float()


@functools.cache
def _range_blur(blur_m: float) -> np.ndarray:
    log_range = range_bins.LOG_CENTRES
    along = np.exp(-0.5 * ((log_range[:, None] - log_range) * np.exp(log_range) / blur_m) ** 2)
    return along / along.sum(axis=0)
