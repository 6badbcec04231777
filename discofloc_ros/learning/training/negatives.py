"""The places that the contrastive model learns to tell from the true one."""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
from pydantic import BaseModel, ConfigDict, Field

from discofloc_ros.core.geometry.pose import wrap
from discofloc_ros.core.matching.cells import HEADING_STEP, HEADINGS
from discofloc_ros.core.matching.grid import Grid
from discofloc_ros.core.matching.volume import MODE_ANGLE, Volume

NEGATIVE_DISTANCE_M = 1.5, 3.0
PEAKS, _PEAKS_CONSIDERED = 16, 40
_RIGHT_M, _LEAST_MASS = 0.8, 1e-3


class PaperNegatives(BaseModel):
    """The switches of the paper's Tables 3 and 4."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    nearby_negative: bool = Field(True, description="I-Pos-N: a crop 1.5 to 3 m away")
    reversed_negative: bool = Field(True, description="Ori-N: a crop that faces backwards")
    position_slack: float = Field(0.5, ge=0, le=1, description="P-Pert: metres; 0 turns it off")
    heading_slack: float = Field(0.26, ge=0, le=1, description="A-Pert: radians; 0 turns it off")

    def poses(self, camera_in_plan: torch.Tensor) -> torch.Tensor:
        """For true poses (n, 3): a perturbed positive, and then the negatives (n, places, 3)."""
        poses = camera_in_plan[:, None].repeat(1, 3, 1)
        distance = self.position_slack * torch.rand(len(poses), 3)
        distance[:, 1].uniform_(*NEGATIVE_DISTANCE_M)
        direction = math.tau * torch.rand_like(distance)
        poses[..., 0] += distance * direction.cos()
        poses[..., 1] += distance * direction.sin()
        poses[..., 2] += self.heading_slack * (2 * torch.rand_like(distance) - 1)
        poses[:, 2, 2] += math.pi
        return poses[:, torch.tensor([True, self.nearby_negative, self.reversed_negative])]


class Peaks(NamedTuple):
    """`poses` (PEAKS, 3), `log_mass` (PEAKS,) and `is_right` (PEAKS,)."""

    poses: torch.Tensor
    log_mass: torch.Tensor
    is_right: torch.Tensor


def along_the_drive(grid: Grid, cameras_in_plan: torch.Tensor) -> torch.Tensor:
    """(cells, HEADINGS): whether a state is near one of these poses (n, 3)."""
    headings = HEADING_STEP * torch.arange(HEADINGS, device=grid.device)
    near = torch.zeros(len(grid), HEADINGS, device=grid.device)
    for poses in cameras_in_plan.to(grid.device).split(100):
        close = (torch.cdist(grid.xy, poses[:, :2]) < _RIGHT_M).float()
        near += close @ (wrap(headings - poses[:, 2:]).abs() < MODE_ANGLE).float()
    return near > 0


def dafpm_peaks(dafpm: Volume, camera_in_plan: torch.Tensor) -> Peaks:
    """The DAFPM's best places; where there are too few, the last repeats with no mass."""
    modes = dafpm.modes(_PEAKS_CONSIDERED)
    mass, order = torch.from_numpy(modes.mass).float().topk(min(PEAKS, len(modes.mass)))
    seats = torch.arange(PEAKS)
    taken, seats = seats < len(mass), seats.clamp(max=len(mass) - 1)
    poses = torch.from_numpy(modes.poses).float()[order][seats]
    offsets = poses - camera_in_plan
    is_right = (offsets[:, :2].norm(dim=1) < _RIGHT_M) & (wrap(offsets[:, 2]).abs() < MODE_ANGLE)
    log_mass = torch.where(taken, mass[seats].clamp(min=_LEAST_MASS).log(), -math.inf)
    return Peaks(poses, log_mass, is_right & taken)
