"""A recording folder as a ROS 2 bag that can be played into the nodes."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Final

import numpy as np
from rosbags.interfaces import (
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from tqdm import tqdm

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.camera import Camera
from discofloc_ros.io.atomic import creating
from discofloc_ros.io.messages.transforms import NS_PER_S, quaternion_of, quaternion_of_yaw
from discofloc_ros.io.recordings.folder import FolderRecording

_NEVER = QosTime(0, 0)
_LATCHED = Qos(
    QosHistory.KEEP_LAST,
    1,
    QosReliability.RELIABLE,
    QosDurability.TRANSIENT_LOCAL,
    _NEVER,
    _NEVER,
    QosLiveliness.AUTOMATIC,
    _NEVER,
    avoid_ros_namespace_conventions=False,
)
# Version 9 stores QoS in a form that Humble cannot read.
_BAG_VERSION: Final = 8
_LAST_STAMP_S = 2**31 - 1
ODOM, BASE, OPTICAL = "odom", "base_footprint", "camera_optical_frame"


class BagWriter:
    """Writes messages of the standard types, opening a topic at its first message."""

    def __init__(self, path: Path, storage: str) -> None:
        self._store = get_typestore(Stores.ROS2_HUMBLE)
        self._writer = Writer(
            path, version=_BAG_VERSION, storage_plugin=StoragePlugin[storage.upper()]
        )
        self._connections: dict[str, Any] = {}

    def __enter__(self) -> BagWriter:
        self._writer.open()
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.close()

    def make(self, type_name: str, *fields: Any) -> Any:
        """`type_name` is such as `geometry_msgs/Point`; `fields` are in the message's order."""
        return self._store.types[type_name.replace("/", "/msg/")](*fields)

    def write(self, topic: str, time_ns: int, message: Any) -> None:
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic,
                message.__msgtype__,
                typestore=self._store,
                offered_qos_profiles=[_LATCHED] if topic.endswith("tf_static") else [],
            )
        raw = self._store.serialize_cdr(message, message.__msgtype__)
        self._writer.write(self._connections[topic], time_ns, raw)

    def header(self, time_ns: int, frame_id: str) -> Any:
        stamp = self.make("builtin_interfaces/Time", *divmod(time_ns, NS_PER_S))
        return self.make("std_msgs/Header", stamp, frame_id)

    def pose(self, xyz: tuple[float, ...], xyzw: tuple[float, ...]) -> Any:
        turn = self.make("geometry_msgs/Quaternion", *xyzw)
        return self.make("geometry_msgs/Pose", self.make("geometry_msgs/Point", *xyz), turn)

    def link(self, header: Any, child: str, xyz: tuple[float, ...], xyzw: tuple[float, ...]) -> Any:
        parts = (
            self.make("geometry_msgs/Vector3", *xyz),
            self.make("geometry_msgs/Quaternion", *xyzw),
        )
        transform = self.make("geometry_msgs/Transform", *parts)
        stamped = self.make("geometry_msgs/TransformStamped", header, child, transform)
        return self.make("tf2_msgs/TFMessage", [stamped])

    def camera_info(self, header: Any, camera: Camera) -> Any:
        lens = camera.distortion_model, np.array(camera.distortion, float), camera.matrix.ravel()
        rectification = np.eye(3).ravel(), (camera.matrix @ np.eye(3, 4)).ravel()
        whole = 0, 0, self.make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
        size = camera.height, camera.width
        return self.make("sensor_msgs/CameraInfo", header, *size, *lens, *rectification, *whole)


def write_bag(recording: FolderRecording, path: Path, storage: str) -> None:
    with creating(path) as partial, BagWriter(partial, storage) as bag:
        _write_shots(recording, bag)


def _write_shots(recording: FolderRecording, bag: BagWriter) -> None:
    numbers, mount = range(len(recording)), recording.mount
    truth = recording.true_poses(numbers) if (recording.path / "poses.csv").exists() else {}
    shots = tqdm(recording.shots(numbers), "bag", len(numbers), disable=None)
    for written, (number, name, frame, _) in enumerate(shots):
        if not 0 <= frame.stamp_s < _LAST_STAMP_S:
            raise InputError(f"{name}: a bag cannot hold its stamp of {frame.stamp_s:g} seconds")
        time_ns = round(frame.stamp_s * 1e6) * 1000
        if not written:
            xyz, xyzw = (mount.x, mount.y, mount.z), quaternion_of(mount.optical_in_base)
            bag.write(
                "/tf_static", time_ns, bag.link(bag.header(time_ns, BASE), OPTICAL, xyz, xyzw)
            )
        if recording.has_odometry:
            x, y, yaw = frame.base_in_odom
            link = bag.link(bag.header(time_ns, ODOM), BASE, (x, y, 0.0), quaternion_of_yaw(yaw))
            bag.write("/tf", time_ns, link)
        header, file = bag.header(time_ns, OPTICAL), recording.images[number]
        bag.write("/camera/camera_info", time_ns, bag.camera_info(header, frame.camera))
        codec = file.suffix[1:].lower().replace("jpg", "jpeg")
        image = bag.make("sensor_msgs/CompressedImage", header, codec, np.fromfile(file, np.uint8))
        bag.write("/camera/image_raw/compressed", time_ns, image)
        if truth:
            x, y, yaw = truth[number]
            parts = bag.header(time_ns, "map"), bag.pose((x, y, 0.0), quaternion_of_yaw(yaw))
            bag.write("/true_pose", time_ns, bag.make("geometry_msgs/PoseStamped", *parts))
