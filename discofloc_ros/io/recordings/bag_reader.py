"""rosbags, with damage to a bag reported as bad input."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from discofloc_ros.core.errors import InputError
from discofloc_ros.io.documents import reading


@contextmanager
def open_bag(path: Path) -> Iterator[AnyReader]:
    with reading(path):
        with _damage_reported():
            # Humble's bags do not hold their message definitions.
            reader = AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE))
            reader.open()
        try:
            yield reader
        finally:
            reader.close()


def topics_of(reader: AnyReader, *types: str) -> list[str]:
    return [
        name for name, topic in reader.topics.items() if topic.msgtype in types and topic.msgcount
    ]


def messages_of(reader: AnyReader, *topics: str) -> Iterator[tuple[str, Any]]:
    connections = [connection for connection in reader.connections if connection.topic in topics]
    with _damage_reported():
        # To rosbags, no connections means all of them.
        for connection, _, raw in reader.messages(connections) if connections else ():
            yield connection.topic, reader.deserialize(raw, connection.msgtype)


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # A damaged length field alone can raise almost anything.
        cause = " ".join(str(error).split()) or type(error).__name__
        raise InputError(f"not a bag, or a damaged one: {cause}") from error
