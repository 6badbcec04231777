"""One memory's SQLite file. docs/memory.md describes the format."""

from __future__ import annotations

import json
import os
import sqlite3
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.memory.keyframe import RECORD, Keyframe, records_of
from discofloc_ros.core.odometry.corners import DESCRIPTOR_NUMBERS, Corners

FORMAT_VERSION = 1
OWNER_ONLY = 0o600
# The keyframe of the saved pose.
PARKED_ID = 0
_CORNER = np.dtype([("tangent", "<f2", 2), ("depth_m", "<f2"), ("sift", "u1", DESCRIPTOR_NUMBERS)])
_TABLES = (
    "about (encoder TEXT, origin TEXT, walls BLOB)",
    "keyframes (id INTEGER PRIMARY KEY, record BLOB, crc INTEGER)",
    "corners (id INTEGER PRIMARY KEY, packed BLOB)",
)
_PATIENCE_S = 2.0


class DamagedError(Exception):
    """The file itself is bad. A full disk or a lock is `sqlite3.OperationalError`."""


class About(NamedTuple):
    """Whose embeddings these are, and the map: `walls` (n, 2) are points in the plan frame."""

    encoder: str
    plan_in_map: Pose
    walls: np.ndarray


class Database:
    """SQLite's own journal makes every write whole, across power cuts and processes."""

    def __init__(self, path: Path, about: About | None = None) -> None:
        """With `about` it can be written, and is made if absent."""
        self.path = path
        if about:
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, OWNER_ONLY))
            path.chmod(OWNER_ONLY)
        # Even a reader opens it for writing, to roll back what a power cut has left.
        uri = f"{path.absolute().as_uri()}?mode=rw"
        self._sql = sqlite3.connect(uri, timeout=_PATIENCE_S, check_same_thread=False, uri=True)
        self._run("PRAGMA trusted_schema = OFF")
        self._run(f"PRAGMA query_only = {about is None}")
        if about and not self.version:
            self._create(about)
        if self.version > FORMAT_VERSION:
            raise InputError(f"format version {self.version}; this release reads {FORMAT_VERSION}")

    @property
    def version(self) -> int:
        """0 for a file that was never filled."""
        return self._run("PRAGMA user_version")[0][0]

    def close(self) -> None:
        self._sql.close()

    def about(self) -> About:
        try:
            ((encoder, origin, walls),) = self._run("SELECT encoder, origin, walls FROM about")
            points = np.frombuffer(zlib.decompress(walls), "<f4").reshape(-1, 2)
            return About(encoder, Pose(*json.loads(origin)), points)
        except (ValueError, TypeError, zlib.error) as error:
            raise DamagedError("its map is unreadable") from error

    def records(self) -> np.ndarray:
        rows = self._run("SELECT record, crc FROM keyframes")
        # SQLite would not notice a flipped bit, which could move a keyframe.
        for record, crc in rows:
            is_whole = isinstance(record, bytes) and len(record) == RECORD.itemsize
            if not is_whole or zlib.crc32(record) != crc:
                raise DamagedError("a keyframe's checksum is wrong")
        return np.frombuffer(b"".join(record for record, _ in rows), RECORD)

    def corners(self, keyframe_id: int) -> Corners | None:
        rows = self._run("SELECT packed FROM corners WHERE id = ?", keyframe_id)
        if not rows:
            return None
        try:
            corners = np.frombuffer(zlib.decompress(rows[0][0]), _CORNER)
        except (ValueError, TypeError, zlib.error) as error:
            raise DamagedError("a keyframe's corners are unreadable") from error
        tangents, depth_m = (corners[name].astype(float) for name in ("tangent", "depth_m"))
        return Corners(tangents, depth_m, corners["sift"])

    def write(self, keyframes: Mapping[int, Keyframe | None]) -> None:
        """All or nothing. None forgets one."""
        with self._sql:
            for number, keyframe in keyframes.items():
                if keyframe is None:
                    self._run("DELETE FROM keyframes WHERE id = ?", number)
                    self._run("DELETE FROM corners WHERE id = ?", number)
                else:
                    self._put(records_of([keyframe])[0])
                    self._run(
                        "REPLACE INTO corners VALUES (?, ?)", number, _packed(keyframe.corners)
                    )

    def copy_to(self, path: Path, about: About, records: np.ndarray) -> None:
        """The same corners, for another map."""
        copy = Database(path, about)
        self._sql.backup(copy._sql)
        with copy._sql:
            copy._describe(about)
            for record in records:
                copy._put(record)
        copy.close()

    def _create(self, about: About) -> None:
        with self._sql:
            self._run("BEGIN IMMEDIATE")
            for table in _TABLES:
                self._run(f"CREATE TABLE IF NOT EXISTS {table}")
            self._describe(about)
            self._run(f"PRAGMA user_version = {FORMAT_VERSION}")

    def _describe(self, about: About) -> None:
        walls = zlib.compress(about.walls.astype("<f4").tobytes())
        self._run("DELETE FROM about")
        origin = json.dumps(about.plan_in_map)
        self._run("INSERT INTO about VALUES (?, ?, ?)", about.encoder, origin, walls)

    def _put(self, record: np.void) -> None:
        row = int(record["id"]), record.tobytes(), zlib.crc32(record.tobytes())
        self._run("REPLACE INTO keyframes VALUES (?, ?, ?)", *row)

    def _run(self, statement: str, *values: object) -> list:
        try:
            return self._sql.execute(statement, values).fetchall()
        except sqlite3.OperationalError as error:
            if str(error).startswith(("no such", "Could not decode", "unsupported file")):
                raise DamagedError(str(error)) from error
            raise
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            raise DamagedError(str(error)) from error


def _packed(corners: Corners) -> bytes:
    rows = np.empty(len(corners), _CORNER)
    rows["tangent"], rows["depth_m"] = corners.tangents, corners.depth_m
    rows["sift"] = corners.descriptors
    # Descriptors do not repeat, and looking for repeats would take ten times as long.
    packer = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)
    return packer.compress(rows.tobytes()) + packer.flush()
