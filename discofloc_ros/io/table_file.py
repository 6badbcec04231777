"""A grid's ray table, from a file or a topic, or newly cast."""

from __future__ import annotations

from pathlib import Path

import torch

from discofloc_ros.core.matching.grid import Grid
from discofloc_ros.core.matching.ray_table import Progress, RayTable
from discofloc_ros.io import table_format


def table_to_bytes(table: RayTable) -> bytes:
    return table_format.packed(table.bins.cpu().numpy(), table.grid.cells)


def table_from_bytes(content: bytes, grid: Grid) -> RayTable:
    """Raises `InputError` or `SafetensorError` unless it is a whole table of this very map."""
    bins = table_format.unpacked(content, grid.cells)
    return RayTable(grid, torch.from_numpy(bins).to(grid.device))


def stored_or_cast(grid: Grid, map_path: Path | None, progress: Progress = iter) -> RayTable:
    """The table that `discofloc table` left beside the map, the cached one, or else a new one."""
    table = table_format.stored_or_made(
        grid.cells, map_path, lambda: RayTable.cast(grid, progress).bins.cpu().numpy()
    )
    return RayTable(grid, torch.from_numpy(table.bins).to(grid.device))
