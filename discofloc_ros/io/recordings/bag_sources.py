"""Finds the camera, odometry and reference topics and the frames of a bag."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from pydantic import Field

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.settings import CameraSettings
from discofloc_ros.io.messages.optics import COMPRESSED_SUFFIX, info_topic_of
from discofloc_ros.io.messages.transforms import frame_name
from discofloc_ros.io.recordings.bag_reader import TF_TYPES, Bag
from discofloc_ros.io.recordings.bag_tf import RobotTf
from discofloc_ros.io.recordings.frame_tree import ancestry

_ODOMETRY = "nav_msgs/msg/Odometry"
_IMAGES = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
_POSES = "geometry_msgs/msg/PoseStamped", "geometry_msgs/msg/PoseWithCovarianceStamped"
_NOT_A_CAMERA = re.compile("depth|disparity|debug_image", re.IGNORECASE)


class BagSettings(CameraSettings):
    """Each name is found in the bag, unless it has several."""

    image_topic: str = Field("", description="The camera's image topic")
    camera_info_topic: str = Field("", description="Its calibration topic")
    tf_topic: str = Field("", description="The TF topic of the camera's robot, such as /a/tf")
    odom_topic: str = Field("", description="A nav_msgs/Odometry topic to use in place of TF")
    truth_topic: str = Field("", description="A topic with the true pose of the base in the map")
    odom_frame_id: str = Field("", description="The odometry frame")
    base_frame_id: str = Field("", description="The robot's base frame")


@dataclass(frozen=True)
class Sources:
    """An empty name is something that the bag lacks, or that is not needed."""

    image_topic: str
    info_topic: str
    tf: RobotTf
    odom_topic: str
    odom_frame: str
    odom_child_frame: str
    base_frame: str


def find_sources(bag: Bag, settings: BagSettings) -> Sources:
    image_topic = _image_topic(bag, settings)
    optical = frame_name(bag.first(image_topic).header.frame_id)
    info_topic = ""
    if not settings.camera_calibration:
        info_topic = _info_topic(bag, settings, image_topic, optical)
        optical = optical or frame_name(bag.first(info_topic).header.frame_id)
    tf = RobotTf(
        bag, image_topic, _one([], settings.tf_topic, bag.topics_of(*TF_TYPES), "--tf-topic")
    )
    frames = sorted({*tf.parents, *tf.parents.values()} - {""})

    # Robots that share a topic have frames of their own, such as a/odom and b/odom.
    above = ancestry(optical, tf.parents)
    named_odom = {frame for frame in tf.parents.values() if "odom" in frame.rpartition("/")[2]}
    own_odom = named_odom.intersection(above) or named_odom
    odom_frame = _one(own_odom, frame_name(settings.odom_frame_id), frames, "--odom-frame-id")
    top = odom_frame or above[-1]
    moved = [child for child, parent in tf.parents.items() if parent == odom_frame]
    odom_topic = child = ""
    if settings.odom_topic or not odom_frame:
        topics = bag.topics_of(_ODOMETRY)
        likely = set(tf.not_of_others(topics)) - {settings.truth_topic}
        odom_topic = _one(likely, settings.odom_topic, topics, "--odom-topic")
    if odom_topic:
        first = bag.first(odom_topic)
        odom_frame = frame_name(first.header.frame_id) or "odom"
        child = frame_name(first.child_frame_id)
        moved = [child] if child else []
    ours = [frame for frame in frames if top in ancestry(frame, tf.parents)]
    bases = _ending("base_footprint", ours) or moved
    bases = bases or _ending("base_link", ours) or _ending("base_footprint", frames)
    bases = bases or _ending("base_link", frames)
    base = _one(bases, frame_name(settings.base_frame_id), [*frames, *moved], "--base-frame-id")
    if not base and not settings.camera_mount:
        raise InputError(
            "has no base_footprint or base_link in its TF: give --base-frame-id or --camera-mount"
        )
    base = base or "base_link"
    return Sources(image_topic, info_topic, tf, odom_topic, odom_frame, child or base, base)


def find_truth_topic(bag: Bag, settings: BagSettings, tf: RobotTf) -> str:
    """Our own output and the poses that a user clicks are no reference."""
    poses = bag.topics_of(*_POSES)
    likely = [t for t in tf.not_of_others(poses) if not re.search("initialpose|goal|floc/", t)]
    return _one(likely, settings.truth_topic, poses + bag.topics_of(_ODOMETRY), "--truth-topic")


def _image_topic(bag: Bag, settings: BagSettings) -> str:
    images = bag.topics_of(*_IMAGES)
    cameras = [
        topic
        for topic in images
        if not _NOT_A_CAMERA.search(topic)
        and not (
            topic.endswith(COMPRESSED_SUFFIX) and topic.removesuffix(COMPRESSED_SUFFIX) in images
        )
    ]
    if topic := _one(cameras, settings.image_topic, images, "--image-topic"):
        return topic
    raise InputError("has no camera images")


def _info_topic(bag: Bag, settings: BagSettings, image_topic: str, optical: str) -> str:
    """The image's sibling, or else one that is not plainly another camera's."""
    infos = bag.topics_of("sensor_msgs/msg/CameraInfo")
    likely = [topic for topic in infos if topic == info_topic_of(image_topic)] or [
        topic
        for topic in infos
        if not optical or frame_name(bag.first(topic).header.frame_id) in (optical, "")
    ]
    if topic := _one(likely, settings.camera_info_topic, infos, "--camera-info-topic"):
        return topic
    other = f", or name one of {', '.join(infos)} with --camera-info-topic" if infos else ""
    raise InputError(
        f"has no camera info for {image_topic}: give a file with --camera-calibration{other}"
    )


def _ending(name: str, frames: list[str]) -> list[str]:
    return [frame for frame in frames if frame.endswith(name)]


def _one(likely: Iterable[str], chosen: str, possible: list[str], option: str) -> str:
    if chosen and chosen not in possible:
        raise InputError(f"has no {chosen} for {option}, but: {', '.join(possible) or 'nothing'}")
    names = [chosen] if chosen else sorted(set(likely))
    if len(names) > 1:
        raise InputError(f"has {' and '.join(names)}: choose one with {option}")
    return names[0] if names else ""
