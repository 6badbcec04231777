import math
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import OccupancyGrid
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import UInt8MultiArray
from std_srvs.srv import Empty

from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io.messages.transforms import stamp_ns
from discofloc_ros.learning.world.architect import random_layout
from discofloc_ros.ros.endpoints import LATCHED
from testbed.robot import pose_of, wait_for


def test_the_log_names_each_missing_input_until_it_comes(robot, demo):
    frame, (x, y, yaw) = demo.frames[0], demo.truth[0]
    node = robot.start(
        "floc_node", set_initial_pose=True, initial_pose={"x": x, "y": y, "yaw": yaw}
    )
    reports = robot.listen(DiagnosticArray, "/diagnostics", 10)

    def send(odometry=False):
        time_ns = time.time_ns()
        robot.send_image(frame.image, time_ns)
        if odometry:
            time.sleep(0.05)
            robot.send_odometry(frame.base_in_odom, time_ns)

    def expect(text, meanwhile=send):
        wait_for(lambda: text in node.log, text, meanwhile, every_s=0.1)

    expect("waiting for a map on /map", lambda: None)
    expect("waiting for images on /image or /image/compressed", lambda: None)
    robot.send_map(demo.plan)
    expect("waiting for camera info on /camera_info")
    robot.send_info(frame.camera, LATCHED)
    expect("waiting for TF from 'odom' to 'base_footprint'")
    expect("waiting for TF from 'base_footprint' to 'optical'", lambda: send(True))
    robot.send_mount(frame.mount, base_height=frame.mount.z + 0.2)
    expect("set base_height", lambda: send(True))
    assert not robot.poses
    robot.send_mount(frame.mount)
    wait_for(
        lambda: robot.corrections,
        "a fix from images that precede their odometry",
        lambda: send(True),
    )

    assert pose_of(robot.poses[-1]) == pytest.approx(demo.truth[0], abs=0.2)
    wait_for(
        lambda: reports[-1].status[0].message == "localized", "good health", lambda: send(True)
    )
    values = {pair.key: pair.value for pair in reports[-1].status[0].values}
    assert set(values) == {"state", "rate_hz", "delay_s", "device", "memory"}
    assert f"on device {values['device']}" in node.log


def test_raw_and_compressed_reliable_and_best_effort_cameras_localize_alike(robot, demo):
    robot.start("floc_node")
    robot.send_map(demo.plan)
    found = []
    for compressed in (False, True):
        for qos in (qos_profile_sensor_data, 5):
            count = len(robot.poses)
            if count:
                robot.call(Empty, "reinitialize_global_localization")
            robot.park_until(
                demo.frames[0], lambda n=count: len(robot.poses) > n, qos=qos, compressed=compressed
            )
            found.append(pose_of(robot.poses[-1]))
            robot.unpublish("/image/compressed" if compressed else "/image")
            robot.unpublish("/camera_info")
            time.sleep(0.5)
    assert found == [pytest.approx(found[0])] * 4


def test_garbage_in_any_input_is_logged_once_and_changes_nothing(robot, demo):
    helper = robot.start("ray_table_node")
    node, frame = robot.start("floc_node", image_timeout=60), demo.frames[0]
    robot.send_map(demo.plan)
    robot.place(frame, demo.truth[0])
    helper.popen.kill()
    short_map = OccupancyGrid(data=[0, 100])
    short_map.info.width = short_map.info.height = 5

    def send_garbage():
        robot.show(frame, encoding="32FC1")
        robot.show(frame, height=frame.camera.height * 2)
        robot.show(replace(frame, image=frame.image[:100]))
        robot.show(replace(frame, base_in_odom=Pose(math.nan, 0, 0)))
        robot.publisher(CameraInfo, "/camera_info", 1).publish(CameraInfo())
        robot.publisher(OccupancyGrid, "/map", LATCHED).publish(short_map)
        robot.publisher(UInt8MultiArray, "/ray_table", LATCHED).publish(
            UInt8MultiArray(data=[1, 2])
        )
        robot.send_initial_pose(Pose(math.nan, 0, 0))
        robot.send_initial_pose(Pose(500, 0, 0))
        robot.send_initial_pose(Pose(), frame_id="odom")

    causes = ["depth image", "cut short", "the calibration is for", "not calibrated", "has 2 cells"]
    causes += ["not finite", "not on the map's floor", "its frame is 'odom'"]
    wait_for(lambda: all(cause in node.log for cause in causes), "each cause", send_garbage, 0.2)
    send_garbage()
    robot.drive(demo.frames[:12])

    assert [node.log.count(cause) for cause in causes] == [1] * len(causes)
    assert "Traceback" not in node.log
    assert robot.localized
    assert pose_of(robot.poses[-1]).distance_to(demo.truth[11]) < 0.6
    assert all(np.isfinite(message.pose.covariance).all() for message in robot.poses)


