"""The histogram filter's motion step, which also moves its attention.

Probability passes between cells and blocks as the likeliest blocks change, so none is pruned.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch

from discofloc_ros.core.constants import FITTED, MotionModel
from discofloc_ros.core.device import upload
from discofloc_ros.core.geometry.pose import Pose, UncertainPose, wrap
from discofloc_ros.core.matching.cells import BLOCK_CELLS, CELL_M, HEADING_STEP, HEADINGS
from discofloc_ros.core.matching.grid import Grid, Lattice
from discofloc_ros.core.matching.places import (
    REFINED_WHILE_SEARCHING,
    REFINED_WHILE_TRACKING,
    Places,
    shared_out,
    watched_blocks,
)
from discofloc_ros.core.matching.volume import Volume

_FOCUS_M = 1.0


def belief_around(
    grid: Grid, camera_in_plan: UncertainPose, rivals: Sequence[tuple[float, UncertainPose]] = ()
) -> Volume:
    """Each rival comes with its odds against `camera_in_plan`."""
    places, first_heading = [(1.0, camera_in_plan), *rivals], camera_in_plan.pose.yaw
    headings = first_heading + HEADING_STEP * np.arange(HEADINGS)
    positions, directions = [], []
    for weight, place in places:
        pose, covariance = place.widened(CELL_M / 2, HEADING_STEP / 2)
        offsets = grid.xy - upload(np.array(pose[:2]), grid.device)
        information = upload(np.linalg.inv(covariance[:2, :2]), grid.device)
        position = (-0.5 * (offsets @ information * offsets).sum(1)).exp() * (grid.prior > 0)
        direction = np.exp(-0.5 * wrap(headings - pose.yaw) ** 2 / covariance[2, 2])
        positions.append(position / position.sum().clamp(min=1e-30))
        directions.append(weight * direction / direction.sum())
    of_cells = torch.stack(positions, 1)
    of_blocks = of_cells.view(-1, BLOCK_CELLS, len(places)).sum(1)
    where = Places.likeliest(grid, of_blocks.sum(1))
    weights = where.joined(of_cells[where.cells], of_blocks) @ upload(
        np.array(directions), grid.device
    )
    return Volume.of(where, weights, first_heading)


def weighed(belief: Volume, scores: torch.Tensor, power: float) -> tuple[Volume, torch.Tensor]:
    """The belief after rays with these `scores`, which it takes over, and their log evidence."""
    weights = scores.mul_(power).exp_().mul_(belief.probability)
    log_evidence = weights.sum().log()
    return Volume.of(belief.places, weights, belief.first_heading), log_evidence


def with_kidnapping(belief: Volume, chance: float) -> Volume:
    """The robot may have been put down anywhere that is watched. Takes `belief` over."""
    prior = belief.places.prior
    weights = belief.probability.add_(prior[:, None] * (chance / HEADINGS / prior.sum()))
    return Volume.of(belief.places, weights, belief.first_heading)


def propagated(
    belief: Volume,
    step: UncertainPose,
    tracked: Pose | None = None,
    model: MotionModel = FITTED.motion,
    focus: Sequence[Pose] = (),
) -> Volume:
    """The belief after the camera has made `step` in its own frame.

    With a `tracked` pose, only its surroundings are watched. Those of the poses in `focus` are
    refined, however unlikely. The headings turn with the robot instead of being resampled, which
    would blur them.
    """
    grid, (pose, covariance) = belief.grid, step
    watched = watched_blocks(grid, tracked and tracked @ pose)
    refined = REFINED_WHILE_TRACKING if tracked else REFINED_WHILE_SEARCHING
    widened = len(watched) > len(belief.places.watched)
    centres = upload(np.array([place[:2] for place in focus]).reshape(-1, 2), grid.device)
    focused = (torch.cdist(grid.blocks.xy[watched], centres) < _FOCUS_M).any(1)
    cos, sin = np.cos(belief.headings), np.sin(belief.headings)
    variance_m2 = (covariance[0, 0] + covariance[1, 1]) / 2
    for axis, metres in ((1, cos * pose.x - sin * pose.y), (0, sin * pose.x + cos * pose.y)):
        belief = _along_one_axis(belief, watched, refined, focused, axis, metres, variance_m2)

    offsets, kernel = _kernels(np.zeros(1), covariance[2, 2] / HEADING_STEP**2)
    blur = sum(np.roll(np.eye(HEADINGS), o, 1) * k for o, k in zip(offsets, kernel, strict=True))
    weights = belief.probability @ upload(np.asarray(blur), grid.device)
    # Obstacles count by the distance driven through them, so standing still changes nothing.
    driven = min(math.hypot(pose.x, pose.y) / CELL_M, 1)
    weights *= belief.places.sampled(grid.prior)[:, None] ** driven
    escape = model.kidnap_chance_out_of_sight if widened else model.kidnap_chance
    return with_kidnapping(
        Volume(belief.places, weights, wrap(belief.first_heading + pose.yaw)), escape
    )


def _along_one_axis(
    belief: Volume,
    watched: torch.Tensor,
    refined: int,
    focused: torch.Tensor,
    axis: int,
    metres: np.ndarray,
    variance_m2: float,
) -> Volume:
    """Moves the belief block by block to see where it goes, and there again cell by cell."""
    grid, before = belief.grid, belief.places
    shifted = partial(_shifted, axis=axis, metres=metres, variance_m2=variance_m2)
    of_cells, of_blocks = before.parted(belief.probability)
    pooled = of_blocks.index_add(0, before.chosen, of_cells.view(-1, BLOCK_CELLS, HEADINGS).sum(1))
    rough = shifted(grid.blocks, before.watched, pooled, watched)
    places = Places.likeliest(grid, rough.sum(1) + focused, watched, refined)
    blocks = watched[places.chosen]
    fine = shifted(grid, before.cells, of_cells, places.cells)
    fine += shared_out(grid, blocks, shifted(grid.blocks, before.watched, of_blocks, blocks))
    return Volume(places, places.joined(fine, rough), belief.first_heading)


def _shifted(
    lattice: Lattice,
    sources: torch.Tensor,
    weights: torch.Tensor,
    targets: torch.Tensor,
    axis: int,
    metres: np.ndarray,
    variance_m2: float,
) -> torch.Tensor:
    """What arrives (targets, HEADINGS) when each heading's weights move by its own `metres`."""
    device = lattice.device
    offsets, kernels = _kernels(metres / lattice.side_m, variance_m2 / lattice.side_m**2)
    row_of = torch.full((len(lattice) + 1,), len(sources), dtype=torch.int32, device=device)
    row_of[sources] = torch.arange(len(sources), dtype=torch.int32, device=device)
    origins = row_of[lattice.neighbours(targets, upload(-offsets, device), axis)]
    padded = torch.cat([weights, torch.zeros_like(weights[:1])])
    arrived = weights.new_zeros(len(targets), HEADINGS)
    for rows, kernel in zip(origins, upload(kernels, device), strict=True):
        arrived.addcmul_(padded.index_select(0, rows), kernel)
    return arrived


def _kernels(means: np.ndarray, variance: float) -> tuple[np.ndarray, np.ndarray]:
    """Whole offsets (k,) and weights (k, means) of these means and at least this variance."""
    reach = math.ceil(np.abs(means).max() + 4 * math.sqrt(variance)) + 1
    offsets = np.arange(-reach, reach + 1)
    apart = offsets[:, None] - means
    if variance > 0.5:
        kernels = np.exp(-0.5 * apart**2 / variance)
    else:
        # A sampled Gaussian this narrow would have the wrong mean.
        kernels = (1 - np.abs(apart)).clip(0)
        missing = (variance - (kernels * apart**2).sum(axis=0)).clip(0)
        kernels += missing / 2 * np.diff(kernels, 2, axis=0, prepend=0, append=0)
    used = kernels.max(axis=1) > 1e-4
    return offsets[used], kernels[used] / kernels[used].sum(axis=0)
