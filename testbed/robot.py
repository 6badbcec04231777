"""The rest of a robot, over real DDS: it starts our nodes in their own processes and feeds them."""

import itertools
import os
import signal
import subprocess
import sys
import threading
import time
from collections import defaultdict

import cv2
import numpy as np
import rclpy
import yaml
from geometry_msgs.msg import PoseWithCovarianceStamped, Quaternion, TransformStamped, Vector3
from lifecycle_msgs.srv import ChangeState, GetState
from nav_msgs.msg import OccupancyGrid
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Bool
from tf2_msgs.msg import TFMessage
from tf2_ros import Buffer, TransformListener

from discofloc_ros.core.geometry.pose import UncertainPose
from discofloc_ros.io.messages.transforms import (
    matrix_of,
    on_floor,
    quaternion_of,
    quaternion_of_yaw,
    stamp_ns,
)
from discofloc_ros.ros import conversions
from discofloc_ros.ros.endpoints import LATCHED
from testbed import ROOT

PATIENCE_S = 90
_DOMAINS = itertools.count(os.getpid())
# Makes inference do what a file says: take so many seconds, or fail.
TAMPERING = """
import pathlib, time
from discofloc_ros.core.perception.model import Model
predict = Model.predict
def tampered(self, frame):
    while (order := pathlib.Path({path!r}).read_text() or "0") == "hang":
        time.sleep(0.1)
    time.sleep(float(order))
    return predict(self, frame)
Model.predict = tampered
"""


def wait_for(condition, what="the condition", meanwhile=lambda: None, every_s=0.02):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        meanwhile()
        time.sleep(every_s)
    return result


def pose_of(message):
    return on_floor(matrix_of(message.pose.pose))


class Process:
    def __init__(self, command, log_path, environment):
        self._log_path = log_path
        with log_path.open("w") as log:
            self.popen = subprocess.Popen(command, stdout=log, stderr=log, env=environment)

    @property
    def log(self):
        return self._log_path.read_text()

    def interrupt(self):
        self.popen.send_signal(signal.SIGINT)
        return self.popen.wait(PATIENCE_S)


