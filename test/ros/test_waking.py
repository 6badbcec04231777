import time
from dataclasses import replace

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseArray

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io.memories.folder import files_in
from discofloc_ros.ros.endpoints import LATCHED
from testbed.robot import pose_of, wait_for


def restarted(robot, node, frame, **parameters):
    """Kills the node, and parks before a new one until that has given a pose."""
    node.popen.kill()
    node.popen.wait()
    time.sleep(0.3)
    for heard in (robot.poses, robot.flags, robot.heard["/tf"]):
        heard.clear()
    node = robot.start("floc_node", **parameters)
    robot.park_until(replace(frame, base_in_odom=Pose()), lambda: robot.poses, "a first pose")
    robot.park_for(replace(frame, base_in_odom=Pose()), 2.5)  # TF is post-dated by 1 s.
    return node


def test_killed_while_parked_it_wakes_up_with_the_right_tf_and_if_moved_with_none(robot, demo):
    node = robot.start("floc_node", save_pose_rate=5.0)
    robot.send_map(demo.plan)
    robot.place(demo.frames[0], demo.truth[0])
    robot.drive(demo.frames[:12])
    robot.park_for(demo.frames[11], 2.0)

    node = restarted(robot, node, demo.frames[11])
    assert robot.localized and robot.base_in_map(0).distance_to(demo.truth[11]) < 0.25

    node = restarted(robot, node, demo.frames[90])
    assert not robot.corrections and not any(flag.data for flag in robot.flags)
    robot.park_until(demo.frames[90], lambda: "searching the whole map" in node.log)


def test_each_map_has_its_memory_which_places_a_robot_that_was_moved(
    robot, demo, discofloc, tmp_path
):
    folder, drive = tmp_path / "memory", demo.map_file.removesuffix("plan.yaml")
    assert "The memory has" in discofloc("localize", demo.map_file, drive, "--memory", folder)[2]
    reports = robot.listen(DiagnosticArray, "/diagnostics", 10)
    arrows = robot.listen(PoseArray, "/floc/memory", LATCHED)
    robot.start("floc_node", memory=str(folder))

    def says(text):
        return reports and any(text == pair.value for pair in reports[-1].status[0].values)

    frame = demo.frames[53]
    robot.send_map(replace(demo.plan, resolution_m=1.5 * demo.plan.resolution_m))
    robot.park_until(frame, lambda: robot.poses and says("0 keyframes"), "an empty memory")
    assert not robot.corrections
    robot.send_map(demo.plan)
    robot.park_until(frame, lambda: robot.corrections and arrows[-1].poses, "a fix")
    assert pose_of(robot.poses[-1]).distance_to(demo.truth[53]) < 0.25
    robot.park_until(frame, lambda: says(f"{len(arrows[-1].poses)} keyframes"))
    assert len(files_in(folder)) == 2


def test_a_parked_robot_keeps_tf_while_its_camera_sleeps_until_the_wheels_turn(robot, demo):
    unusable = robot.folder / "a file"
    unusable.touch()
    node, frame = robot.start("floc_node", image_timeout=1.0, memory=str(unusable)), demo.frames[0]
    robot.send_map(demo.plan)
    robot.place(frame, demo.truth[0])
    assert "running without a memory" in node.log

    def stand(base_in_odom, seconds):
        for _ in range(round(seconds / 0.05)):
            robot.send_odometry(base_in_odom, time.time_ns())
            time.sleep(0.05)

    # The camera's last image comes so soon after another that it is passed over.
    stand(frame.base_in_odom, 0.5)
    time_ns = robot.show(frame)
    stand(frame.base_in_odom, 0.5)
    robot.send_image(frame.image, time_ns + 30_000_000)
    robot.flags.clear()
    stand(frame.base_in_odom, 2.5)
    count = len(robot.corrections)
    stand(frame.base_in_odom, 0.5)
    assert not robot.flags and len(robot.corrections) > count

    stand(frame.base_in_odom @ Pose(0.1), 0.5)
    stand(frame.base_in_odom, 0.5)
    wait_for(lambda: robot.flags)
    assert not robot.localized
    robot.park_until(frame, lambda: robot.localized)
