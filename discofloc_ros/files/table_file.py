"""A ray table as safetensors bytes, for a file or a topic."""

from __future__ import annotations

import hashlib
import logging
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch

from discofloc_ros.errors import InputError
from discofloc_ros.files.documents import reading
from discofloc_ros.matching.grid import Grid
from discofloc_ros.matching.ray_table import DIRECTIONS, RayTable

FORMAT_VERSION = 1
_log = logging.getLogger(__name__)


def table_path(map_path: Path) -> Path:
    return map_path.with_suffix(".rays.safetensors")


def table_to_bytes(table: RayTable) -> bytes:
    bins = table.bins.cpu().numpy()
    return safetensors.numpy.save(
        {
            "format_version": np.array([FORMAT_VERSION]),
            "map": _digest(table.grid.plan.fingerprint.encode(), table.grid.row_col.cpu().numpy()),
            "bins": bins,
            "checksum": _digest(b"", bins),
        }
    )


def table_from_bytes(content: bytes, grid: Grid) -> RayTable:
    """Raises `InputError` or `SafetensorError` unless it is a whole table of this very map."""
    arrays = safetensors.numpy.load(content)
    if not np.array_equal(arrays.get("format_version", []), [FORMAT_VERSION]):
        raise InputError(f"not a ray table of format version {FORMAT_VERSION}")
    expected = _digest(grid.plan.fingerprint.encode(), grid.row_col.cpu().numpy())
    if not np.array_equal(arrays.get("map", []), expected):
        raise InputError("it belongs to another map")
    bins = arrays.get("bins", np.empty(0))
    whole = bins.shape == (len(grid), DIRECTIONS) and bins.dtype == np.uint8
    if not whole or not np.array_equal(arrays.get("checksum", []), _digest(b"", bins)):
        raise InputError("it is damaged")
    return RayTable(grid, torch.tensor(bins, device=grid.device))


def stored_or_cast(grid: Grid, map_path: Path, show_progress: bool = False) -> RayTable:
    """The table that `discofloc table` left beside the map, or else a new one."""
    path = table_path(map_path)
    if path.exists():
        try:
            with reading(path):
                return table_from_bytes(path.read_bytes(), grid)
        except InputError as error:
            _log.warning("%s; casting a new table", error)
    return RayTable.cast(grid, show_progress)


def _digest(prefix: bytes, array: np.ndarray) -> np.ndarray:
    return np.frombuffer(hashlib.sha256(prefix + array.tobytes()).digest(), np.uint8)
