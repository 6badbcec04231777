"""The real `ros2 launch`, where ROS is installed and this package is built and sourced."""

import os
import re
import shutil
import signal

import pytest
from geometry_msgs.msg import PoseWithCovarianceStamped
from nav2_msgs.srv import LoadMap
from nav_msgs.srv import GetMap
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python

from discofloc_ros.ros.launching.values import declared_in
from testbed import ROOT
from testbed.robot import Process, pose_of, wait_for

pytestmark = pytest.mark.skipif(not shutil.which("ros2"), reason="`ros2 launch` is not installed")

NAV2_FILE = """
amcl:
  ros__parameters:
    alpha1: 0.3
    global_frame_id: world
    odom_frame_id: $(env ODOM wheels)
    max_particles: 2000
"""
# It declares what Nav2's and the TurtleBot 4's launch files do.
NEIGHBOUR = """<launch>
  <arg name="params_file" default="nav2.yaml"/>
  <arg name="autostart" default="true"/>
  <arg name="model" default="standard"/>
  <log message="the neighbour has $(var params_file), $(var autostart) and $(var model)."/>
</launch>"""
OURS = """<include file="$(find-pkg-share discofloc_ros)/launch/floc.launch.py">{}</include>"""


def parameters(robot, node, *names):
    values = robot.call(GetParameters, f"{node}/get_parameters", names=names).values
    return [parameter_value_to_python(value) for value in values]


def launch_together(robot, body, *arguments):
    (robot.folder / "neighbour.launch.xml").write_text(NEIGHBOUR)
    (path := robot.folder / "robot.launch.xml").write_text(f"<launch>{body}</launch>")
    return launch(robot, *arguments, file=[path])


def launch(robot, *arguments, file=("discofloc_ros", "floc.launch.py")):
    command = ["ros2", "launch", *file, *arguments]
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


def test_nav2s_file_reaches_both_nodes_under_a_pushed_namespace(robot):
    (path := robot.folder / "nav2.yaml").write_text(NAV2_FILE)
    body = f'<push-ros-namespace namespace="robot1"/>{OURS.format("")}'
    launch_together(robot, body, f"params_file:={path}", "amcl:=true")
    names = "global_frame_id", "alpha1", "odom_frame_id"
    assert parameters(robot, "/robot1/amcl", *names) == ["world", 0.3, "wheels"]
    assert parameters(robot, "/robot1/ray_table", "global_frame_id") == ["world"]


def test_every_parameter_works_on_the_launch_line(robot):
    examples = {bool: False, int: 2, float: 0.125, str: "1", list: [0.1, 0, 0.5, 0, 0, 0]}
    given = {n: examples[d.kind] for n, d in declared_in(ROOT / "config/floc.yaml").items()}
    given |= dict.fromkeys(("first_map_only", "set_initial_pose", "use_sim_time"), True)
    launched = launch(robot, *(f"{n}:={value}" for n, value in given.items()), "base_hieght:=1")
    assert parameters(robot, "ray_table", "map", "threads") == [given.pop("map"), 2]
    assert dict(zip(given, parameters(robot, "floc", *given), strict=True)) == given
    assert "did you mean base_height?" in launched.log

    refused = launch(robot, "base_height:=0,3")
    assert refused.popen.wait(90) == 1
    assert "base_height must be a number" in refused.log


@pytest.mark.parametrize("ours_first", [True, False])
def test_no_argument_leaks_into_or_out_of_an_include(robot, ours_first):
    neighbour = f'<include file="{robot.folder}/neighbour.launch.xml">{{}}</include>'
    manual = '<arg name="autostart" value="false"/>'
    if ours_first:
        body = OURS.format(manual) + neighbour.format("")
    else:
        body = neighbour.format(manual) + OURS.format("")
    launched = launch_together(robot, body, "base_height:=0.25")
    found = parameters(robot, "floc", "autostart", "model", "base_height")
    assert found == [not ours_first, "", 0.25]
    assert f"has nav2.yaml, {str(ours_first).lower()} and standard." in launched.log


def test_an_argument_that_the_including_file_shares_stays_set(robot):
    shared = '<arg name="autostart" value="$(var autostart)"/>'
    body = f'<arg name="autostart" default="false"/>{OURS.format(shared)}'
    launched = launch_together(robot, f'{body}<log message="still $(var autostart)"/>')
    assert parameters(robot, "floc", "autostart") == [False]
    assert "still false" in launched.log


def test_a_delayed_include_unsets_nothing(robot):
    ours = OURS.format('<arg name="autostart" value="false"/>')
    later = f'<timer period="0.1">{ours}<log message="still $(var autostart)"/></timer>'
    launched = launch_together(robot, f'<arg name="autostart" default="false"/>{later}')
    assert parameters(robot, "floc", "autostart") == [False]
    assert "still false" in launched.log


def test_dead_nodes_come_back_with_the_map_that_was_loaded_last(robot, demo):
    launched = launch(robot, f"map:={demo.map_file}", "image:=/image", "use_respawn:=True")
    wait_for(lambda: robot.state("ray_table") == "active")
    other = "package://discofloc_ros/absent.yaml", demo.map_file.replace("plan.yaml", "map.yaml")
    replies = [robot.call(LoadMap, "map_server/load_map", map_url=url) for url in other]
    assert [reply.result for reply in replies] == [3, 0]
    assert "share/discofloc_ros/absent.yaml" in launched.log
    wait_for(lambda: "using the published ray table" in launched.log)

    for pid in re.findall(r"process started with pid \[(\d+)", launched.log):
        os.kill(int(pid), signal.SIGKILL)
    wait_for(lambda: launched.log.count("using the published ray table") == 2, "both nodes")
    assert robot.call(GetMap, "map_server/map").map.data == replies[1].map.data
    robot.place(demo.frames[0], demo.truth[0])
