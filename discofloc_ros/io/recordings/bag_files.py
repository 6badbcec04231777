"""The data files of a bag. They are known by their content, and asked what they hold.

A bag's metadata.yaml is written last, and is absent or wrong after a crash.
"""

from __future__ import annotations

import re
import shutil
import sqlite3
import sys
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from rosbags import rosbag1
from rosbags.rosbag2.storage_mcap import McapReader
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader

from discofloc_ros.core.errors import InputError
from discofloc_ros.io.recordings import salvage
from discofloc_ros.io.recordings.salvage import Stored

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_ZSTD, _SQLITE, _ROS1 = b"\x28\xb5\x2f\xfd", b"SQLi", b"#ROS"
_ZERO_TAIL_BYTES = 32
# By a file's first bytes: the library's reader, and ours for what that cannot open.
_READERS: dict[bytes, Any] = {
    b"\x89MCA": (McapReader, salvage.of_mcap),
    _SQLITE: (Sqlite3Reader, salvage.of_sqlite),
    _ROS1: (rosbag1.Reader, salvage.of_ros1),
}
_DATA_FILE = re.compile(r"([^.].*?)(?:_(\d+))?\.(mcap|db3)(?:\.zstd)?", re.IGNORECASE)


def is_bag(path: Path) -> bool:
    if not path.is_dir():
        return True
    names = [file.name for file in path.iterdir()]
    return "metadata.yaml" in names or any(map(_DATA_FILE.fullmatch, names))


def data_files(path: Path) -> tuple[list[Path], list[str]]:
    """Those of a bag, in order; and the names of those that its metadata lists in vain."""
    if not path.is_dir():
        return [path], []
    metadata = path / "metadata.yaml"
    text = metadata.read_text("utf-8", errors="replace") if metadata.is_file() else ""
    entries = re.findall(r"^[ -]*- ['\"]?(?:.*/)?([^:'\"\n]+?)['\"]?$", text, re.MULTILINE)
    listed = _by_split(entries)
    found = _by_split([file.name for file in path.iterdir()])
    bags = {bag for bag, _ in found}
    ours = bags & {bag for bag, _ in listed} or bags
    if len(ours) > 1 and not listed:
        raise InputError(f"holds the files of several bags, {' and '.join(sorted(ours))}: name one")
    if not found:
        raise InputError("holds no .mcap or .db3 file")
    files = [path / found[split] for split in sorted(found) if split[0] in ours]
    return files, [name for split, name in listed.items() if split not in found]


def _by_split(names: list[str]) -> dict[tuple[str, int], str]:
    """Where a crash left a file beside its half-compressed copy, the file itself wins."""
    matches = filter(None, map(_DATA_FILE.fullmatch, sorted(names, reverse=True)))
    return {(f"{m[1]}.{m[3].lower()}", int(m[2] or -1)): m[0] for m in matches}


class BagFile:
    """`counts` are by topic and type. `damage` says why not all of it can be read, if so."""

    def __init__(self, path: Path, scratch: Path) -> None:
        """`scratch` is a free path, for a copy where the file cannot be read as it lies."""
        self.name, self.damage, self._path = path.name, "", scratch
        self._place(path)
        self._magic = _magic_of(scratch)
        self.is_ros1 = self._magic == _ROS1
        self.counts: Counter[tuple[str, str]] = Counter()
        self._indexed = False
        if self._magic not in _READERS:
            self.damage = "it is not MCAP, sqlite3 or a ROS 1 bag" if self._magic else "it is empty"
            return
        with self._noting_damage(), self._opened() as reader:
            for connection in reader.connections:
                self.counts[connection.topic, connection.msgtype] += connection.msgcount
            self._indexed = True
        if not self._indexed:
            self.counts = Counter(stored[:2] for stored in self._salvaged())

    def messages(self, topics: Collection[str]) -> Iterator[Stored]:
        if not any(topic in topics for topic, _ in +self.counts):
            return
        with self._noting_damage():
            for topic, msgtype, raw in self._listed(topics) if self._indexed else self._salvaged():
                if topic in topics:
                    # rosbag2 can compress each message. No CDR message starts like that.
                    packed = not self.is_ros1 and raw[:4] == _ZSTD
                    yield Stored(topic, msgtype, zstd.decompress(raw) if packed else raw)

    def _place(self, path: Path) -> None:
        log = Path(f"{path}-wal")
        if _magic_of(path) == _ZSTD:
            with zstd.open(path) as packed, self._path.open("wb") as copy:
                try:
                    shutil.copyfileobj(packed, copy)
                except (EOFError, zstd.ZstdError) as error:
                    self.damage = str(error)
        elif log.is_file() and log.stat().st_size:
            # The newest messages are still in SQLite's log. Folding it in writes to the file.
            shutil.copyfile(path, self._path)
            shutil.copyfile(log, f"{self._path}-wal")
            with self._noting_damage(), closing(sqlite3.connect(self._path)) as database:
                database.execute("PRAGMA journal_mode = DELETE")
        else:  # rosbags puts the path into a URI, where `#` and `?` would mean something.
            self._path.symlink_to(path.resolve())

    def _listed(self, topics: Collection[str]) -> Iterator[Stored]:
        with self._opened() as reader:
            # Without an index, rosbags refuses an MCAP file that is not strictly in order.
            unsorted = isinstance(reader, McapReader) and not reader.chunks
            read = reader.messages_scan if unsorted else reader.messages
            for connection, _, raw in read([c for c in reader.connections if c.topic in topics]):
                yield Stored(connection.topic, connection.msgtype, raw)

    def _salvaged(self) -> Iterator[Stored]:
        last = None
        with suppress(Exception):  # That it is damaged is known.
            for stored in _READERS[self._magic][1](self._path):
                if last:
                    yield last
                last = stored
        # What never reached the disk reads as zeros, so the last message may only seem whole.
        if last and any(last.raw[-_ZERO_TAIL_BYTES:]):
            yield last

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        reader = _READERS[self._magic][0](self._path)
        reader.open()
        with closing(reader):
            yield reader

    @contextmanager
    def _noting_damage(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # A damaged length field alone can raise almost anything.
            cause = " ".join(str(error).replace(str(self._path), self.name).split())
            self.damage = cause.rstrip(".") or type(error).__name__


def _magic_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)
