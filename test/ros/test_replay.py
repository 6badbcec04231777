"""Whole drives through the running nodes. They show that the parts fit, not how well."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from nav_msgs.msg import OccupancyGrid

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.localizer import Localizer
from discofloc_ros.core.settings import Settings
from discofloc_ros.io.map_yaml import read_map
from discofloc_ros.io.messages.transforms import matrix_of, on_floor, stamp_ns
from testbed.ideal import table_of
from testbed.robot import pose_of, wait_for


def with_drift(frames, rad_per_m):
    drifted = frames[:1]
    for before, now in itertools.pairwise(frames):
        x, y, yaw = before.base_in_odom.inverse() @ now.base_in_odom
        step = Pose(x, y, yaw + rad_per_m * math.hypot(x, y))
        drifted.append(replace(now, base_in_odom=drifted[-1].base_in_odom @ step))
    return drifted


def share_near(poses, truth):
    near = [
        p.distance_to(truth[i]) < 1 and p.angle_to(truth[i]) < math.radians(30)
        for i, p in poses.items()
    ]
    return np.mean(near)


def test_tracks_a_real_robot_whose_odometry_drifts(robot, freiburg):
    numbers = range(300, 620)
    frames = with_drift([shot.frame for shot in freiburg.shots(numbers)], 0.02)
    truth = list(freiburg.true_poses(numbers).values())
    plan = read_map(freiburg.path / "plan.yaml")
    robot.start("ray_table_node", map=str(freiburg.path / "plan.yaml"))
    node = robot.start("floc_node")
    dafpms = robot.listen(OccupancyGrid, "/floc/dafpm")
    robot.place(frames[0], truth[0])

    messages = robot.drive(frames)

    assert share_near({i: pose_of(message) for i, message in messages.items()}, truth) >= 0.85
    odom_in_map = truth[0] @ frames[0].base_in_odom.inverse()
    assert share_near({i: odom_in_map @ frames[i].base_in_odom for i in messages}, truth) < 0.85
    assert "using the published ray table" in node.log

    corrections = [on_floor(matrix_of(link.transform)) for link in robot.corrections]
    for index, message in list(messages.items())[:-1]:
        chained = [correction @ frames[index].base_in_odom for correction in corrections]
        assert min(math.dist(pose, pose_of(message)) for pose in chained) < 1e-6

    dafpm = wait_for(lambda: dafpms)[-1]
    cells = np.reshape(dafpm.data, (dafpm.info.height, dafpm.info.width))
    lit_in_grid = (np.argwhere(cells > 49)[:, ::-1] + 0.5) * dafpm.info.resolution
    lit_in_plan = (plan.plan_in_map.inverse() @ on_floor(matrix_of(dafpm.info.origin))).apply(
        lit_in_grid
    )
    assert dafpm.header.frame_id == "map"
    assert cells.max() == 98
    assert plan.sample(plan.floor, lit_in_plan).mean() > 0.9


def test_finds_itself_unprompted_and_agrees_with_the_command_line(robot, demo, model):
    node = robot.start("floc_node", use_memory=False)
    robot.send_map(demo.plan)
    robot.park_until(demo.frames[0], lambda: robot.poses and "some 10 m" in node.log)
    assert len(robot.poses) == 1
    assert robot.poses[0].pose.covariance[0] > 1
    assert not robot.corrections

    # Which images are passed over depends on their stamps.
    stamps_ns, show = [], robot.show
    robot.show = lambda frame: stamps_ns.append(show(frame)) or stamps_ns[-1]
    messages = robot.drive(demo.frames)
    assert robot.localized
    assert "using our own" in node.log

    localizer = Localizer(table_of(demo.plan), model, Settings())
    expected = [
        localizer.process(replace(frame, stamp_s=time_ns / 1e9))
        for frame, time_ns in zip(demo.frames, stamps_ns, strict=True)
    ]
    for index, message in messages.items():
        assert pose_of(message) == pytest.approx(expected[index].base_in_map.pose, abs=1e-3)
    first_fix = min(index for index in messages if expected[index].localized)
    assert stamp_ns(robot.corrections[0]) > stamp_ns(messages[first_fix])
