"""Receives images, and pairs each with its calibration, mount and odometry."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from rclpy.qos import DurabilityPolicy, qos_profile_sensor_data
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from tf2_ros import Buffer, TransformException

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io.messages.optics import COMPRESSED_SUFFIX, Optics, info_topic_of
from discofloc_ros.io.messages.pairing import Advice, Capture, Pairing
from discofloc_ros.io.messages.transforms import MissingTransform, matrix_of, on_floor, stamp_ns
from discofloc_ros.ros.doze import Doze
from discofloc_ros.ros.endpoints import LATCHED, Endpoints
from discofloc_ros.ros.node_settings import FlocSettings

_SILENCE_S = 2.0


class CameraFeed:
    """Listens to the raw and the compressed topic, and keeps to the one that speaks first."""

    def __init__(
        self,
        endpoints: Endpoints,
        settings: FlocSettings,
        optics: Optics,
        transforms: Buffer,
        deliver: Callable[[Capture], None],
        has_odometry: Callable[[], bool],
    ) -> None:
        """While it `has_odometry`, each image waits for that."""
        self._has_odometry, self.doze = has_odometry, Doze()
        self._endpoints, self._settings, self._optics = endpoints, settings, optics
        self._transforms, self._deliver = transforms, deliver
        resolve = endpoints.node.resolve_topic_name
        self._topic, self._info_topic = resolve("image"), resolve("camera_info")
        if self._info_topic == resolve("camera_info", only_expand=True):
            self._info_topic = info_topic_of(self._topic)
        self._subscriptions: dict[str, Any] = {}
        advice = Advice(
            f"camera info on {self._info_topic}: publish it, or set camera_calibration",
            "publish the camera's place on the robot, or set base_frame_id or camera_mount",
            "start odometry or set visual_odometry, and check odom_frame_id, base_frame_id and "
            "use_sim_time",
        )
        if settings.visual_odometry:
            advice = advice._replace(
                odometry="the base has a parent already, so set base_frame_id to the robot's root "
                "frame, or odom_frame_id to the frame that the other publisher uses"
            )
        odom_frame = settings.odom_frame_id if has_odometry() else ""
        self._pairing = Pairing(optics, self._look_up, odom_frame, settings.base_frame_id, advice)
        self._heard_s = self._delivered_s = -_SILENCE_S
        self._latched_info: Any = None
        self._newest_stamp_ns = 0
        if optics.needs_info:
            endpoints.subscribe(
                CameraInfo, self._info_topic, optics.take_info, qos_profile_sensor_data, self.doze
            )
        self._reconnect()
        endpoints.every(1.0, self._reconnect)
        # Waiting for a transform in a callback would keep that transform from arriving.
        self._pair_all = endpoints.until_done(0.03, self._pair)

    def missing(self) -> str:
        """The input that is lacking and its likely fix, if any is."""
        if time.monotonic() - self._heard_s > _SILENCE_S:
            topics = " or ".join(self._subscriptions)
            return f"images on {topics}: start the camera, or set the launch argument image:="
        return self._pairing.lacking if time.monotonic() - self._delivered_s > _SILENCE_S else ""

    def odometry_at(self, time_ns: int) -> Pose | None:
        """The base in the odometry frame; the latest if that at `time_ns` is not known."""
        if self._settings.visual_odometry:
            return Pose()  # The worker ignores it.
        for wanted_ns in (time_ns, 0):
            with suppress(MissingTransform):
                return self._pairing.odometry(wanted_ns)
        return None

    def newest_odometry(self) -> tuple[Pose, int] | None:
        """What the wheels say of the base in the odometry frame, and its stamp."""
        frames = self._settings.odom_frame_id, self._settings.base_frame_id
        with suppress(TransformException):
            found = self._transforms.lookup_transform(*frames, Time())
            return on_floor(matrix_of(found.transform)), stamp_ns(found)
        return None

    def _reconnect(self) -> None:
        if time.monotonic() - self._heard_s > _SILENCE_S:
            compressed = self._topic.removesuffix(COMPRESSED_SUFFIX) + COMPRESSED_SUFFIX
            for topic, kind in {self._topic: Image, compressed: CompressedImage}.items():
                if topic not in self._subscriptions:
                    self._subscriptions[topic] = self._endpoints.subscribe(
                        kind,
                        topic,
                        partial(self._on_image, topic),
                        qos_profile_sensor_data,
                        self.doze,
                    )
        if self._optics.camera is None and self._latched_info is None:
            # A calibration that was sent once, before we started, reaches only a latched reader.
            senders = self._endpoints.node.get_publishers_info_by_topic(self._info_topic)
            if any(s.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for s in senders):
                self._latched_info = self._endpoints.subscribe(
                    CameraInfo, self._info_topic, self._optics.take_info, LATCHED
                )

    def _on_image(self, topic: str, message: Any) -> None:
        if topic not in self._subscriptions:
            return
        for other in set(self._subscriptions) - {topic}:
            self._endpoints.drop(self._subscriptions.pop(other))
        self._heard_s = time.monotonic()
        if stamp_ns(message) == self._newest_stamp_ns and self._settings.use_odometry:
            # A driver that repeats a frozen image must not keep the pose alive.
            self._pairing.lacking = (
                f"images on {topic} whose stamps advance: they are zero or repeat"
            )
            return
        self._newest_stamp_ns = stamp_ns(message)
        self._pairing.add(message)
        self._pair_all()

    def _pair(self) -> bool:
        self._pairing.odom_frame = self._settings.odom_frame_id if self._has_odometry() else ""
        for capture in self._pairing.complete():
            self._delivered_s = time.monotonic()
            self._deliver(capture)
        return not self._pairing.waiting

    def _look_up(self, target: str, source: str, time_ns: int) -> np.ndarray:
        try:
            found = self._transforms.lookup_transform(target, source, Time(nanoseconds=time_ns))
        except TransformException as error:
            raise MissingTransform(str(error)) from error
        return matrix_of(found.transform)
