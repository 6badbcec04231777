"""A ROS 2 bag (MCAP or sqlite3) as a recording, streamed and without ROS."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.camera import Camera, Mount
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io.documents import reading
from discofloc_ros.io.messages.images import decode_image
from discofloc_ros.io.messages.optics import Optics
from discofloc_ros.io.messages.transforms import NS_PER_S, frame_name, matrix_of, on_floor, stamp_ns
from discofloc_ros.io.recordings.bag_reader import messages_of, open_bag, topics_of
from discofloc_ros.io.recordings.bag_sources import (
    TF,
    BagSettings,
    find_sources,
    find_truth_topic,
)
from discofloc_ros.io.recordings.frame_tree import FrameTree, MissingTransform
from discofloc_ros.io.recordings.recording import Shot

_IMAGES_WAITING = 60
_log = logging.getLogger(__name__)


class _Placed(NamedTuple):
    number: int
    message: Any
    camera: Camera
    mount: Mount
    base_in_odom: Pose


class BagRecording:
    """Images are numbered as they stand in the bag. Those that TF does not cover are left out."""

    def __init__(self, path: Path, settings: BagSettings) -> None:
        self.path, self._settings = path, settings
        with open_bag(self.path) as reader:
            self._sources = find_sources(reader, settings)
            self._length = reader.topics[self._sources.image_topic].msgcount
        self.has_odometry = bool(self._sources.odom_frame)

    def __len__(self) -> int:
        return self._length

    def shots(self, numbers: range) -> Iterator[Shot]:
        with open_bag(self.path) as reader, closing(self._placed(reader, numbers)) as placed:
            for number, message, camera, mount, base_in_odom in placed:
                with reading(f"image {number}"):
                    image = decode_image(message)
                    camera.check_fits(image)
                frame = Frame(image, camera, mount, base_in_odom, stamp_ns(message) / NS_PER_S)
                yield Shot(number, f"{number:06}", frame)

    def true_poses(self, numbers: range) -> dict[int, Pose]:
        """From a pose topic. It may be sparse, as AMCL's is: odometry carries its nearest pose."""
        with open_bag(self.path) as reader:
            topic = find_truth_topic(reader, self._settings)
            if not topic:
                raise InputError("has no topic with the true pose, such as amcl_pose")
            known = []
            for _, message in messages_of(reader, topic):
                pose = getattr(message.pose, "pose", message.pose)
                known.append((stamp_ns(message), on_floor(matrix_of(pose))))
            images = [
                (image.number, stamp_ns(image.message), image.base_in_odom)
                for image in self._placed(reader, range(len(self)))
            ]
        if not any(number in numbers for number, _, _ in images):
            raise InputError(f"{self.path}: TF covers none of the selected images")
        truth_ns, truths = zip(*sorted(known), strict=True)
        seconds = np.array([time_ns - truth_ns[0] for _, time_ns, _ in images]) / NS_PER_S
        truth_s = (np.array(truth_ns) - truth_ns[0]) / NS_PER_S
        x, y, yaw = np.array([pose for _, _, pose in images]).T
        odometry = np.stack([np.interp(truth_s, seconds, v) for v in (x, y, np.unwrap(yaw))], 1)
        nearest = np.interp(seconds, truth_s, np.arange(len(truths))).round().astype(int)
        return {
            number: truths[index] @ Pose(*odometry[index]).inverse() @ base_in_odom
            for (number, _, base_in_odom), index in zip(images, nearest, strict=True)
            if number in numbers
        }

    def _placed(self, reader: Any, numbers: range) -> Generator[_Placed, None, None]:
        """Each image waits until the transforms for its stamp have come by."""
        sources, tree = self._sources, FrameTree()
        optics = Optics(self._settings, sources.image_topic)
        tf_topics = topics_of(reader, TF)
        static = [topic for topic in tf_topics if topic.endswith("tf_static")]
        for _, message in messages_of(reader, *static):
            for link in message.transforms:
                tree.add(link, link.child_frame_id, link.transform, static=True)
        for _, info in messages_of(reader, sources.info_topic):
            optics.take_info(info)
            break

        waiting: deque[tuple[int, Any]] = deque()
        number, placed, why_not = 0, 0, "no image"
        moving = [*set(tf_topics) - set(static), sources.odom_topic, sources.info_topic]
        for topic, message in chain(
            messages_of(reader, *moving, sources.image_topic), [("", None)]
        ):
            if topic == sources.image_topic:
                if number in numbers:
                    waiting.append((number, message))
                number += 1
            elif topic:
                self._take(topic, message, tree, optics)
            while waiting:
                try:
                    yield self._place(*waiting[0], tree, optics)
                    placed += 1
                except MissingTransform as error:
                    why_not = str(error)
                    if topic and len(waiting) < _IMAGES_WAITING:
                        break
                waiting.popleft()
            if number >= numbers.stop and not waiting:
                break
        if not placed:
            raise InputError(f"no image can be placed: {why_not}")
        if placed < len(numbers):
            _log.warning("%s: %d images left out: %s", self.path, len(numbers) - placed, why_not)

    def _take(self, topic: str, message: Any, tree: FrameTree, optics: Optics) -> None:
        if topic == self._sources.info_topic:
            optics.take_info(message)
        elif topic == self._sources.odom_topic:
            tree.add(message, message.child_frame_id, message.pose.pose)
        else:
            for link in message.transforms:
                from_odom = frame_name(link.header.frame_id) == self._sources.odom_frame
                if not (from_odom and self._sources.odom_topic):
                    tree.add(link, link.child_frame_id, link.transform)

    def _place(self, number: int, image: Any, tree: FrameTree, optics: Optics) -> _Placed:
        assert optics.camera is not None
        odom, base, time_ns = self._sources.odom_frame, self._sources.base_frame, stamp_ns(image)
        mount = optics.mount(lambda: tree.look_up(base, frame_name(image.header.frame_id), time_ns))
        base_in_odom = on_floor(tree.look_up(odom, base, time_ns)) if odom else Pose()
        return _Placed(number, image, optics.camera, mount, base_in_odom)
