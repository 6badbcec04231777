"""Between rclpy's messages and this package's types."""

from __future__ import annotations

import array
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, PoseWithCovarianceStamped, Quaternion, TransformStamped
from geometry_msgs.msg import Pose as PoseMessage
from nav_msgs.msg import OccupancyGrid
from std_msgs.msg import Header

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.geometry.pose import Pose, UncertainPose
from discofloc_ros.io.messages.transforms import (
    NS_PER_S,
    frame_name,
    matrix_of,
    on_floor,
    quaternion_of_yaw,
)

# Where x, y and yaw stand in a message's 6x6 covariance.
_PLANAR = np.ix_([0, 1, 5], [0, 1, 5])
_MAX_VARIANCE = 1e4


def header(frame_id: str, time_ns: int) -> Header:
    seconds, nanoseconds = divmod(time_ns, NS_PER_S)
    return Header(frame_id=frame_id, stamp=Time(sec=seconds, nanosec=nanoseconds))


def packed(typecode: str, values: np.ndarray | bytes) -> array.array:
    """rclpy checks any other sequence item by item, which takes minutes for a large map."""
    content = values if isinstance(values, bytes) else values.astype(typecode).tobytes()
    return array.array(typecode, content)


def pose_message(pose: Pose) -> PoseMessage:
    x, y, z, w = quaternion_of_yaw(pose.yaw)
    position = Point(x=float(pose.x), y=float(pose.y))
    return PoseMessage(position=position, orientation=Quaternion(x=x, y=y, z=z, w=w))


def link_message(parent: Header, child: str, child_in_parent: Pose) -> TransformStamped:
    link = TransformStamped(header=parent, child_frame_id=child)
    pose = pose_message(child_in_parent)
    link.transform.translation.x, link.transform.translation.y = pose.position.x, pose.position.y
    link.transform.rotation = pose.orientation
    return link


def uncertain_pose_message(head: Header, base_in_map: UncertainPose) -> PoseWithCovarianceStamped:
    message, covariance = PoseWithCovarianceStamped(header=head), np.zeros((6, 6))
    covariance[_PLANAR] = base_in_map.covariance
    message.pose.pose, message.pose.covariance = pose_message(base_in_map.pose), covariance.ravel()
    return message


def initial_pose_of(message: Any, global_frame: str) -> UncertainPose:
    """Reads what AMCL reads: the x-y block and the yaw variance."""
    if frame_name(message.header.frame_id) != global_frame:
        raise InputError(f"ignored: its frame is {message.header.frame_id!r}, not {global_frame!r}")
    given = np.reshape(message.pose.covariance, (6, 6))
    if not np.isfinite(given).all() or (given[_PLANAR].diagonal() < 0).any():
        raise InputError("ignored: its covariance is negative or not finite")
    var_x, var_y, var_yaw = given[_PLANAR].diagonal().clip(max=_MAX_VARIANCE)
    limit = np.sqrt(var_x * var_y)
    cov_xy = np.clip(given[0, 1], -limit, limit)
    covariance = np.array([[var_x, cov_xy, 0], [cov_xy, var_y, 0], [0, 0, var_yaw]])
    return UncertainPose(on_floor(matrix_of(message.pose.pose)), covariance)


def grid_message(
    head: Header, cells: np.ndarray, resolution_m: float, origin: Pose
) -> OccupancyGrid:
    """`cells` is (rows, columns)."""
    message = OccupancyGrid(header=head, data=packed("b", cells))
    message.info.height, message.info.width = cells.shape
    message.info.resolution, message.info.origin = float(resolution_m), pose_message(origin)
    return message


def plan_of(message: Any) -> FloorPlan:
    info, cells = message.info, np.frombuffer(message.data, np.int8)
    if not cells.size or cells.size != info.width * info.height:
        raise InputError(f"the map is {info.width}x{info.height}, but has {cells.size} cells")
    origin = on_floor(matrix_of(info.origin))
    return FloorPlan(cells.reshape(info.height, info.width), info.resolution, origin)
