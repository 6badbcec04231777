"""A probability for every place and heading, and its peaks."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np
import torch

from discofloc_ros.core.device import upload
from discofloc_ros.core.geometry.pose import Pose, UncertainPose, wrap
from discofloc_ros.core.matching.cells import CELL_M, HEADING_STEP, HEADINGS
from discofloc_ros.core.matching.grid import Grid
from discofloc_ros.core.matching.places import Places, shared_out

MODE_RADIUS_M, MODE_ANGLE = 0.6, math.radians(30)
_CELLS_CONSIDERED, _STATES_CONSIDERED = 3000, 6000
_NEGLIGIBLE = 1e-4
# States lie exactly on the rim of a mode; rounding must not decide whether they count.
_RIM = 1e-3


@dataclass(frozen=True)
class Modes:
    """`poses` (modes, 3) of the camera in the plan, and their `mass`.

    `states` are flat indices into the volume, and `owner` the mode that each belongs to.
    """

    poses: np.ndarray
    mass: np.ndarray
    states: np.ndarray
    owner: np.ndarray


@dataclass(frozen=True)
class Volume:
    """`probability` (places, HEADINGS) of the camera's pose. Headings start at `first_heading`."""

    places: Places
    probability: torch.Tensor
    first_heading: float = 0.0

    @classmethod
    def of(cls, places: Places, weights: torch.Tensor, first_heading: float = 0.0) -> Volume:
        """Takes `weights` over: a copy costs as much as the matching did."""
        return cls(places, weights.mul_(1 / weights.sum()), first_heading)

    @classmethod
    def uniform(cls, places: Places) -> Volume:
        return cls.of(places, places.prior[:, None].repeat(1, HEADINGS))

    @property
    def grid(self) -> Grid:
        return self.places.grid

    @property
    def headings(self) -> np.ndarray:
        return self.first_heading + HEADING_STEP * np.arange(HEADINGS)

    def times(self, weights: torch.Tensor) -> Volume:
        return Volume.of(self.places, self.probability * weights, self.first_heading)

    def image(self, fill: float = 0.0) -> np.ndarray:
        """(rows, columns): the probability of each position, whatever the heading."""
        grid, places = self.grid, self.places
        of_cells, of_blocks = places.parted(self.probability.sum(1))
        everywhere = torch.zeros_like(grid.blocks.prior).index_add_(0, places.watched, of_blocks)
        mass = shared_out(
            grid, torch.arange(len(everywhere), device=grid.device), everywhere[:, None]
        )
        return grid.image(mass[:, 0].index_add_(0, places.cells, of_cells), fill)

    def modes(self, count: int) -> Modes:
        """The best states, which crowd into few peaks, merged into at most `count` places."""
        mass, states, x, y = self._best_states()
        states = states.astype(int)
        yaw = self.headings[states % HEADINGS]
        cos, sin = np.cos(yaw), np.sin(yaw)
        owner, free = np.full(len(states), -1), np.flatnonzero(mass >= mass[0] * _NEGLIGIBLE)
        peaks: list[int] = []
        while len(free) and len(peaks) < count:
            peak = free[0]
            near = (x[free] - x[peak]) ** 2 + (y[free] - y[peak]) ** 2 < MODE_RADIUS_M**2 + _RIM
            near &= cos[free] * cos[peak] + sin[free] * sin[peak] > math.cos(MODE_ANGLE) - _RIM
            owner[free[near]], free = len(peaks), free[~near]
            peaks.append(peak)
        owned = owner >= 0
        poses = np.stack([x, y, yaw], 1)[peaks]
        return Modes(poses, np.bincount(owner[owned], mass[owned]), states[owned], owner[owned])

    def best(self, peak: Pose | None = None) -> tuple[UncertainPose, float]:
        """The mean and covariance around the heaviest mode, and the probability that lies there.

        `peak` is that mode, if it is known already.
        """
        if peak is None:
            modes = self.modes(8)
            peak = Pose(*modes.poses[modes.mass.argmax()].tolist())
        return self.around(peak)

    def densest(self) -> UncertainPose:
        """The metre that holds most, whatever the heading: along one wall, no mode stands out."""
        offsets_m = CELL_M * np.hypot(*np.mgrid[-5:6, -5:6])
        disc = (1 / (1 + np.exp((offsets_m - 0.8) / 0.13))).astype(np.float32)
        nearby = cv2.filter2D(self.image(), -1, disc, borderType=cv2.BORDER_CONSTANT)
        row, column = np.unravel_index(nearby.argmax(), nearby.shape)
        x, y = CELL_M * (float(column) + 0.5), CELL_M * (float(row) + 0.5)
        by_heading = (self._offsets(Pose(x, y)).norm(dim=1) <= 1 + _RIM).float() @ self.probability
        return self.around(Pose(x, y, float(self.headings[int(by_heading.argmax())])))[0]

    def around(self, pose: Pose, radius_m: float = 1.0) -> tuple[UncertainPose, float]:
        """The mean and covariance within `radius_m` and MODE_ANGLE of `pose`, and the mass."""
        mass, first, second = self._moments(pose, radius_m, inside=True)
        mean, second = first / max(mass, 1e-30), second / max(mass, 1e-30)
        within_a_state = np.diag([CELL_M**2, CELL_M**2, HEADING_STEP**2]) / 12
        x, y, yaw = (pose + mean).tolist()
        covariance = second - np.outer(mean, mean) + within_a_state
        return UncertainPose(Pose(x, y, wrap(yaw)), covariance), mass

    def with_rivals(self, place: UncertainPose, radius_m: float = 1.0) -> UncertainPose:
        """The same pose, with its covariance widened by all the probability that lies elsewhere."""
        rivals = self._moments(place.pose, radius_m, inside=False)[2]
        return UncertainPose(place.pose, place.covariance + rivals)

    def _best_states(self) -> np.ndarray:
        """(4, states): mass, flat index, x and y, best first. The cells' only, in one download."""
        of_cells = self.places.parted(self.probability)[0]
        cells = of_cells.amax(1).topk(min(_CELLS_CONSIDERED, len(of_cells)), sorted=False).indices
        mass, at = of_cells[cells].view(-1).topk(min(_STATES_CONSIDERED, len(cells) * HEADINGS))
        cells = cells[at // HEADINGS]
        states = (cells * HEADINGS + at % HEADINGS).float()
        return torch.stack([mass, states, *self.places.xy[cells].T]).cpu().numpy()

    def _offsets(self, pose: Pose) -> torch.Tensor:
        return self.places.xy - upload(np.array(pose[:2]), self.grid.device)

    def _moments(
        self, pose: Pose, radius_m: float, inside: bool
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """Mass, first (3,) and second (3, 3) moments about `pose`, near it or of all the rest."""
        offsets, turns = self._offsets(pose), wrap(self.headings - pose.yaw)[:, None]
        powers, facing = turns ** np.arange(3), np.abs(turns) <= MODE_ANGLE + _RIM
        masks = np.hstack([powers * (facing == inside), powers * (not inside)])
        if_near, if_far = (self.probability @ upload(masks, self.grid.device)).chunk(2, 1)
        sums = if_near.where(offsets.norm(dim=1, keepdim=True) <= radius_m + _RIM, if_far).double()
        basis = torch.cat([torch.ones_like(offsets[:, :1]), offsets], 1).double()
        gram = (basis.T @ torch.cat([basis * sums[:, :1], sums[:, 1:]], 1)).cpu().numpy()
        second = np.vstack([gram[1:, 1:4], [*gram[1:, 3], gram[0, 4]]])
        return float(gram[0, 0]), gram[0, 1:4], second
