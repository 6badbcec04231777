"""The part of a floor that is looked at, and how closely."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import torch

from discofloc_ros.core.device import upload
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.matching.cells import BLOCK_CELLS
from discofloc_ros.core.matching.grid import Grid

# A block is 0.36 m². The counts are fixed, so that no shape depends on what a device computes.
REFINED_WHILE_SEARCHING, REFINED_WHILE_TRACKING = 1500, 150
_WATCHED_WHILE_TRACKING = 2000


@dataclass(frozen=True)
class Places:
    """`watched` are blocks of the grid. Those at the positions `chosen` are refined into cells.

    The places are the cells of the refined blocks, and then all watched blocks; there, a refined
    one is empty.
    """

    grid: Grid
    watched: torch.Tensor
    chosen: torch.Tensor

    @classmethod
    def likeliest(
        cls,
        grid: Grid,
        merit: torch.Tensor,
        watched: torch.Tensor | None = None,
        count: int = REFINED_WHILE_SEARCHING,
    ) -> Places:
        """`merit` (watched,) decides which are refined. By default the whole floor is watched."""
        watched = watched_blocks(grid) if watched is None else watched
        return cls(grid, watched, merit.topk(min(count, len(watched))).indices.sort().values)

    @cached_property
    def cells(self) -> torch.Tensor:
        within = torch.arange(BLOCK_CELLS, device=self.grid.device)
        return (BLOCK_CELLS * self.watched[self.chosen, None] + within).view(-1)

    @cached_property
    def xy(self) -> torch.Tensor:
        return torch.cat([self.grid.xy[self.cells], self.grid.blocks.xy[self.watched]])

    @cached_property
    def prior(self) -> torch.Tensor:
        return self.joined(self.grid.prior[self.cells], self.grid.blocks.prior[self.watched])

    def joined(self, of_cells: torch.Tensor, of_blocks: torch.Tensor) -> torch.Tensor:
        """Masses of the cells and of all watched blocks, as masses (places, ...)."""
        return torch.cat([of_cells, of_blocks]).index_fill_(0, self.chosen + len(of_cells), 0)

    def parted(self, values: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return values[: len(self.cells)], values[len(self.cells) :]

    def sampled(self, of_every_cell: torch.Tensor) -> torch.Tensor:
        """(places, ...), where a block has the value of its heart."""
        return of_every_cell.index_select(
            0, torch.cat([self.cells, self.grid.hearts[self.watched]])
        )


def watched_blocks(grid: Grid, near: Pose | None = None) -> torch.Tensor:
    """All blocks; or, for a tracked camera, those near it, where a mistake would put it."""
    if near is None or len(grid.blocks) <= _WATCHED_WHILE_TRACKING:
        return torch.arange(len(grid.blocks), device=grid.device)
    x, y = (grid.blocks.xy - upload(torch.tensor(near[:2]), grid.device)).T
    return (x * x + y * y).topk(_WATCHED_WHILE_TRACKING, largest=False).indices.sort().values


def shared_out(grid: Grid, blocks: torch.Tensor, mass: torch.Tensor) -> torch.Tensor:
    """The mass (blocks, n) of these blocks, as that of their cells (9 blocks, n)."""
    shares = grid.prior.view(-1, BLOCK_CELLS)[blocks] / grid.blocks.prior[blocks, None]
    return (shares[..., None] * mass[:, None]).flatten(0, 1)
