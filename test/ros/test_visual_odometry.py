import shutil
import time

from rclpy.time import Time

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io.messages.transforms import matrix_of, on_floor, stamp_ns
from testbed.robot import Process, wait_for


def links_to_the_base(robot):
    links = (link for message in list(robot.heard["/tf"]) for link in message.transforms)
    return [link for link in links if link.child_frame_id == "base_footprint"]


def show_without_wheels(robot, frame):
    robot.send_info(frame.camera)
    robot.send_image(frame.image, time_ns := time.time_ns())
    return time_ns


def base_in_odom(robot, time_ns):
    found = robot.transforms.lookup_transform("odom", "base_footprint", Time(nanoseconds=time_ns))
    return on_floor(matrix_of(found.transform))


def start(robot, demo):
    """Through the launch file where there is one."""
    if not shutil.which("ros2"):
        robot.send_map(demo.plan)
        return robot.start("floc_node", visual_odometry=True)
    arguments = f"map:={demo.map_file}", "image:=/image", "visual_odometry:=true"
    command = ["ros2", "launch", "discofloc_ros", "floc.launch.py", *arguments]
    robot.processes.append(Process(command, robot.folder / "launch.log", robot.environment()))
    return robot.processes[-1]


def test_the_node_publishes_odometry_without_a_jump_until_something_else_does(robot, demo):
    def park(number, condition, what):
        wait_for(condition, what, lambda: show_without_wheels(robot, demo.frames[number]), 0.1)

    def drive(numbers):
        for number in numbers:
            time_ns = show_without_wheels(robot, demo.frames[number])
            wait_for(lambda at=time_ns: stamp_ns(links_to_the_base(robot)[-1]) == at, "odometry")
        return time_ns

    node = start(robot, demo)
    robot.send_mount(demo.frames[0].mount)
    park(0, lambda: links_to_the_base(robot), "odom to the base")
    drive(range(1, 12))
    assert not robot.corrections
    robot.send_initial_pose(demo.truth[12])
    park(12, lambda: robot.corrections, "map to odom")
    time_ns = drive(range(13, 24))
    driven = demo.truth[0].inverse() @ demo.truth[23]
    assert driven.distance_to(Pose()) > 1.5
    # The network's scale may be a fifth off, and the step at the initial pose is not seen.
    reckoned = base_in_odom(robot, time_ns)
    assert reckoned.distance_to(driven) < driven.distance_to(Pose()) / 3
    assert reckoned.angle_to(driven) < 0.15
    path = [on_floor(matrix_of(link.transform)) for link in links_to_the_base(robot)]
    assert max(map(Pose.travel_to, path, path[1:])) < 0.35
    wait_for(lambda: stamp_ns(robot.corrections[0]) < time.time_ns(), "map to odom to be valid")
    time_ns = drive([24])
    assert robot.base_in_map(time_ns).travel_to(demo.truth[24]) < 0.4

    # Wheels that are stuck far from the origin, and that the node must not believe.
    def show_with_wheels(frame):
        robot.send_odometry(Pose(7, -3, 2), time_ns := time.time_ns())
        robot.send_info(frame.camera)
        robot.send_image(frame.image, time_ns)
        time.sleep(0.3)

    wait_for(
        lambda: "something else publishes" in node.log,
        "it",
        lambda: show_with_wheels(demo.frames[25]),
    )
    show_with_wheels(demo.frames[25])
    count = len(links_to_the_base(robot))
    for number in range(26, 34):
        show_with_wheels(demo.frames[number])
    assert {link.transform.translation.x for link in links_to_the_base(robot)[count:]} == {7}

    def is_right():
        odom_in_map = on_floor(matrix_of(robot.corrections[-1].transform))
        return (odom_in_map @ Pose(7, -3, 2)).travel_to(demo.truth[33]) < 0.4

    wait_for(is_right, "map to odom for the other's odometry")
