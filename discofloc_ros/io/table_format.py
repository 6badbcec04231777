"""A ray table as safetensors bytes: for a topic, beside its map, or in the cache."""

from __future__ import annotations

import hashlib
import logging
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry import range_bins
from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.matching.cells import CELL_M, DIRECTIONS, Cells
from discofloc_ros.io.atomic import write_atomically
from discofloc_ros.io.cache import cache_folder
from discofloc_ros.io.documents import reading

FORMAT_VERSION = 2
_SUFFIX = ".rays.safetensors"
# A SLAM map changes all the time, and must not fill the disk.
TABLES_CACHED = 16
_PIECES = 8
_log = logging.getLogger(__name__)


class Stored(NamedTuple):
    bins: np.ndarray
    content: bytes


def table_path(map_path: Path) -> Path:
    return map_path.with_suffix(_SUFFIX)


def is_table(path: Path) -> bool:
    """By its header alone, so that one that is stale or cut short counts too."""
    with path.open("rb") as file:
        return b'"bins":' in file.read(1000)


def packed(bins: np.ndarray, cells: Cells) -> bytes:
    """`bins` are (cells, DIRECTIONS)."""
    packer, pieces = zlib.compressobj(strategy=zlib.Z_RLE), []
    for rows in _in_pieces(bins):
        # Neighbouring directions have nearly the same range, so their differences pack well.
        pieces.append(packer.compress(np.diff(rows, axis=1, prepend=np.uint8(0)).data))
    stream = b"".join([*pieces, packer.flush()])
    parts = {"map": _identity(cells), "rules": _rules(cells)}
    parts |= {"bins": stream, "checksum": _digest(stream)}
    arrays = {name: np.frombuffer(part, np.uint8) for name, part in parts.items()}
    return safetensors.numpy.save(arrays | {"format_version": np.array([FORMAT_VERSION])})


def unpacked(content: bytes, cells: Cells) -> np.ndarray:
    """Raises `InputError` or `SafetensorError` unless it is a whole table of this very map."""
    arrays = safetensors.numpy.load(content)
    version = arrays.get("format_version", np.empty(0)).tolist()
    if version not in ([1], [FORMAT_VERSION]):
        raise InputError(f"not a ray table of format version 1 to {FORMAT_VERSION}")
    names = "map", "rules", "bins", "checksum"
    identity, rules, stream, checksum = (arrays.get(name, np.empty(0)).tobytes() for name in names)
    if identity != _identity(cells):
        raise InputError("it belongs to another map")
    if (_rules_of_version_1(cells.plan) if version == [1] else rules) != _rules(cells):
        raise InputError("it was cast under other rules, and `discofloc table` renews it")
    with suppress(zlib.error, ValueError):
        bins = np.empty((len(cells), DIRECTIONS), np.uint8)
        unpacker, left = zlib.decompressobj(), stream
        for rows in _in_pieces(bins):
            steps, left = unpacker.decompress(left, rows.size), unpacker.unconsumed_tail
            np.frombuffer(steps, np.uint8).reshape(rows.shape).cumsum(1, np.uint8, out=rows)
        if checksum == _digest(stream) and bins.max() < range_bins.COUNT:
            return bins
    raise InputError("it is damaged")


def stored_or_made(cells: Cells, map_path: Path | None, cast: Callable[[], np.ndarray]) -> Stored:
    """A table that had to be cast is cached."""
    if (table := _stored(cells, map_path)) is None:
        bins = cast()
        table = Stored(bins, packed(bins, cells))
        _cache(cells, table.content)
    return table


def _stored(cells: Cells, map_path: Path | None) -> Stored | None:
    """The table that `discofloc table` left beside the map, or else the cached one."""
    cached = _path_in_cache(cells)
    for path in [table_path(map_path), cached] if map_path else [cached]:
        try:
            with reading(path), suppress(FileNotFoundError, NotADirectoryError):
                content = path.read_bytes()
                return Stored(unpacked(content, cells), content)
        except InputError as error:
            _log.warning("%s; it is not used", error)
    return None


def _cache(cells: Cells, content: bytes) -> None:
    path = _path_in_cache(cells)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
        others = set(path.parent.glob(f"*{_SUFFIX}")) - {path}
        with suppress(FileNotFoundError):  # Another process is clearing up too.
            for old in sorted(others, key=lambda file: -file.stat().st_mtime)[TABLES_CACHED - 1 :]:
                old.unlink()
    except (OSError, InputError) as error:
        _log.warning("the ray table cannot be cached, so set ROS_HOME: %s", error)


def _in_pieces(bins: np.ndarray) -> list[np.ndarray]:
    """Views of its rows, so that a large table is never in memory twice."""
    return np.array_split(bins, min(_PIECES, len(bins)))


def _path_in_cache(cells: Cells) -> Path:
    return cache_folder() / f"{_digest(_identity(cells) + _rules(cells)).hex()}{_SUFFIX}"


def _identity(cells: Cells) -> bytes:
    return _digest(cells.plan.fingerprint.encode() + cells.blocks.tobytes())


def _rules(cells: Cells) -> bytes:
    """What the rays met and how they were stored, and so every threshold that had a say."""
    scales = CELL_M, DIRECTIONS, range_bins.COUNT, range_bins.MIN_M, range_bins.MAX_M
    return _digest(np.packbits(cells.plan.structure).tobytes() + np.array(scales).tobytes())


def _rules_of_version_1(plan: FloorPlan) -> bytes:
    """It stored none. It looked past small obstacles where any small walls were many."""
    few = (plan.blobs(plan.walls)[1] < 0.9).sum() < 0.1 * plan.floor.sum() * plan.resolution_m**2
    structure = plan.obstacles if few else plan.larger_than(0.9, plan.obstacles)
    return _digest(np.packbits(structure).tobytes() + np.array((0.2, 144, 128, 0.1, 25)).tobytes())


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()
