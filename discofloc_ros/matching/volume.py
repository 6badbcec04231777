"""A probability for every cell and heading, and its peaks."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np
import torch

from discofloc_ros.geometry.pose import Pose, UncertainPose, wrap
from discofloc_ros.matching.grid import CELL_M, HEADING_STEP, HEADINGS, Grid

MODE_RADIUS_M, MODE_ANGLE = 0.6, math.radians(30)
_STATES_CONSIDERED = 6000
_NEGLIGIBLE = 1e-4


@dataclass(frozen=True)
class Modes:
    """`poses` (modes, 3) of the camera in the plan, their `cells` and their `mass`.

    `states` are flat indices into the volume, and `owner` the mode that each belongs to.
    """

    poses: torch.Tensor
    cells: torch.Tensor
    mass: torch.Tensor
    states: torch.Tensor
    owner: torch.Tensor


@dataclass(frozen=True)
class Volume:
    """`probability` (cells, HEADINGS) of the camera's pose. Headings start at `first_heading`."""

    grid: Grid
    probability: torch.Tensor
    first_heading: float = 0.0

    @classmethod
    def of(cls, grid: Grid, weights: torch.Tensor, first_heading: float = 0.0) -> Volume:
        return cls(grid, weights / weights.sum(), first_heading)

    @classmethod
    def uniform(cls, grid: Grid, first_heading: float = 0.0) -> Volume:
        return cls.of(grid, grid.prior[:, None].expand(-1, HEADINGS), first_heading)

    @property
    def headings(self) -> torch.Tensor:
        return self.first_heading + HEADING_STEP * torch.arange(HEADINGS, device=self.grid.device)

    def times(self, weights: torch.Tensor) -> Volume:
        return Volume.of(self.grid, self.probability * weights, self.first_heading)

    def image(self, fill: float = 0.0) -> np.ndarray:
        """(rows, columns): the probability of each position, whatever the heading."""
        return self.grid.image(self.probability.sum(1), fill)

    def modes(self, count: int) -> Modes:
        """The best states, which crowd into few peaks, merged into at most `count` places."""
        best_cells = self.probability.amax(1).topk(min(_STATES_CONSIDERED, len(self.grid)))
        above = max(float(best_cells.values[-1]) / 10, float(best_cells.values[0]) * _NEGLIGIBLE)
        states = (self.probability.view(-1) >= above).nonzero()[:, 0]
        mass, order = self.probability.view(-1)[states].topk(min(_STATES_CONSIDERED, len(states)))
        states = states[order]
        x, y = self.grid.xy[states // HEADINGS].cpu().numpy().T
        yaw = self.headings[states % HEADINGS].cpu().numpy()
        cos, sin = np.cos(yaw), np.sin(yaw)
        owner, free = np.full(len(states), -1), np.arange(len(states))
        peaks: list[int] = []
        while len(free) and len(peaks) < count:
            peak = free[0]
            near = (x[free] - x[peak]) ** 2 + (y[free] - y[peak]) ** 2 < MODE_RADIUS_M**2 + 1e-3
            near &= cos[free] * cos[peak] + sin[free] * sin[peak] > math.cos(MODE_ANGLE) - 1e-3
            owner[free[near]], free = len(peaks), free[~near]
            peaks.append(peak)
        owners = torch.from_numpy(owner).to(states.device)
        owned = owners >= 0
        return Modes(
            torch.from_numpy(np.stack([x, y, yaw], 1)[peaks]),
            states[peaks] // HEADINGS,
            mass.new_zeros(len(peaks)).index_add(0, owners[owned], mass[owned]),
            states[owned],
            owners[owned],
        )

    def best(self, radius_m: float = 1.0) -> tuple[UncertainPose, float]:
        """The mean and spread around the heaviest mode, and the probability that lies there."""
        modes = self.modes(8)
        return self.around(Pose(*modes.poses[modes.mass.argmax()].tolist()), radius_m)

    def densest(self) -> UncertainPose:
        """The metre that holds most, whatever the heading: along one wall, no mode stands out."""
        offsets_m = CELL_M * np.hypot(*np.mgrid[-5:6, -5:6])
        disc = (1 / (1 + np.exp((offsets_m - 0.8) / 0.13))).astype(np.float32)
        nearby = cv2.filter2D(self.image(), -1, disc, borderType=cv2.BORDER_CONSTANT)
        row, column = np.unravel_index(nearby.argmax(), nearby.shape)
        x, y = CELL_M * (float(column) + 0.5), CELL_M * (float(row) + 0.5)
        by_heading = self.probability[self._offsets(Pose(x, y))[0].norm(dim=1) <= 1].sum(0)
        return self.around(Pose(x, y, float(self.headings[by_heading.argmax()])))[0]

    def around(self, pose: Pose, radius_m: float = 1.0) -> tuple[UncertainPose, float]:
        """The mean and spread within `radius_m` and MODE_ANGLE of `pose`, and the probability."""
        offsets, turns = self._offsets(pose)
        near = offsets.norm(dim=1) <= radius_m
        weights = self.probability[near] * (turns.abs() <= MODE_ANGLE)
        mass = float(weights.sum())
        mean, second = _moments(weights / max(mass, 1e-30), offsets[near], turns)
        within_a_state = np.diag([CELL_M**2, CELL_M**2, HEADING_STEP**2]) / 12
        x, y, yaw = (pose + mean).tolist()
        covariance = second - np.outer(mean, mean) + within_a_state
        return UncertainPose(Pose(x, y, wrap(yaw)), covariance), mass

    def with_rivals(self, place: UncertainPose, radius_m: float = 1.0) -> UncertainPose:
        """The same pose, with its covariance widened by all the probability that lies elsewhere."""
        offsets, turns = self._offsets(place.pose)
        near = (offsets.norm(dim=1) <= radius_m)[:, None] & (turns.abs() <= MODE_ANGLE)
        rivals = _moments(self.probability.masked_fill(near, 0), offsets, turns)[1]
        return UncertainPose(place.pose, place.covariance + rivals)

    def _offsets(self, pose: Pose) -> tuple[torch.Tensor, torch.Tensor]:
        return self.grid.xy - self.grid.xy.new_tensor(pose[:2]), wrap(self.headings - pose.yaw)


def _moments(
    weights: torch.Tensor, offsets: torch.Tensor, turns: torch.Tensor
) -> tuple[np.ndarray, np.ndarray]:
    """The first (3,) and second (3, 3) moments of weights (cells, HEADINGS)."""
    powers = torch.stack([torch.ones_like(turns), turns, turns**2], 1)
    mass, turn, turn_squared = (weights @ powers).cpu().double().numpy().T
    xy = offsets.cpu().double().numpy()
    second = np.empty((3, 3))
    second[:2, :2], second[2, 2] = (xy.T * mass) @ xy, turn_squared.sum()
    second[:2, 2] = second[2, :2] = turn @ xy
    return np.append(mass @ xy, turn.sum()), second
