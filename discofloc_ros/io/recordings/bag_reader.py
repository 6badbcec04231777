"""The messages of a ROS 1 or ROS 2 bag, as far as they are whole."""

from __future__ import annotations

import logging
import shutil
import tempfile
import weakref
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from discofloc_ros.core.errors import InputError
from discofloc_ros.io.recordings.bag_files import BagFile, data_files

TF_TYPES = "tf2_msgs/msg/TFMessage", "tf/msg/tfMessage"
_log = logging.getLogger(__name__)


class Bag:
    def __init__(self, path: Path) -> None:
        self._path, scratch = path, Path(tempfile.mkdtemp(prefix="discofloc-"))
        weakref.finalize(self, shutil.rmtree, scratch, ignore_errors=True)
        paths, missing = data_files(path)
        self._files = [BagFile(file, scratch / str(index)) for index, file in enumerate(paths)]
        self._counts = sum((file.counts for file in self._files), Counter[tuple[str, str]]())
        if not self._counts and self._files[0].damage:
            raise InputError(f"not a bag, or a damaged one: {self._files[0].damage}")
        if missing:
            _log.warning("%s: lacks %s; the rest is read", path, ", ".join(missing))
        self._reported: set[str] = set()
        for file in self._files:
            self._report(file)

    def topics_of(self, *types: str) -> list[str]:
        return sorted({topic for topic, msgtype in self._counts if msgtype in types})

    def count(self, topic: str) -> int:
        return sum(count for (name, _), count in self._counts.items() if name == topic)

    def messages(self, *topics: str) -> Iterator[tuple[str, Any]]:
        """Topics and their messages, leaving out any that is damaged."""
        return ((topic, message) for topic, message in self.entries(*topics) if message is not None)

    def first(self, topic: str) -> Any:
        for _, message in self.messages(topic):
            return message
        raise InputError(f"no message of {topic} can be read")

    def entries(self, *topics: str) -> Iterator[tuple[str, Any]]:
        """As `messages`, but a damaged message keeps its place, as None."""
        for file in self._files:
            store = _standard_types(file.is_ros1)
            deserialize = store.deserialize_ros1 if file.is_ros1 else store.deserialize_cdr
            for topic, msgtype, raw in file.messages(topics):
                try:
                    message = deserialize(raw, msgtype)
                except (SerdeError, KeyError):
                    message = None
                yield topic, message
            self._report(file)

    def _report(self, file: BagFile) -> None:
        if file.damage and file.name not in self._reported:
            self._reported.add(file.name)
            _log.warning(
                "%s: %s is cut off or damaged (%s); the whole messages before that are read",
                self._path,
                file.name,
                file.damage,
            )


@cache
def _standard_types(ros1: bool) -> Typestore:
    """Those that we read are alike in every distribution, and Humble's bags define none."""
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    for name in set(TF_TYPES) - set(store.types):
        store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", name))
    return store
