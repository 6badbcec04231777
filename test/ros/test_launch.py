"""The real `ros2 launch`, where ROS is installed and this package is built and sourced."""

import shutil

import pytest
from geometry_msgs.msg import PoseWithCovarianceStamped
from rcl_interfaces.srv import GetParameters

from testbed import ROOT
from testbed.robot import Process, pose_of, wait_for

pytestmark = pytest.mark.skipif(not shutil.which("ros2"), reason="`ros2 launch` is not installed")


def launch(robot, *arguments):
    command = ["ros2", "launch", "discofloc_ros", "floc.launch.py", *arguments]
    log = robot.folder / f"launch{len(robot.processes)}.log"
    robot.processes.append(Process(command, log, robot.environment()))
    return robot.processes[-1]


@pytest.mark.parametrize("as_amcl", [False, True])
def test_the_launch_file_localizes_the_demo(robot, demo, as_amcl):
    launched = launch(robot, f"map:={demo.map_file}", "image:=/image", f"amcl:={as_amcl}")
    amcl_poses = robot.listen(PoseWithCovarianceStamped, "/amcl_pose")
    robot.place(demo.frames[0], demo.truth[0])
    robot.drive(demo.frames[:20])
    assert robot.state("amcl" if as_amcl else "floc") == robot.state("ray_table") == "active"
    assert pose_of(robot.poses[-1]).distance_to(demo.truth[19]) < 0.6
    assert bool(amcl_poses) == as_amcl
    assert launched.interrupt() == 0
    assert launched.log.count("finished cleanly") == 2


def test_two_robots_share_a_parameter_file_and_a_launch_argument_wins(robot):
    shared = robot.folder / "shared.yaml"
    shared.write_text((ROOT / "config/floc.yaml").read_text().replace("alpha1: 0.2", "alpha1: 0.3"))
    for name in ("robot1", "robot2"):
        launch(robot, f"namespace:={name}", f"params_file:={shared}", f"base_frame_id:={name}_base")
    for name in ("robot1", "robot2"):
        reply = robot.call(
            GetParameters, f"/{name}/floc/get_parameters", names=["alpha1", "base_frame_id"]
        )
        assert (reply.values[0].double_value, reply.values[1].string_value) == (0.3, f"{name}_base")
        wait_for(lambda name=name: robot.node.count_subscribers(f"/{name}/camera/camera_info"))
        assert robot.node.count_publishers(f"/{name}/tf") == 1
    assert robot.node.count_publishers("/tf") == 0
