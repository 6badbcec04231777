"""Which of a bag's TF belongs to the camera's own robot."""

from __future__ import annotations

import itertools
from typing import Any

from discofloc_ros.core.errors import InputError
from discofloc_ros.io.messages.transforms import frame_name
from discofloc_ros.io.recordings.bag_reader import TF_TYPES, Bag

_MESSAGES_SEARCHED = 20_000


def is_static(topic: str) -> bool:
    return topic.endswith("tf_static")


class RobotTf:
    """Robots of a fleet use the same frame names on `/a/tf` and `/b/tf`.

    Ours are the topics in the namespaces around the camera's, or around `tf_topic` if that is
    given. Where several give the same frame, the innermost counts.
    """

    def __init__(self, bag: Bag, image_topic: str, tf_topic: str) -> None:
        every = bag.topics_of(*TF_TYPES)
        self.topics = _own_topics(every, tf_topic or image_topic)
        namespaces = {_namespace(topic) for topic in self.topics} | {"/"}
        self._others = tuple({_namespace(topic) for topic in every} - namespaces)
        self._ranks = {
            topic: (topic == tf_topic, topic.count("/"), topic.endswith(("/tf", "/tf_static")))
            for topic in self.topics
        }
        self._owners: dict[str, str] = {}
        self.parents: dict[str, str] = {}
        for topic in sorted(self.topics, key=self._ranks.__getitem__):
            for _, message in itertools.islice(bag.messages(topic), _MESSAGES_SEARCHED):
                for link in message.transforms:
                    if child := frame_name(link.child_frame_id):
                        self.parents[child] = frame_name(link.header.frame_id)
                        self._owners[child] = topic

    def links(self, topic: str, message: Any) -> list[Any]:
        """Those of a message that count."""
        return [
            link
            for link in message.transforms
            if self._ranks[topic]
            >= self._ranks[self._owners.get(frame_name(link.child_frame_id), topic)]
        ]

    def not_of_others(self, topics: list[str]) -> list[str]:
        """Without those in the namespace of another robot."""
        return [topic for topic in topics if not _rooted(topic).startswith(self._others)]


def _own_topics(topics: list[str], anchor: str) -> list[str]:
    own = [topic for topic in topics if _rooted(anchor).startswith(_namespace(topic))]
    if any(_namespace(topic) != "/" or not is_static(topic) for topic in own):
        return own
    # The camera lies outside its robot's namespace.
    rest = [topic for topic in topics if topic not in own]
    if len({_namespace(topic) for topic in rest}) > 1:
        names = " and ".join([topic for topic in rest if not is_static(topic)] or rest)
        raise InputError(f"has the TF of several robots, {names}: choose one with --tf-topic")
    return topics


def _rooted(topic: str) -> str:
    return "/" + topic.lstrip("/")


def _namespace(topic: str) -> str:
    return _rooted(topic).rpartition("/")[0] + "/"
