import math
import time
from dataclasses import replace

import cv2
import numpy as np
import pytest

from discofloc_ros.core.geometry.camera import Camera
from discofloc_ros.io.messages.transforms import stamp_ns
from testbed.robot import pose_of, wait_for

FISHEYE = Camera(240, 300, 215.0, 215.0, 121.0, 148.0, "equidistant", (0.03, -0.01, 0.0, 0.0))


def through(lens, mount, frame):
    """The frame as another lens on another mount, at the same place, would have seen it."""
    pixels = np.dstack(np.meshgrid(np.arange(lens.width), np.arange(lens.height))).astype(
        np.float32
    )
    tangents = cv2.fisheye.undistortPoints(pixels, lens.matrix, np.array(lens.distortion))
    rays = np.dstack([tangents, np.ones(pixels.shape[:2])]) @ mount.optical_in_base.T
    seen = rays @ frame.mount.optical_in_base @ frame.camera.matrix.T
    source = (seen[..., :2] / seen[..., 2:]).astype(np.float32)
    image = cv2.remap(frame.image, source, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return replace(frame, image=image, camera=lens, mount=mount)


def test_tracks_through_a_fisheye_in_portrait_on_a_head_that_pans_and_nods(robot, demo):
    robot.start("floc_node", set_initial_pose=True, initial_pose=demo.truth[0]._asdict())
    robot.send_map(demo.plan)

    def show(number):
        frame, time_ns = demo.frames[number], time.time_ns()
        pan, nod = 0.15 * math.sin(number / 3), 0.06 * math.cos(number / 4)
        head = replace(frame.mount, roll=math.pi / 2, pitch=nod, yaw=frame.mount.yaw + pan)
        robot.send_mount(head, time_ns=time_ns)
        robot.send_odometry(frame.base_in_odom, time_ns)
        robot.send_info(FISHEYE)
        robot.send_image(through(FISHEYE, head, frame).image, time_ns)
        return time_ns

    wait_for(lambda: robot.corrections, "a fix", lambda: show(0), every_s=0.1)
    numbers = {}
    for number in range(40):
        numbers[show(number)] = number
        time.sleep(0.15)
    wait_for(lambda: numbers.get(stamp_ns(robot.poses[-1]), 0) > 34, "the last poses")

    assert robot.localized
    for message in robot.poses:
        truth = demo.truth[numbers.get(stamp_ns(message), 0)]
        assert pose_of(message).distance_to(truth) < 0.4
        assert pose_of(message).angle_to(truth) == pytest.approx(0, abs=0.08)


def test_a_lens_unlike_those_of_training_is_named_beside_them_once(robot, demo):
    node, frame = robot.start("floc_node", use_odometry=False), demo.frames[0]
    narrow = Camera.with_field_of_view(frame.camera.width, frame.camera.height, math.radians(25))
    robot.send_map(demo.plan)
    robot.park_until(replace(frame, camera=narrow), lambda: len(robot.poses) > 2)
    (line,) = (line for line in node.log.splitlines() if "was trained on" in line)
    assert "sees 25°" in line
    assert "to 112°" in line
