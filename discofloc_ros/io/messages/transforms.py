"""geometry_msgs poses and transforms, and header stamps."""

from __future__ import annotations

import math
from typing import Any

import cv2
import numpy as np

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.pose import Pose

NS_PER_S = 1_000_000_000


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
    xyz, axis = np.array([at.x, at.y, at.z]), np.array([turn.x, turn.y, turn.z])
    sine = float(np.linalg.norm(axis))
    if not np.isfinite([*xyz, sine, turn.w]).all():
        raise InputError("it holds a number that is not finite")
    if abs(math.hypot(sine, turn.w) - 1) > 0.01:
        raise InputError("its quaternion is not of unit length")
    matrix = np.eye(4)
    matrix[:3, :3] = cv2.Rodrigues(axis * 2 * math.atan2(sine, turn.w) / (sine or 1))[0]
    matrix[:3, 3] = xyz
    return matrix


def on_floor(matrix: np.ndarray) -> Pose:
    return Pose(float(matrix[0, 3]), float(matrix[1, 3]), math.atan2(matrix[1, 0], matrix[0, 0]))


def quaternion_of(rotation: np.ndarray) -> tuple[float, float, float, float]:
    """x, y, z, w of a rotation (3, 3)."""
    vector = cv2.Rodrigues(rotation)[0].ravel()
    angle = float(np.linalg.norm(vector))
    x, y, z = (vector * math.sin(angle / 2) / (angle or 1)).tolist()
    return x, y, z, math.cos(angle / 2)


def quaternion_of_yaw(yaw: float) -> tuple[float, float, float, float]:
    return 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)
