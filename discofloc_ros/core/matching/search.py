"""Matches one image's rays against a whole floor, from coarse to fine."""

from __future__ import annotations

from typing import NamedTuple

import torch

from discofloc_ros.core.matching.places import Places
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.matching.scores import BLOCK_BLUR, CELL_BLUR, match_cells
from discofloc_ros.core.matching.volume import Volume
from discofloc_ros.core.perception.rays import Rays

# The rays of an image that stands alone are worth about this many independent ones.
INDEPENDENT_RAYS = 11.0


class Match(NamedTuple):
    """`scores` (places, HEADINGS) are mean log likelihoods, for headings that start at 0."""

    places: Places
    scores: torch.Tensor

    def dafpm(self) -> Volume:
        weights = (self.scores - self.scores.max()).mul_(INDEPENDENT_RAYS).exp_()
        return Volume.of(self.places, weights.mul_(self.places.prior[:, None]))


def search(table: RayTable, rays: Rays | None) -> Match:
    """Scores every block, and the cells of the best ones. Without rays, all are alike."""
    grid = table.grid
    if rays is None:
        places = Places.likeliest(grid, grid.blocks.prior)
        return Match(places, torch.zeros_like(Volume.uniform(places).probability))
    rough = match_cells(table, grid.hearts, rays, 0.0, BLOCK_BLUR)
    places = Places.likeliest(grid, rough.amax(1))
    return Match(places, torch.cat([match_cells(table, places.cells, rays, 0.0, CELL_BLUR), rough]))
