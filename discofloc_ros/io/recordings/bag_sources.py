"""Finds the camera, odometry and reference topics and the frames of a bag."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass

from pydantic import Field
from rosbags.highlevel import AnyReader

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.settings import CameraSettings
from discofloc_ros.io.messages.optics import COMPRESSED_SUFFIX, info_topic_of
from discofloc_ros.io.messages.transforms import frame_name
from discofloc_ros.io.recordings.bag_reader import messages_of, topics_of

TF, ODOMETRY = "tf2_msgs/msg/TFMessage", "nav_msgs/msg/Odometry"
_IMAGES = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
_POSES = "geometry_msgs/msg/PoseStamped", "geometry_msgs/msg/PoseWithCovarianceStamped"
_NOT_A_CAMERA = re.compile("depth|disparity|debug_image", re.IGNORECASE)
_TF_MESSAGES_SEARCHED = 20_000


class BagSettings(CameraSettings):
    """Each name is found in the bag, unless it has several."""

    image_topic: str = Field("", description="The camera's image topic")
    camera_info_topic: str = Field("", description="Its calibration topic")
    odom_topic: str = Field("", description="A nav_msgs/Odometry topic to use in place of TF")
    truth_topic: str = Field("", description="A topic with the true pose of the base in the map")
    odom_frame_id: str = Field("", description="The odometry frame")
    base_frame_id: str = Field("", description="The robot's base frame")


@dataclass(frozen=True)
class Sources:
    """An empty name is something that the bag lacks, or that is not needed."""

    image_topic: str
    info_topic: str
    odom_topic: str
    odom_frame: str
    base_frame: str


def find_sources(reader: AnyReader, settings: BagSettings) -> Sources:
    images = topics_of(reader, *_IMAGES)
    cameras = [
        topic
        for topic in images
        if not _NOT_A_CAMERA.search(topic)
        and not (
            topic.endswith(COMPRESSED_SUFFIX) and topic.removesuffix(COMPRESSED_SUFFIX) in images
        )
    ]
    image = _one(cameras, settings.image_topic, images, "--image-topic")
    if not image:
        raise InputError("has no camera images")

    info = ""
    if not settings.camera_calibration:
        infos = topics_of(reader, "sensor_msgs/msg/CameraInfo")
        siblings = [topic for topic in infos if topic == info_topic_of(image)]
        info = _one(siblings or infos, settings.camera_info_topic, infos, "--camera-info-topic")
        if not info:
            raise InputError("has no camera info: give a file with --camera-calibration")

    links = _tf_links(reader)
    frames = sorted({frame for link in links for frame in link})
    named_odom = [parent for parent, _ in links if "odom" in parent.rpartition("/")[2]]
    odom_frame = _one(named_odom, frame_name(settings.odom_frame_id), frames, "--odom-frame-id")
    odom_topic = ""
    if settings.odom_topic or not odom_frame:
        topics = topics_of(reader, ODOMETRY)
        odom_topic = _one(
            set(topics) - {settings.truth_topic}, settings.odom_topic, topics, "--odom-topic"
        )
    if odom_topic:
        _, first = next(messages_of(reader, odom_topic))
        odom_frame, child = frame_name(first.header.frame_id), frame_name(first.child_frame_id)
        links, frames = {(odom_frame, child)}, [*frames, child]

    footprints = [frame for frame in frames if frame.endswith("base_footprint")]
    moved = [child for parent, child in links if parent == odom_frame]
    bases = footprints or moved or [frame for frame in frames if frame.endswith("base_link")]
    base_frame = _one(bases, frame_name(settings.base_frame_id), frames, "--base-frame-id")
    return Sources(image, info, odom_topic, odom_frame, base_frame)


def find_truth_topic(reader: AnyReader, settings: BagSettings) -> str:
    """Our own output and the poses that a user clicks are no reference."""
    poses = topics_of(reader, *_POSES)
    likely = [topic for topic in poses if not re.search("initialpose|goal|floc/", topic)]
    return _one(likely, settings.truth_topic, poses + topics_of(reader, ODOMETRY), "--truth-topic")


def _tf_links(reader: AnyReader) -> set[tuple[str, str]]:
    return {
        (frame_name(link.header.frame_id), frame_name(link.child_frame_id))
        for topic in topics_of(reader, TF)
        for _, message in itertools.islice(messages_of(reader, topic), _TF_MESSAGES_SEARCHED)
        for link in message.transforms
    }


def _one(likely: Iterable[str], chosen: str, possible: list[str], option: str) -> str:
    if chosen and chosen not in possible:
        raise InputError(f"has no {chosen} for {option}, but: {', '.join(possible) or 'nothing'}")
    names = [chosen] if chosen else sorted(set(likely))
    if len(names) > 1:
        raise InputError(f"has {' and '.join(names)}: choose one with {option}")
    return names[0] if names else ""
