"""A ROS 1 or ROS 2 bag as a recording, streamed and without ROS."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io.documents import reading
from discofloc_ros.io.messages.optics import Optics
from discofloc_ros.io.messages.pairing import Advice, Capture, Pairing
from discofloc_ros.io.messages.transforms import NS_PER_S, matrix_of, on_floor, stamp_ns
from discofloc_ros.io.recordings.bag_reader import Bag
from discofloc_ros.io.recordings.bag_sources import BagSettings, find_sources, find_truth_topic
from discofloc_ros.io.recordings.bag_tf import is_static
from discofloc_ros.io.recordings.frame_tree import FrameTree
from discofloc_ros.io.recordings.recording import Shot, Tally

_ADVICE = Advice(
    "camera info: give a file with --camera-calibration",
    "give --camera-mount, or check --base-frame-id",
    "check --odom-frame-id and --base-frame-id, and that camera and wheels share a clock",
)


class BagRecording:
    """Images are numbered as they stand in the bag."""

    def __init__(self, path: Path, settings: BagSettings) -> None:
        self.path, self._settings = path, settings
        with reading(path):
            self._bag = Bag(path)
            self._sources = find_sources(self._bag, settings)
        self.has_odometry = bool(self._sources.odom_frame)

    def __len__(self) -> int:
        return self._bag.count(self._sources.image_topic)

    def shots(self, numbers: range) -> Iterator[Shot]:
        tally, (pairing, captures) = Tally(self.path), self._paired(numbers)
        last_s = -np.inf
        for capture in captures:
            with tally.image(f"image {capture.number}"):
                frame = capture.frame()
                frame.camera.check_fits(frame.image)
                if frame.stamp_s < last_s and self.has_odometry:
                    raise InputError(
                        f"its stamp runs back by {last_s - frame.stamp_s:.3f} s; "
                        "--frames reads each side of a jump of the clock apart"
                    )
                last_s = frame.stamp_s
                yield Shot(capture.number, f"{capture.number:06}", frame)
        lack = f"they lack {pairing.lost_for}" if pairing.lost_for else "their messages are damaged"
        tally.close(len(numbers), lack)

    def true_poses(self, numbers: range) -> dict[int, Pose]:
        """From a pose topic. It may be sparse, as AMCL's is: odometry carries its nearest pose."""
        with reading(self.path):
            topic = find_truth_topic(self._bag, self._settings, self._sources.tf)
            known = [
                (
                    stamp_ns(message),
                    on_floor(matrix_of(getattr(message.pose, "pose", message.pose))),
                )
                for _, message in self._bag.messages(topic)
            ]
            if not known:
                raise InputError("has no topic with the true pose, such as amcl_pose")
        pairing, captures = self._paired(range(len(self)))
        images = sorted((stamp_ns(c.message), c.number, c.base_in_odom) for c in captures)
        if not any(number in numbers for _, number, _ in images):
            raise InputError(f"{self.path}: the selected images lack {pairing.lost_for}")
        truth_ns, truths = zip(*sorted(known), strict=True)
        seconds = np.array([time_ns - truth_ns[0] for time_ns, _, _ in images]) / NS_PER_S
        truth_s = (np.array(truth_ns) - truth_ns[0]) / NS_PER_S
        x, y, yaw = np.array([pose for _, _, pose in images]).T
        odometry = np.stack([np.interp(truth_s, seconds, v) for v in (x, y, np.unwrap(yaw))], 1)
        nearest = np.interp(seconds, truth_s, np.arange(len(truths))).round().astype(int)
        return {
            number: truths[index] @ Pose(*odometry[index]).inverse() @ base_in_odom
            for (_, number, base_in_odom), index in zip(images, nearest, strict=True)
            if number in numbers
        }

    def _paired(self, numbers: range) -> tuple[Pairing, Iterator[Capture]]:
        bag, sources, optics = self._bag, self._sources, self._optics()
        tree, wheels = FrameTree(), FrameTree()
        for topic, message in bag.messages(*filter(is_static, sources.tf.topics)):
            for link in sources.tf.links(topic, message):
                tree.add(link, link.child_frame_id, link.transform, static=True)
        look_up = partial(self._look_up, tree, wheels)
        pairing = Pairing(optics, look_up, sources.odom_frame, sources.base_frame, _ADVICE)

        def captures() -> Iterator[Capture]:
            topics = [topic for topic in sources.tf.topics if not is_static(topic)]
            topics += sources.image_topic, sources.info_topic, sources.odom_topic
            number = 0
            for topic, message in bag.entries(*topics):
                if message is None:
                    pass
                elif topic == sources.image_topic:
                    if number in numbers:
                        pairing.add(message, number)
                elif topic == sources.info_topic:
                    with suppress(InputError):
                        optics.take_info(message)
                elif topic == sources.odom_topic:
                    message.header.frame_id = sources.odom_frame
                    child = message.child_frame_id or sources.odom_child_frame
                    wheels.add(message, child, message.pose.pose)
                else:
                    for link in sources.tf.links(topic, message):
                        tree.add(link, link.child_frame_id, link.transform)
                number += topic == sources.image_topic
                yield from pairing.complete()
                if number >= numbers.stop and not pairing.waiting:
                    break
            yield from pairing.complete(ended=True)

        return pairing, captures()

    def _optics(self) -> Optics:
        """With the first good calibration, which may come later than the first image."""
        optics, topic = Optics(self._settings, self._sources.image_topic), self._sources.info_topic
        fault = None
        for _, info in self._bag.messages(topic):
            try:
                optics.take_info(info)
                break
            except InputError as error:
                fault = error
        if optics.camera is None:
            raise InputError(
                f"{self.path}: {topic}: {fault}; give a file with --camera-calibration"
            )
        return optics

    def _look_up(
        self, tree: FrameTree, wheels: FrameTree, target: str, source: str, time_ns: int
    ) -> np.ndarray:
        """An Odometry topic has a tree of its own, as TF may give its child another parent."""
        if not self._sources.odom_topic or target != self._sources.odom_frame:
            return tree.look_up(target, source, time_ns)
        child = self._sources.odom_child_frame
        return wheels.look_up(target, child, time_ns) @ tree.look_up(child, source, time_ns)
