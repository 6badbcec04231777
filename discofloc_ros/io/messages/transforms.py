"""geometry_msgs poses and transforms, and header stamps."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.pose import Pose

NS_PER_S = 1_000_000_000


class MissingTransform(Exception):
    """Not known now; it may be after more messages."""


def stamp_ns(message: Any) -> int:
    return int(message.header.stamp.sec) * NS_PER_S + int(message.header.stamp.nanosec)


def frame_name(frame_id: str) -> str:
    """tf2 refuses the leading slash that ROS 1 names had."""
    return frame_id.lstrip("/")


def matrix_of(message: Any) -> np.ndarray:
    """(4, 4) from a Transform or a Pose."""
    if hasattr(message, "translation"):
        at, turn = message.translation, message.rotation
    else:
        at, turn = message.position, message.orientation
    xyz, xyzw = (at.x, at.y, at.z), (turn.x, turn.y, turn.z, turn.w)
    if not all(map(math.isfinite, xyz + xyzw)):
        raise InputError("it holds a number that is not finite")
    if abs(math.hypot(*xyzw) - 1) > 0.01:
        raise InputError("its quaternion is not of unit length")
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_quat(xyzw).as_matrix()
    matrix[:3, 3] = xyz
    return matrix


def on_floor(matrix: np.ndarray) -> Pose:
    return Pose(float(matrix[0, 3]), float(matrix[1, 3]), math.atan2(matrix[1, 0], matrix[0, 0]))


def quaternion_of(rotation: np.ndarray) -> tuple[float, float, float, float]:
    """x, y, z, w of a rotation (3, 3)."""
    x, y, z, w = Rotation.from_matrix(rotation).as_quat().tolist()
    return x, y, z, w


def quaternion_of_yaw(yaw: float) -> tuple[float, float, float, float]:
    return 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)
