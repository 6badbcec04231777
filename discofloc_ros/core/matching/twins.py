"""Places that the plan draws alike, such as a hotel's rooms. They may be furnished alike too."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import torch
from scipy import fft

from discofloc_ros.core.device import upload
from discofloc_ros.core.geometry import range_bins
from discofloc_ros.core.geometry.pose import NEAR_M, NEAR_RAD, Pose, wrap
from discofloc_ros.core.matching.cells import CELL_M, DIRECTION_STEP, DIRECTIONS
from discofloc_ros.core.matching.ray_table import RayTable

_RANGES_M = np.exp(range_bins.LOG_CENTRES).astype(np.float32)
_CELLS_COMPARED, _CELLS_AT_ONCE = 1500, 20_000
_MOST_TWINS = 10
# A twin may lie half a cell from the middle of its cell, and the table rounds its ranges.
_ALIKE_IN_THE_TABLE_M, _ALIKE_M, _ALIKE_SHARE, _ROUGH_SLACK = 0.2, 0.1, 0.05, 0.15
_WITHIN_A_CELL = CELL_M / 3 * np.array([(x, y, 0) for x in (-1, 0, 1) for y in (-1, 0, 1)])


class Twins:
    def __init__(self, table: RayTable) -> None:
        self._table = table

    def of(self, camera_in_plan: Pose, least_likeness: float) -> list[Pose]:
        """Other poses from which this share of the walls all around is the same, best first."""
        xy, bins, outlines = self._cells
        own = int(np.square(xy - np.array(camera_in_plan[:2], "f")).sum(axis=1).argmin())
        apart = np.abs(outlines - outlines[own]).sum(axis=1)
        cells = apart.argpartition(min(_CELLS_COMPARED, len(apart) - 1))[:_CELLS_COMPARED]
        ours, theirs = _RANGES_M[bins[own]], _RANGES_M[bins[cells]]
        spectra = fft.rfft(np.sqrt(theirs)) * fft.rfft(np.sqrt(ours)).conj()
        fit, turns = fft.irfft(spectra), wrap(DIRECTION_STEP * np.arange(DIRECTIONS))
        is_near = np.linalg.norm(xy[cells] - xy[own], axis=1) < 1.5 * NEAR_M
        steps = np.where(is_near[:, None] & (np.abs(turns) < 2 * NEAR_RAD), -np.inf, fit).argmax(1)
        turned = np.take_along_axis(
            theirs, (np.arange(DIRECTIONS) + steps[:, None]) % DIRECTIONS, 1
        )
        rough = _likeness(ours, turned, _ALIKE_IN_THE_TABLE_M)
        rivals: list[Pose] = []
        for best in np.argsort(-rough)[: np.count_nonzero(rough > least_likeness - _ROUGH_SLACK)]:
            x, y = xy[cells[best]].tolist()
            pose = Pose(x, y, float(turns[steps[best]]))
            if len(rivals) < _MOST_TWINS and not any(map(pose.is_near, rivals)):
                rivals.append(pose)
        return [
            rival._replace(yaw=wrap(rival.yaw + camera_in_plan.yaw))
            for rival in rivals
            if self._closely(ours, rival) >= least_likeness
        ]

    def _closely(self, ours: np.ndarray, rival: Pose) -> float:
        """The likeness at the best pose within the rival's cell, whose yaw is its turn."""
        grid = self._table.grid
        poses = upload(_WITHIN_A_CELL + rival, grid.device)
        angles = poses[:, 2:] + DIRECTION_STEP * torch.arange(DIRECTIONS, device=grid.device)
        ranges_m = grid.caster.cast(poses[:, None, :2], angles, range_bins.MAX_M).cpu().numpy()
        return float(_likeness(ours, ranges_m.clip(max=range_bins.MAX_M), _ALIKE_M).max())

    @cached_property
    def _cells(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Positions (cells, 2), ranges (cells, DIRECTIONS), and outlines that no turn changes."""
        bins = self._table.bins.cpu()
        moments = (torch.std_mean(some.float(), 1) for some in bins.split(_CELLS_AT_ONCE))
        outlines = torch.cat([torch.stack(pair, 1) for pair in moments])
        return self._table.grid.xy.cpu().numpy(), bins.numpy(), outlines.numpy()


def _likeness(ours: np.ndarray, theirs: np.ndarray, slack_m: float) -> np.ndarray:
    """(n,): the share of the ranges (DIRECTIONS,) that each of those (n, DIRECTIONS) has too."""
    alike = np.abs(theirs - ours) < slack_m + _ALIKE_SHARE * ours
    # Far walls are much of a picture, although few directions meet them.
    weights = np.sqrt(np.maximum(theirs, ours))
    return (alike * weights).sum(axis=1) / weights.sum(axis=1)
