"""The DAFPM of one image alone.

Without parallax, the rays share an unknown scale. Blurring each ray by it finds the likely states
cheaply, but forgets the room's shape; so those states are scored again, sharply, at every scale.
"""

from __future__ import annotations

from dataclasses import replace

import torch
from torch.nn import functional

from discofloc_ros.geometry import range_bins
from discofloc_ros.matching.grid import HEADINGS, Grid
from discofloc_ros.matching.ray_table import DIRECTIONS, RayTable
from discofloc_ros.matching.scores import direction_scores, match_grid
from discofloc_ros.matching.volume import Volume
from discofloc_ros.perception.model import Prediction
from discofloc_ros.perception.parallax import Parallax
from discofloc_ros.perception.rays import fuse, up_to_scale

# The rays of an image that stands alone are worth about this many independent ones.
_INDEPENDENT_RAYS = 11.0
_STATES_RESCORED = 10_000
_SCALES_IN_BINS = torch.arange(-12, 12)


def dafpm(grid: Grid, scores: torch.Tensor, first_heading: float = 0.0) -> Volume:
    """From the mean log likelihoods (cells, HEADINGS) of one image's rays."""
    return Volume.uniform(grid, first_heading).times(
        (_INDEPENDENT_RAYS * (scores - scores.max())).exp()
    )


def match(table: RayTable, prediction: Prediction) -> torch.Tensor:
    """Scores (cells, HEADINGS) for headings that start at 0."""
    device = table.grid.device
    rough = match_grid(table, fuse(prediction.view, prediction, Parallax()), 0.0)
    ranked = (rough + table.grid.prior.log()[:, None] / _INDEPENDENT_RAYS).view(-1)
    states = ranked.topk(min(_STATES_RESCORED, len(ranked)), sorted=False).indices[:, None]

    rays = up_to_scale(prediction)
    # A drawn plan shows the walls in every ray; a laser map shows furniture in some.
    in_view, on_either = direction_scores(rays, 0.0)
    on_a_plan = direction_scores(replace(rays, likelihood=rays.likelihood[:1]), 0.0)[1]
    shifted = torch.arange(range_bins.COUNT)[:, None] - _SCALES_IN_BINS
    shifted = shifted.clamp(1, range_bins.COUNT - 1)
    entries = torch.cat([on_a_plan[:, shifted], on_either[:, shifted]], 2).to(device)
    entries[:, range_bins.BLOCKED] = 0
    bins = table.bins[
        states // HEADINGS, (2 * (states % HEADINGS) + in_view.to(device)) % DIRECTIONS
    ]
    rows = bins + range_bins.COUNT * torch.arange(len(in_view), device=device)
    at_each_scale = functional.embedding_bag(rows, entries.flatten(0, 1), mode="mean")

    errors = _SCALES_IN_BINS.repeat(2).to(device) * range_bins.STEP / prediction.scale_spread
    log_prior = (-3 * (errors**2 / 4).log1p()).log_softmax(0)
    sharp = (_INDEPENDENT_RAYS * at_each_scale + log_prior).logsumexp(1) / _INDEPENDENT_RAYS
    rest = rough - rough.view(-1)[states].min() + sharp.min()
    return rest.view(-1).index_put_((states[:, 0],), sharp).view_as(rough)
