"""The whole messages of bag files that were cut off, which rosbags cannot open.

A recorder writes its index last, so these go through a file from its start. Each raises whatever
the damage causes, once it gets there.
"""

from __future__ import annotations

import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, NamedTuple

from rosbags.rosbag1 import reader as ros1
from rosbags.rosbag2 import storage_mcap as mcap
from rosbags.typesys.msg import normalize_msgtype

_MCAP_MAGIC_BYTES, _MCAP_MESSAGE_HEAD_BYTES = 8, 22
_SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _DATA_END = 3, 4, 5, 6, 15
_LARGEST_RECORD_BYTES = 2**30


class Stored(NamedTuple):
    topic: str
    msgtype: str
    raw: bytes


def of_mcap(path: Path) -> Iterator[Stored]:
    types: dict[int, str] = {}
    channels: dict[int, tuple[str, str]] = {}
    with path.open("rb") as file:
        file.seek(_MCAP_MAGIC_BYTES)
        for opcode, record in _mcap_records(file):
            key = int.from_bytes(record.read(2), "little")
            if opcode == _SCHEMA:
                types[key] = mcap.read_string(record)
            elif opcode == _CHANNEL:
                msgtype = types.get(int.from_bytes(record.read(2), "little"), "")
                channels[key] = mcap.read_string(record), msgtype
            elif opcode == _MESSAGE:
                yield Stored(*channels[key], record.getvalue()[_MCAP_MESSAGE_HEAD_BYTES:])


def _mcap_records(file: BinaryIO) -> Iterator[tuple[int, BytesIO]]:
    while head := file.read(9):
        opcode, size = struct.unpack("<BQ", head)
        if opcode in (0, _DATA_END):  # A power loss can leave zeros.
            return
        if opcode != _CHUNK:
            yield opcode, BytesIO(_whole(file, size))
            continue
        *_, unpacked_size, checksum = struct.unpack("<QQQI", file.read(28))
        compression, (size,) = mcap.read_string(file), struct.unpack("<Q", file.read(8))
        # The records of a chunk that is not compressed simply follow, so half of one is of use.
        if compression:
            content = mcap.decompress(_whole(file, size), compression, unpacked_size, checksum)
            yield from _mcap_records(BytesIO(content))


def of_ros1(path: Path) -> Iterator[Stored]:
    connections: dict[int, tuple[str, str]] = {}
    with path.open("rb") as file:
        file.readline()
        for header, data in _ros1_records(file, path.stat().st_size):
            if header.get_uint8("op") == ros1.RecordType.CONNECTION:
                fields = ros1.Header.read(BytesIO(struct.pack("<I", len(data)) + data))
                connections[header.get_uint32("conn")] = (
                    ros1.normalize(header.get_string("topic")),
                    normalize_msgtype(fields.get_string("type")),
                )
            elif header.get_uint8("op") == ros1.RecordType.MSGDATA:
                yield Stored(*connections[header.get_uint32("conn")], data)


def _ros1_records(file: BinaryIO, end: int) -> Iterator[tuple[ros1.Header, bytes]]:
    while file.tell() < end:
        header, size = ros1.Header.read(file), ros1.read_uint32(file)
        if header.get_uint8("op") != ros1.RecordType.CHUNK:
            yield header, _whole(file, size)
        elif (compression := header.get_string("compression")) != "none":
            content = ros1.decompressors[compression](_whole(file, size))
            yield from _ros1_records(BytesIO(content), len(content))


def of_sqlite(path: Path) -> Iterator[Stored]:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as database:
        # Only so does SQLite read a file that is shorter than its header says.
        database.execute("PRAGMA writable_schema = ON")
        topics = {row[0]: row[1:] for row in database.execute("SELECT id, name, type FROM topics")}
        for topic_id, raw in database.execute("SELECT topic_id, data FROM messages ORDER BY id"):
            topic, msgtype = topics[topic_id]
            yield Stored(topic, msgtype, raw)


def _whole(file: BinaryIO, size: int) -> bytes:
    if size > _LARGEST_RECORD_BYTES or len(content := file.read(size)) < size:
        raise EOFError("it ends within a record")
    return content
