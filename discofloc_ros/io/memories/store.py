"""A memory's `Store` that outlasts a full disk, a lock and a damaged file."""

from __future__ import annotations

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np

from discofloc_ros.core.memory.keyframe import Keyframe
from discofloc_ros.core.odometry.corners import Corners
from discofloc_ros.io.memories.database import PARKED_ID, About, DamagedError, Database

# Some 90 MB, or 800 m of new places.
_MOST_UNWRITTEN = 2000
_log = logging.getLogger(__name__)


class FileStore:
    """What cannot be written waits, and goes with the next write."""

    def __init__(self, database: Database, saved: np.ndarray, about: About | None) -> None:
        """`saved` holds the saved pose's record, if any. Without `about`, the file is only read."""
        self._database, self._about, self.trouble = database, about, ""
        self._unwritten: dict[int, Keyframe | None] = {}
        corners = self.corners(PARKED_ID) if len(saved) else None
        self._parked = None if corners is None else Keyframe.from_record(saved[0], corners)

    @property
    def path(self) -> Path:
        return self._database.path

    def corners(self, keyframe_id: int) -> Corners | None:
        if keyframe := self._unwritten.get(keyframe_id):
            return keyframe.corners
        with self._surviving("read"):
            return self._database.corners(keyframe_id)
        return None

    def write(self, keyframes: dict[int, Keyframe | None]) -> None:
        # Forgetting takes no room, and must not be lost.
        has_room = len(self._unwritten) < _MOST_UNWRITTEN
        self._unwritten |= {n: k for n, k in keyframes.items() if has_room or k is None}
        if self._unwritten:
            with self._surviving("written"):
                self._database.write(self._unwritten)
                self._unwritten, self.trouble = {}, ""

    def parked(self) -> Keyframe | None:
        return self._parked

    def park(self, keyframe: Keyframe | None) -> None:
        if keyframe or self._parked:
            self._parked = keyframe and replace(keyframe, id=PARKED_ID)
            self.write({PARKED_ID: self._parked})

    def close(self) -> None:
        self.write({})
        self._database.close()

    @contextmanager
    def _surviving(self, done: str) -> Iterator[None]:
        try:
            try:
                yield
            except DamagedError as error:
                if self._about is None:
                    raise
                set_aside(self.path, error)
                self._database.close()
                self._database = Database(self.path, self._about)
        except (sqlite3.Error, DamagedError, OSError) as error:
            trouble = f"the memory {self.path} cannot be {done}: {error}"
            if trouble != self.trouble:
                _log.warning("%s", trouble)
            self.trouble = trouble


def set_aside(path: Path, error: DamagedError) -> None:
    aside = path.with_name(f"{path.name}.damaged-{datetime.now():%Y%m%d-%H%M%S-%f}")
    for file in path.parent.glob(f"{path.name}-journal"):
        file.rename(f"{aside}-journal")
    path.rename(aside)
    _log.warning("the memory %s is damaged (%s): it is now %s", path, error, aside.name)
