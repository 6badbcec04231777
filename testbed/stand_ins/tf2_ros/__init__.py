"""The few parts of tf2_ros that the node uses, over the real topics. For tests without ROS only."""

import threading

from geometry_msgs.msg import Quaternion, TransformStamped, Vector3
from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage

from discofloc_ros.io.messages.transforms import quaternion_of
from discofloc_ros.io.recordings.frame_tree import FrameTree, MissingTransform


class TransformException(Exception):
    pass


class Buffer:
    def __init__(self):
        self._tree, self._static, self._lock = FrameTree(), {}, threading.RLock()
        self._newest = {}

    def set_transform(self, link, authority):
        with self._lock:
            self._tree.add(link, link.child_frame_id, link.transform)
            self._newest[link.child_frame_id] = link.header.stamp

    def set_transform_static(self, link, authority):
        with self._lock:
            self._static[link.child_frame_id] = link
            self._tree.add(link, link.child_frame_id, link.transform, static=True)

    def clear(self):
        with self._lock:
            self._tree = FrameTree()
            for link in self._static.values():
                self.set_transform_static(link, "")

    def lookup_transform(self, target_frame, source_frame, time):
        try:
            with self._lock:
                matrix = self._tree.look_up(target_frame, source_frame, time.nanoseconds or None)
        except MissingTransform as error:
            raise TransformException(str(error)) from error
        link = TransformStamped()
        if not time.nanoseconds:
            link.header.stamp = self._newest.get(source_frame, link.header.stamp)
        link.transform.translation = Vector3(
            **dict(zip("xyz", matrix[:3, 3].tolist(), strict=True))
        )
        link.transform.rotation = Quaternion(
            **dict(zip("xyzw", quaternion_of(matrix[:3, :3]), strict=True))
        )
        return link


class TransformListener:
    def __init__(self, buffer, node):
        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        for topic, qos, take in (
            ("/tf", 100, buffer.set_transform),
            ("/tf_static", latched, buffer.set_transform_static),
        ):
            node.create_subscription(TFMessage, topic, self._for_each_link(take), qos)

    @staticmethod
    def _for_each_link(take):
        return lambda message: [take(link, "") for link in message.transforms]


class TransformBroadcaster:
    def __init__(self, node):
        self._publisher = node.create_publisher(TFMessage, "/tf", 100)

    def sendTransform(self, link):
        self._publisher.publish(TFMessage(transforms=[link]))