class Robot:
    def __init__(self, folder):
        self.folder, self.domain = folder, 1 + next(_DOMAINS) % 100
        self.processes, self.heard, self._publishers = [], defaultdict(list), {}
        self._context = rclpy.Context()
        rclpy.init(context=self._context, domain_id=self.domain)
        self.node = rclpy.create_node("robot", context=self._context)
        self.transforms = Buffer()
        self._listener = TransformListener(self.transforms, self.node)
        self.poses = self.listen(PoseWithCovarianceStamped, "/floc/pose", 100)
        self.flags = self.listen(Bool, "/floc/localized", LATCHED)
        self.listen(TFMessage, "/tf", 1000)
        self._running = True
        self._thread = threading.Thread(target=self._spin)
        self._thread.start()

    def _spin(self):
        executor = SingleThreadedExecutor(context=self._context)
        executor.add_node(self.node)
        while self._running:
            executor.spin_once(timeout_sec=0.05)

    def close(self):
        for process in self.processes:
            if process.popen.poll() is None:
                process.interrupt()
            print(process.log)
        self._running = False
        self._thread.join()
        self.node.destroy_node()
        self._context.shutdown()

    def start(self, executable, *ros_arguments, preamble="", **parameters):
        name = f"{executable}{len(self.processes)}"
        overrides = self.folder / f"{name}.yaml"
        overrides.write_text(
            yaml.safe_dump({"/**": {"ros__parameters": {"autostart": True} | parameters}})
        )
        code = f"{preamble}\nfrom discofloc_ros.ros.main import {executable}\n{executable}()"
        files = "--params-file", ROOT / "config/floc.yaml", "--params-file", overrides
        command = [sys.executable, "-c", code, "--ros-args", *files, *ros_arguments]
        self.processes.append(Process(command, self.folder / f"{name}.log", self.environment()))
        return self.processes[-1]

    def environment(self):
        paths = {"PYTHONPATH": os.pathsep.join(sys.path), "ROS_LOG_DIR": str(self.folder)}
        return os.environ | paths | {"ROS_DOMAIN_ID": str(self.domain)}

    def start_tampered(self, **parameters):
        self.tamper("0")
        preamble = TAMPERING.format(path=str(self.folder / "inference"))
        return self.start("floc_node", preamble=preamble, **parameters)

    def tamper(self, order):
        (self.folder / "inference").write_text(order)

    def listen(self, kind, topic, qos=LATCHED):
        self.node.create_subscription(kind, topic, lambda m: self.heard[topic].append(m), qos)
        return self.heard[topic]

    def publisher(self, kind, topic, qos):
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(kind, topic, qos)
        return self._publishers[topic]

    def unpublish(self, topic):
        self.node.destroy_publisher(self._publishers.pop(topic))

    def call(self, kind, name, **fields):
        client = self.node.create_client(kind, name)
        assert client.wait_for_service(PATIENCE_S), name
        reply = client.call_async(kind.Request(**fields))
        wait_for(reply.done, f"a reply from {name}")
        return reply.result()

    def state(self, node):
        return self.call(GetState, f"{node}/get_state").current_state.label

    def transit(self, node, transition_id):
        request = ChangeState.Request()
        request.transition.id = transition_id
        return self.call(ChangeState, f"{node}/change_state", transition=request.transition).success

    @property
    def localized(self):
        return bool(self.flags) and self.flags[-1].data

    @property
    def corrections(self):
        """The map to odom transforms heard so far."""
        links = (link for message in list(self.heard["/tf"]) for link in message.transforms)
        return [link for link in links if link.header.frame_id == "map"]

    def base_in_map(self, time_ns):
        found = self.transforms.lookup_transform("map", "base_footprint", Time(nanoseconds=time_ns))
        return on_floor(matrix_of(found.transform))

    def send_map(self, plan):
        header = conversions.header("map", 0)
        message = conversions.grid_message(
            header, plan.occupancy, plan.resolution_m, plan.plan_in_map
        )
        self.publisher(OccupancyGrid, "/map", LATCHED).publish(message)

    def send_initial_pose(self, pose, time_ns=0, frame_id="map"):
        publisher = self.publisher(PoseWithCovarianceStamped, "/initialpose", 10)
        wait_for(publisher.get_subscription_count, "a reader of initialpose")
        publisher.publish(initial_pose_message(pose, time_ns, frame_id))

    def send_mount(self, mount, base_height=0.0, time_ns=0):
        """With a time, the mount is one that moves."""
        xyz, xyzw = (mount.x, mount.y, mount.z - base_height), quaternion_of(mount.optical_in_base)
        topic, qos = ("/tf", 100) if time_ns else ("/tf_static", LATCHED)
        self.publisher(TFMessage, topic, qos).publish(
            _link("base_footprint", "optical", time_ns, xyz, xyzw)
        )

    def send_odometry(self, pose, time_ns):
        link = _link("odom", "base_footprint", time_ns, (*pose[:2], 0), quaternion_of_yaw(pose.yaw))
        self.publisher(TFMessage, "/tf", 100).publish(link)

    def send_info(self, camera, qos=qos_profile_sensor_data):
        info = CameraInfo(width=camera.width, height=camera.height, k=camera.matrix.ravel())
        info.distortion_model, info.d = camera.distortion_model, list(camera.distortion)
        self.publisher(CameraInfo, "/camera_info", qos).publish(info)

    def image_message(self, image, compressed=False, jpeg=False, **faults):
        if compressed or jpeg:
            codec = "jpeg" if jpeg else "png"
            data = cv2.imencode(f".{codec}", image[..., ::-1])[1]
            return CompressedImage(
                format=f"rgb8; {codec} compressed bgr8", data=conversions.packed("B", data)
            )
        height, width = image.shape[:2]
        fields = {"height": height, "width": width, "step": 3 * width, "encoding": "rgb8"} | faults
        return Image(data=conversions.packed("B", image), **fields)

    def send_image(self, image, time_ns, qos=qos_profile_sensor_data, message=None, **options):
        """A `message` that was made before saves the time to encode the image."""
        message = message or self.image_message(image, **options)
        message.header = conversions.header("optical", time_ns)
        topic = "/image/compressed" if isinstance(message, CompressedImage) else "/image"
        self.publisher(type(message), topic, qos).publish(message)

    def show(self, frame, **transport):
        """All of one frame, stamped now. Returns the stamp."""
        time_ns = time.time_ns()
        self.send_odometry(frame.base_in_odom, time_ns)
        self.send_info(frame.camera, transport.get("qos", qos_profile_sensor_data))
        self.send_image(frame.image, time_ns, **transport)
        return time_ns

    def park_until(self, frame, condition, what="the condition", **transport):
        self.send_mount(frame.mount)
        return wait_for(condition, what, lambda: self.show(frame, **transport), every_s=0.1)

    def park_for(self, frame, seconds):
        deadline = time.monotonic() + seconds
        self.park_until(frame, lambda: time.monotonic() > deadline)

    def place(self, frame, pose, **transport):
        """Stands still and gives an initial pose, until the node reports it."""
        self.park_until(frame, lambda: self.poses, "a first pose", **transport)
        count = len(self.poses)
        self.send_initial_pose(pose)
        self.park_until(
            frame, lambda: len(self.poses) > count and self.localized, "a fix", **transport
        )
        self.park_until(frame, lambda: self.corrections, "map to odom", **transport)

    def drive(self, frames):
        """Waits for each update that AMCL's rule calls for; gives its pose by the frame's index."""
        updated, poses = frames[0].base_in_odom, {}
        for index, frame in enumerate(frames):
            time_ns, now = self.show(frame), frame.base_in_odom
            if (
                max(abs(now.x - updated.x), abs(now.y - updated.y)) > 0.25
                or now.angle_to(updated) > 0.2
            ):
                wait_for(
                    lambda at=time_ns: stamp_ns(self.poses[-1]) == at, f"the pose of image {index}"
                )
                updated, poses[index] = now, self.poses[-1]
            time.sleep(0.02)
        return poses


def initial_pose_message(pose, time_ns=0, frame_id="map"):
    header = conversions.header(frame_id, time_ns)
    return conversions.uncertain_pose_message(header, UncertainPose(pose, np.zeros((3, 3))))


def _link(parent, child, time_ns, xyz, xyzw):
    link = TransformStamped(header=conversions.header(parent, time_ns), child_frame_id=child)
    link.transform.translation = Vector3(**dict(zip("xyz", map(float, xyz), strict=True)))
    link.transform.rotation = Quaternion(**dict(zip("xyzw", map(float, xyzw), strict=True)))
    return TFMessage(transforms=[link])
