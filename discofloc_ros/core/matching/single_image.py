"""The DAFPM of one image alone.

Without parallax, the rays share an unknown scale. Blurring each ray by it finds the likely states
cheaply, but forgets the room's shape; so those states are scored again, sharply, at every scale.
"""

from __future__ import annotations

from dataclasses import replace

import torch
from torch.nn import functional

from discofloc_ros.core.constants import FITTED, Constants
from discofloc_ros.core.device import upload
from discofloc_ros.core.geometry import range_bins
from discofloc_ros.core.matching.cells import DIRECTIONS, HEADINGS
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.matching.rays import fuse, up_to_scale
from discofloc_ros.core.matching.scores import CELL_BLUR, direction_scores
from discofloc_ros.core.matching.search import Match, search
from discofloc_ros.core.matching.volume import Volume
from discofloc_ros.core.odometry.parallax import Parallax
from discofloc_ros.core.perception.prediction import Prediction

_STATES_RESCORED = 10_000
_SCALES_IN_BINS = torch.arange(-12, 12)


def dafpm_alone(table: RayTable, prediction: Prediction, constants: Constants = FITTED) -> Volume:
    power = constants.evidence.rays_alone
    places, rough = search(table, fuse(prediction.view, prediction, Parallax(), constants.rays))
    ranked = places.parted(rough + places.prior.log()[:, None] / power)[0].view(-1)
    states = ranked.topk(min(_STATES_RESCORED, len(ranked)), sorted=False).indices
    sharp = _at_every_scale(
        table, prediction, places.cells[states // HEADINGS], states % HEADINGS, constants
    )
    scores = (rough - rough.view(-1)[states].min()).clamp_(max=0) + sharp.min()
    scores.view(-1)[states] = sharp
    return Match(places, scores).dafpm(power)


def _at_every_scale(
    table: RayTable,
    prediction: Prediction,
    cells: torch.Tensor,
    headings: torch.Tensor,
    constants: Constants,
) -> torch.Tensor:
    """The scores (states,), with the scale summed out."""
    device, rays = table.grid.device, up_to_scale(prediction, constants.rays)
    power = constants.evidence.rays_alone
    # The map is of its supposed kind in every ray, or else of either kind in each.
    first, on_either = direction_scores(rays, 0.0, CELL_BLUR)
    pure = replace(rays, furniture_share=float(rays.furniture_share > 0.5))
    on_its_kind = direction_scores(pure, 0.0, CELL_BLUR)[1]
    shifted = torch.arange(range_bins.COUNT)[:, None] - _SCALES_IN_BINS
    shifted = shifted.clamp(1, range_bins.COUNT - 1)
    entries = torch.cat([on_its_kind[:, shifted], on_either[:, shifted]], 2)
    entries[:, range_bins.BLOCKED] = 0
    in_view = torch.arange(len(entries), device=device)
    bins = table.bins[cells[:, None], (2 * headings[:, None] + first + in_view) % DIRECTIONS]
    at_each_scale = functional.embedding_bag(
        bins + range_bins.COUNT * in_view, upload(entries.flatten(0, 1), device), mode="mean"
    )
    errors = _SCALES_IN_BINS.repeat(2) * range_bins.STEP / prediction.scale_sigma
    log_prior = upload((-3 * (errors**2 / 4).log1p()).log_softmax(0), device)
    return (power * at_each_scale + log_prior).logsumexp(1) / power
