"""Finds a map's memory in a folder, or begins one."""

from __future__ import annotations

import hashlib
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.memory.memory import Memory
from discofloc_ros.core.perception.model_config import ModelConfig
from discofloc_ros.io.atomic import replacing
from discofloc_ros.io.documents import reading
from discofloc_ros.io.memories.database import PARKED_ID, About, DamagedError, Database
from discofloc_ros.io.memories.kinship import Kinship, wall_points
from discofloc_ros.io.memories.store import FileStore, set_aside

SUFFIX = ".sqlite3"
# A touched-up map shares its memory. One that differs more may be another floor: it gets a copy.
_TOUCHED_UP, _EDITED = 0.98, 0.8
_log = logging.getLogger(__name__)


def memory_in(folder: Path, plan: FloorPlan, config: ModelConfig, learn: bool) -> Memory | None:
    """None if there is nothing to recall, and nothing may be learned."""
    encoder = config.model_dump_json(include={"backbone", "backbone_layers", "adapter_rank"})
    about = About(encoder, plan.plan_in_map, wall_points(plan))
    name = hashlib.sha256(f"{plan.fingerprint} {encoder}".encode()).hexdigest()[:16]
    own = folder / f"{name}{SUFFIX}"
    with opening(folder):
        if folder.exists() and not folder.is_dir():
            raise InputError("is a file; a memory is a folder")
        folder.mkdir(0o700, parents=True, exist_ok=True)
    with opening(own):
        try:
            return _opened(own, about, learn) if own.exists() else _inherited(own, about, learn)
        except DamagedError as error:
            if not learn:
                raise
            set_aside(own, error)
            return _opened(own, about, learn)


def files_in(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"[!.]*{SUFFIX}"))


@contextmanager
def opening(path: Path) -> Iterator[None]:
    """`reading`, for a database too."""
    with reading(path):
        try:
            yield
        except DamagedError as error:
            raise InputError(f"is damaged: {error}") from error
        except sqlite3.Error as error:
            raise InputError(str(error)) from error


def _opened(path: Path, about: About, learn: bool) -> Memory | None:
    database = Database(path, about if learn else None)
    if not database.version:
        return None
    database.about()
    return _memory(database, database.records(), about if learn else None)


def _memory(database: Database, records: np.ndarray, about: About | None) -> Memory:
    is_saved = records["id"] == PARKED_ID
    return Memory(FileStore(database, records[is_saved], about), records[~is_saved], bool(about))


def _inherited(own: Path, about: About, learn: bool) -> Memory | None:
    """The memory of the likest map in the folder, if this map is an edit of it."""
    path, kinship = _likest(own.parent, about)
    if path is not None and kinship is not None:
        try:
            with closing(Database(path)) as source:
                old, records = source.about(), source.records()
                carried = kinship.carried_over(records)
                if not learn:
                    return _memory(Database(path), carried, None)
                if kinship.likeness > _TOUCHED_UP and carried.tobytes() == records.tobytes():
                    return _memory(Database(path, old), records, old)
                with replacing(own) as partial:
                    source.copy_to(partial, about, carried)
                _log.info("the map is an edit of that of %s, whose memory it inherits", path.name)
        except DamagedError as error:
            _log.warning("the memory %s of a similar map is damaged: %s", path, error)
    return _opened(own, about, learn) if learn else None


def _likest(folder: Path, about: About) -> tuple[Path | None, Kinship | None]:
    kin: dict[Path, Kinship] = {}
    for path in files_in(folder):
        # Another map's memory is dealt with when that map is loaded.
        with suppress(InputError), opening(path), closing(Database(path)) as database:
            old = database.about()
            if (kinship := Kinship.between(old, about)).likeness < _EDITED:
                continue
            if old.encoder == about.encoder:
                kin[path] = kinship
            else:
                _log.warning("the memory %s is not used: it is of another backbone", path)
    likest = max(kin, key=lambda path: kin[path].likeness, default=None)
    return likest, kin[likest] if likest else None
