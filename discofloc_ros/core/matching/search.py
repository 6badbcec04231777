"""Matches one image's rays against a whole floor, from coarse to fine."""

from __future__ import annotations

from typing import NamedTuple

import torch

from discofloc_ros.core.constants import FITTED
from discofloc_ros.core.matching.places import Places
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.matching.rays import Rays
from discofloc_ros.core.matching.scores import BLOCK_BLUR, CELL_BLUR, match_cells
from discofloc_ros.core.matching.volume import Volume


class Match(NamedTuple):
    """`scores` (places, HEADINGS) are mean log likelihoods, for headings that start at 0."""

    places: Places
    scores: torch.Tensor

    def dafpm(self, power: float = FITTED.evidence.rays_alone) -> Volume:
        """`power` is how many independent rays the image is worth."""
        weights = (self.scores - self.scores.max()).mul_(power).exp_()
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
