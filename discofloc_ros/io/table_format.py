"""A ray table as safetensors bytes: for a topic, beside its map, or in the cache."""

from __future__ import annotations

import hashlib
import logging
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry import range_bins
from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.matching.grid import Grid
from discofloc_ros.core.matching.ray_table import DIRECTIONS, Progress, RayTable
from discofloc_ros.io.atomic import write_atomically
from discofloc_ros.io.cache import cache_folder
from discofloc_ros.io.documents import reading

FORMAT_VERSION = 2
_SUFFIX = ".rays.safetensors"
# A SLAM map changes all the time, and must not fill the disk.
TABLES_CACHED = 16
_log = logging.getLogger(__name__)


def table_path(map_path: Path) -> Path:
    return map_path.with_suffix(_SUFFIX)


def is_table(path: Path) -> bool:
    """By its header alone, so that one that is stale or cut short counts too."""
    with path.open("rb") as file:
        return b'"bins":' in file.read(1000)


def table_to_bytes(table: RayTable) -> bytes:
    # Neighbouring directions have nearly the same range, so their differences pack well.
    steps = np.diff(table.bins.cpu().numpy(), axis=1, prepend=np.uint8(0))
    packer = zlib.compressobj(strategy=zlib.Z_RLE)
    packed = packer.compress(steps.data) + packer.flush()
    parts = {"map": _identity(table.grid), "rules": _rules(table.grid)}
    parts |= {"bins": packed, "checksum": _digest(packed)}
    arrays = {name: np.frombuffer(part, np.uint8) for name, part in parts.items()}
    return safetensors.numpy.save(arrays | {"format_version": np.array([FORMAT_VERSION])})


def table_from_bytes(content: bytes, grid: Grid) -> RayTable:
    """Raises `InputError` or `SafetensorError` unless it is a whole table of this very map."""
    arrays = safetensors.numpy.load(content)
    version = arrays.get("format_version", np.empty(0)).tolist()
    if version not in ([1], [FORMAT_VERSION]):
        raise InputError(f"not a ray table of format version 1 to {FORMAT_VERSION}")
    names = "map", "rules", "bins", "checksum"
    identity, rules, packed, checksum = (arrays.get(name, np.empty(0)).tobytes() for name in names)
    if identity != _identity(grid):
        raise InputError("it belongs to another map")
    if (_rules_of_version_1(grid.plan) if version == [1] else rules) != _rules(grid):
        raise InputError("it was cast under other rules, and `discofloc table` renews it")
    with suppress(zlib.error, ValueError):
        steps = zlib.decompressobj().decompress(packed, len(grid) * DIRECTIONS)
        bins = np.frombuffer(steps, np.uint8).reshape(len(grid), DIRECTIONS).cumsum(1, np.uint8)
        if checksum == _digest(packed) and bins.max() < range_bins.COUNT:
            return RayTable(grid, torch.from_numpy(bins).to(grid.device))
    raise InputError("it is damaged")


def stored_or_cast(grid: Grid, map_path: Path | None, progress: Progress = iter) -> RayTable:
    """The table that `discofloc table` left beside the map, the cached one, or else a new one."""
    return _with_bytes(grid, map_path, progress)[0]


def stored_or_cast_bytes(grid: Grid, map_path: Path | None, progress: Progress = iter) -> bytes:
    return _with_bytes(grid, map_path, progress)[1]


def _with_bytes(grid: Grid, map_path: Path | None, progress: Progress) -> tuple[RayTable, bytes]:
    cached = cache_folder() / f"{_digest(_identity(grid) + _rules(grid)).hex()}{_SUFFIX}"
    for path in [table_path(map_path), cached] if map_path else [cached]:
        try:
            with reading(path), suppress(FileNotFoundError, NotADirectoryError):
                content = path.read_bytes()
                return table_from_bytes(content, grid), content
        except InputError as error:
            _log.warning("%s; it is not used", error)
    table = RayTable.cast(grid, progress)
    content = table_to_bytes(table)
    try:
        _keep(cached, content)
    except (OSError, InputError) as error:
        _log.warning("the ray table cannot be cached, so set ROS_HOME: %s", error)
    return table, content


def _keep(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content)
    others = set(path.parent.glob(f"*{_SUFFIX}")) - {path}
    for old in sorted(others, key=lambda file: -file.stat().st_mtime)[TABLES_CACHED - 1 :]:
        old.unlink(missing_ok=True)


def _identity(grid: Grid) -> bytes:
    return _digest(grid.plan.fingerprint.encode() + grid.blocks.row_col.cpu().numpy().tobytes())


def _rules(grid: Grid) -> bytes:
    """What the rays met and how they were stored, and so every threshold that had a say."""
    scales = grid.side_m, DIRECTIONS, range_bins.COUNT, range_bins.MIN_M, range_bins.MAX_M
    return _digest(np.packbits(grid.plan.structure).tobytes() + np.array(scales).tobytes())


def _rules_of_version_1(plan: FloorPlan) -> bytes:
    """It stored none. It looked past small obstacles where any small walls were many."""
    few = (plan.blobs(plan.walls)[1] < 0.9).sum() < 0.1 * plan.floor.sum() * plan.resolution_m**2
    structure = plan.obstacles if few else plan.larger_than(0.9, plan.obstacles)
    return _digest(np.packbits(structure).tobytes() + np.array((0.2, 144, 128, 0.1, 25)).tobytes())


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()
