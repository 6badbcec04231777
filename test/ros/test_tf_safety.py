import itertools
import math
import time
from dataclasses import replace

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from std_srvs.srv import Empty

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io.messages.transforms import NS_PER_S, stamp_ns
from testbed.robot import pose_of, wait_for


def assert_tf_is_silent(robot, meanwhile=lambda: time.sleep(0.6)):
    time.sleep(0.3)
    count = len(robot.corrections)
    meanwhile()
    assert len(robot.corrections) == count


def test_chaining_tf_gives_the_published_pose_in_a_turned_odometry_frame(robot, demo):
    robot.start("floc_node")
    robot.send_map(demo.plan)
    for base_in_odom in (Pose(3, 0, 0), Pose(3, 0, math.radians(40))):
        frame = replace(demo.frames[0], base_in_odom=base_in_odom)
        robot.park_for(frame, 0.3)
        robot.place(frame, demo.truth[0])
        robot.park_for(frame, 2.0)
        time_ns = robot.show(frame)
        time.sleep(0.2)
        assert robot.base_in_map(time_ns) == pytest.approx(pose_of(robot.poses[-1]), abs=1e-6)
        assert pose_of(robot.poses[-1]) == pytest.approx(demo.truth[0], abs=0.2)


def test_slow_inference_drops_old_images_and_never_starves_tf(robot, demo):
    robot.start_tampered(image_timeout=10)
    robot.send_map(demo.plan)
    robot.place(demo.frames[0], demo.truth[0])
    robot.park_for(demo.frames[0], 1.5)
    robot.tamper("1.5")
    before, stamps = len(robot.poses), []
    for frame in demo.frames[:30]:
        for _ in range(6):
            stamps.append(robot.show(frame))
            time.sleep(1 / 30)
            robot.base_in_map(stamps[max(0, len(stamps) - 10)] - (len(stamps) < 10) * NS_PER_S // 5)
    used = [stamps.index(stamp_ns(pose)) for pose in robot.poses[before:]]
    assert len(used) >= 2
    assert np.diff(used).min() > 20


def test_tf_stops_when_the_camera_stops_or_inference_fails_and_comes_back(robot, demo):
    node = robot.start_tampered(image_timeout=2)
    frame = demo.frames[0]
    robot.send_map(demo.plan)
    robot.place(frame, demo.truth[0])

    wait_for(lambda: not robot.localized, "TF to stop without images")
    assert_tf_is_silent(robot)
    robot.park_until(frame, lambda: robot.localized)

    for fault, frame in (("hang", demo.frames[6]), ("not a number", demo.frames[12])):
        robot.tamper(fault)
        robot.park_until(frame, lambda: not robot.localized, f"TF to stop: {fault}")
        assert_tf_is_silent(robot, lambda frame=frame: robot.park_for(frame, 0.6))
        robot.tamper("0")
        robot.park_until(frame, lambda: robot.localized, "TF to resume")
    assert node.log.count("inference failed") == 1

    robot.call(Empty, "reinitialize_global_localization")
    assert_tf_is_silent(robot, lambda: robot.park_for(frame, 1.5))
    assert not robot.localized
    assert node.interrupt() == 0


def test_tf_stops_when_the_images_contradict_the_initial_pose(robot, demo):
    robot.start("floc_node")
    robot.send_map(demo.plan)
    wrong = max(demo.truth.values(), key=demo.truth[0].distance_to)
    robot.place(demo.frames[0], wrong)
    robot.drive(demo.frames[:50])
    assert False in [flag.data for flag in robot.flags[1:]]
    assert not robot.localized or pose_of(robot.poses[-1]).distance_to(demo.truth[49]) < 1


def test_without_odometry_each_image_stands_alone_and_there_is_no_tf(robot, demo):
    mount = [float(value) for value in vars(demo.frames[0].mount).values()]
    calibration = demo.map_file.replace("plan.yaml", "camera.yaml")
    robot.start("floc_node", use_odometry=False, camera_mount=mount, camera_calibration=calibration)
    robot.send_map(demo.plan)
    robot.send_initial_pose(demo.truth[0])
    image = demo.frames[0].image
    wait_for(
        lambda: len(robot.poses) > 3, "poses", lambda: robot.send_image(image, time.time_ns()), 0.1
    )
    assert pose_of(robot.poses[0]) == pytest.approx(pose_of(robot.poses[-1]))
    assert not robot.corrections
    assert not any(flag.data for flag in robot.flags)


def test_tf_follows_a_pushed_robot_whose_wheels_stand_still(robot, demo):
    node = robot.start("floc_node")
    robot.send_map(demo.plan)
    robot.place(demo.frames[20], demo.truth[20])
    robot.drive(demo.frames[20:41])  # The images learn the wheels' scale.
    for frame in demo.frames[41:59]:
        pushed = replace(frame, base_in_odom=demo.frames[40].base_in_odom)
        robot.park_for(pushed, 0.25)
    robot.park_for(pushed, 1.5)

    assert demo.truth[58].distance_to(demo.truth[40]) > 2
    assert robot.localized
    assert robot.base_in_map(0).distance_to(demo.truth[58]) < 0.5
    assert "the robot is pushed" in node.log


def test_tf_stops_when_the_camera_freezes_and_diagnostics_say_why(robot, demo):
    node = robot.start("floc_node")
    reports = robot.listen(DiagnosticArray, "/diagnostics", 10)
    robot.send_map(demo.plan)
    robot.place(demo.frames[0], demo.truth[0])
    for frame in demo.frames[1:16]:
        frozen = replace(frame, image=demo.frames[0].image)
        robot.park_for(frozen, 0.1)

    robot.park_until(frozen, lambda: not robot.localized, "the fix to end")
    assert_tf_is_silent(robot, lambda: robot.park_for(frozen, 0.6))
    assert "map to odom has stopped: the camera repeats one picture" in node.log
    robot.park_until(frozen, lambda: reports and "repeats" in reports[-1].status[0].message)


def test_a_parked_robot_that_dozes_keeps_tf_fresh_and_wakes_when_it_is_carried(robot, demo):
    counted = "from discofloc_ros.ros.doze import Doze as D\nnote = D.note\n"
    counted += "D.note = lambda s, *a: print(f'dozing: {s.is_on}', flush=True) or note(s, *a)"
    node, frame = robot.start("floc_node", preamble=counted), demo.frames[0]
    robot.send_map(demo.plan)
    robot.place(frame, demo.truth[0])

    def film(shown, condition):
        wait_for(condition, meanwhile=lambda: robot.show(shown), every_s=1 / 60)

    film(frame, lambda: "dozing: True" in node.log)
    taken, shown = node.log.count("dozing"), itertools.count()
    film(frame, lambda: next(shown) > 60)
    assert node.log.count("dozing") - taken < 20
    time_ns = robot.show(frame)
    time.sleep(0.1)
    assert robot.base_in_map(time_ns) == pytest.approx(demo.truth[0], abs=0.2)

    carried = replace(demo.frames[100], base_in_odom=frame.base_in_odom)
    film(carried, lambda: not robot.localized and node.log.endswith("dozing: False\n"))