def test_an_initial_pose_of_any_stamp_is_accepted_and_an_old_one_is_carried_forward(robot, demo):
    robot.start("floc_node", update_min_d=2, update_min_a=3)
    robot.send_map(demo.plan)
    then, now = demo.frames[20], demo.frames[32]
    assert demo.truth[20].distance_to(demo.truth[32]) > 0.8
    robot.park_until(then, lambda: robot.poses)
    then_ns = robot.show(then)
    for frame in demo.frames[20:33]:
        robot.park_for(frame, 0.05)
    ahead_ns = time.time_ns() + 10**10
    for pose, time_ns in (
        (demo.truth[20], then_ns),
        (demo.truth[32], 0),
        (demo.truth[32], ahead_ns),
    ):
        robot.park_for(now, 1.0)
        count = len(robot.poses)
        robot.send_initial_pose(pose, time_ns)
        robot.park_until(now, lambda count=count: len(robot.poses) > count and robot.localized)
        assert pose_of(robot.poses[-1]) == pytest.approx(demo.truth[32], abs=0.25)

    def ask():
        # An image that was already on its way may use up the first request.
        robot.call(Empty, "request_nomotion_update")
        robot.show(now)

    asked_ns = time.time_ns()
    wait_for(lambda: stamp_ns(robot.poses[-1]) > asked_ns, "an update at rest", ask, 0.5)


def test_the_fix_survives_an_edited_map_but_not_another_building(robot, demo):
    robot.start("ray_table_node")
    node, frame = robot.start("floc_node"), demo.frames[0]
    robot.send_map(demo.plan)
    robot.place(frame, demo.truth[0])
    edited = demo.plan.occupancy.copy()
    edited[:3, :3] = 100
    count = len(robot.poses)
    robot.send_map(FloorPlan(edited, demo.plan.resolution_m))
    robot.park_until(frame, lambda: len(robot.poses) > count)
    robot.park_for(frame, 0.3)
    assert robot.localized

    other = random_layout(np.random.default_rng(3)).floor_plan()
    robot.send_map(replace(other, plan_in_map=Pose(-3, 2, 1.0)))
    robot.park_until(frame, lambda: not robot.localized)
    assert "Nav2's costmap will not" in node.log


SLOW_AFTER_THE_FIRST = """
import itertools, time
from discofloc_ros.core.matching.ray_table import RayTable
cast, calls = RayTable.cast, itertools.count()
def slow(grid, progress):
    for _ in progress(range(10_000 if next(calls) else 0)):
        time.sleep(0.1)
    return cast(grid)
RayTable.cast = slow
"""


def test_tf_flows_while_an_edited_maps_table_is_cast_but_not_another_buildings(robot, demo):
    node = robot.start("floc_node", preamble=SLOW_AFTER_THE_FIRST, image_timeout=500)
    robot.send_map(demo.plan)
    robot.place(demo.frames[0], demo.truth[0])
    edited, flags = demo.plan.occupancy.copy(), len(robot.flags)
    edited[:3, :3] = 100
    robot.send_map(FloorPlan(edited, demo.plan.resolution_m))
    robot.park_until(demo.frames[0], lambda: "casting the ray table: " in node.log, "progress")
    assert robot.drive(demo.frames[:8])
    assert len(robot.flags) == flags

    robot.send_map(random_layout(np.random.default_rng(3)).floor_plan())
    wait_for(lambda: not robot.localized, "the end of TF")


def test_a_slam_map_in_shades_of_grey_has_its_walls_and_its_floor(robot, demo):
    rng, shape = np.random.default_rng(0), demo.plan.walls.shape
    cells = np.where(demo.plan.walls, rng.integers(70, 100, shape), rng.integers(1, 21, shape))
    robot.start("floc_node")
    robot.send_map(FloorPlan(cells.astype(np.int8), demo.plan.resolution_m))
    robot.place(demo.frames[0], demo.truth[0])
    robot.drive(demo.frames[:30])
    assert robot.localized
    assert pose_of(robot.poses[-1]).distance_to(demo.truth[29]) < 0.4


def test_ray_table_node_loads_torch_only_to_cast(robot, demo):
    loaded = []
    for _ in range(2):
        helper = robot.start("ray_table_node", map=demo.map_file)
        wait_for(lambda: "published a ray table" in robot.processes[-1].log, "the table")
        loaded.append("libtorch" in Path(f"/proc/{helper.popen.pid}/maps").read_text())
        helper.interrupt()
    assert loaded == [True, False]
