import itertools
import re
import time
from pathlib import Path

import pytest
from bond.msg import Status
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from nav2_msgs.srv import SetInitialPose
from rcl_interfaces.srv import DescribeParameters, GetParameters, SetParameters
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock

from discofloc_ros.io.messages.transforms import NS_PER_S, stamp_ns
from discofloc_ros.ros import conversions
from testbed.nav2 import LifecycleManager, SimpleCommander
from testbed.robot import initial_pose_message, pose_of, wait_for

CONFIGURE, ACTIVATE = Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE
DEACTIVATE, CLEANUP = Transition.TRANSITION_DEACTIVATE, Transition.TRANSITION_CLEANUP
NEVER_CAST = """
import threading
from discofloc_ros.core.matching.ray_table import RayTable
RayTable.cast = lambda *_: print("casting", flush=True) or threading.Event().wait()
"""


def test_a_lifecycle_manager_and_a_simple_commander_run_it_three_times_over(robot, demo):
    helper = robot.start("ray_table_node", autostart=False, map=demo.map_file)
    node = robot.start(
        "floc_node", "-r", "__node:=amcl", autostart=False, always_reset_initial_pose=True
    )
    manager, commander = LifecycleManager(robot, ["ray_table", "amcl"]), SimpleCommander(robot)
    beats, frame, sisters = robot.listen(Status, "/bond", 100), demo.frames[0], set()
    for _ in range(3):
        manager.startup()
        commander.wait_until_active(demo.truth[0], frame)
        assert pose_of(commander.poses[-1]) == pytest.approx(demo.truth[0], abs=0.2)
        assert robot.node.count_subscribers("/initialpose") == 1
        sisters |= {bond.sister for bond in manager.bonds.values()}

        manager.reset()
        time.sleep(0.3)
        heard = len(beats), len(commander.poses), len(robot.corrections)
        robot.park_for(frame, 0.6)
        assert (len(beats), len(commander.poses), len(robot.corrections)) == heard
    assert len(sisters) == 6
    manager.shutdown()
    assert node.interrupt() == helper.interrupt() == 0
    assert "Traceback" not in node.log + helper.log


RAISES_AS_ON_HUMBLE = """
from rclpy.lifecycle import LifecycleNodeMixin as Mixin
change = Mixin._LifecycleNodeMixin__change_state
def strict(self, number):
    if number not in [transition[0] for transition in self._state_machine.available_transitions]:
        self._state_machine.trigger_transition_by_id(number, True)
    return change(self, number)
Mixin._LifecycleNodeMixin__change_state = strict
"""


def test_an_invalid_transition_is_refused_and_a_valid_one_still_works(robot):
    node = robot.start("ray_table_node", preamble=RAISES_AS_ON_HUMBLE)
    wait_for(lambda: robot.state("ray_table") == "active")
    assert not any(robot.transit("ray_table", number) for number in (CONFIGURE, CLEANUP, 0, 200))
    for label, allowed in (("activate", False), ("nonsense", False), ("deactivate", True)):
        reply = robot.call(
            ChangeState, "ray_table/change_state", transition=Transition(label=label)
        )
        assert reply.success == allowed
    assert robot.state("ray_table") == "inactive"
    assert "is not possible while active" in node.log
    assert "Traceback" not in node.log


def test_a_pose_given_while_inactive_is_kept_and_survives_a_cleanup(robot, demo):
    robot.start("floc_node", autostart=False, tf_broadcast=False)
    robot.send_map(demo.plan)
    assert robot.transit("floc", CONFIGURE)
    robot.call(SetInitialPose, "set_initial_pose", pose=initial_pose_message(demo.truth[0]))
    for _ in range(2):
        assert robot.transit("floc", ACTIVATE)
        robot.park_until(demo.frames[0], lambda: robot.localized and robot.poses)
        assert pose_of(robot.poses[-1]) == pytest.approx(demo.truth[0], abs=0.25)
        assert all(robot.transit("floc", step) for step in (DEACTIVATE, CLEANUP, CONFIGURE))
        robot.poses.clear()
    assert not robot.corrections


def test_the_bond_beats_among_others_while_a_table_is_cast_and_ctrl_c_still_works(robot, demo):
    node = robot.start("floc_node", preamble=NEVER_CAST)
    beats, others = robot.listen(Status, "/bond", 100), itertools.cycle("abcdefghij")
    robot.send_map(demo.plan)
    wait_for(lambda: "casting\n" in node.log)
    beats.clear()
    wait_for(
        lambda: sum(beat.id == "floc" for beat in list(beats)) > 20,
        "heartbeats",
        lambda: robot.publisher(Status, "/bond", 100).publish(Status(id=next(others), active=True)),
        every_s=0.01,
    )
    assert node.interrupt() == 0


def test_one_parameter_file_serves_any_namespace_and_an_override_wins(robot):
    for name, tolerance in (("robot1", "2"), ("robot2", "0.5")):
        remappings = f"__ns:=/{name}", "/tf:=tf", "/tf_static:=tf_static", "image:=front/image_raw"
        arguments = itertools.chain(*(("-r", rule) for rule in remappings))
        robot.start("floc_node", *arguments, "-p", f"transform_tolerance:={tolerance}", alpha1=0.3)
    for name, tolerance in (("robot1", 2), ("robot2", 0.5)):
        wait_for(lambda name=name: robot.node.count_subscribers(f"/{name}/front/camera_info"))
        names = ["transform_tolerance", "alpha1"]
        values = robot.call(GetParameters, f"/{name}/floc/get_parameters", names=names).values
        assert [value.double_value or value.integer_value for value in values] == [tolerance, 0.3]
        wait_for(lambda name=name: robot.node.count_publishers(f"/{name}/floc/pose"))
        assert robot.node.count_publishers(f"/{name}/tf") == 1
    assert robot.node.count_publishers("/tf") == 0


def test_a_bad_parameter_or_file_is_named_and_can_be_mended_without_a_restart(robot, demo):
    helper = robot.start("ray_table_node", map="no-such-map.yaml")
    node = robot.start("floc_node", alpha1=-1.0, model="no-such-model")
    wait_for(lambda: "no-such-map.yaml: No such file" in helper.log)
    wait_for(lambda: "alpha1: Input should be greater than or equal to 0" in node.log)
    assert robot.state("ray_table") == robot.state("floc") == "unconfigured"
    (described,) = robot.call(
        DescribeParameters, "floc/describe_parameters", names=["alpha1"]
    ).descriptors
    assert described.description == "Rotation noise from rotation"
    assert described.floating_point_range[0].to_value == 100

    mended = [Parameter("alpha1", value=1).to_parameter_msg()]
    assert robot.call(SetParameters, "floc/set_parameters", parameters=mended).results[0].successful
    assert robot.transit("floc", CONFIGURE)
    wait_for(lambda: "no-such-model/config.yaml: No such file" in node.log)
    assert (
        "clean it up"
        in robot.call(SetParameters, "floc/set_parameters", parameters=mended).results[0].reason
    )
    assert "Traceback" not in node.log + helper.log


def test_follows_simulated_time_even_when_it_starts_over(robot, demo):
    robot.start("floc_node", use_sim_time=True)
    frame = demo.frames[0]
    robot.send_map(demo.plan)
    robot.send_mount(frame.mount)
    robot.send_initial_pose(demo.truth[0])
    for start_s in (5000, 100):
        ticks = itertools.count(start_s * NS_PER_S, NS_PER_S // 100)

        def tick(ticks=ticks):
            time_ns = next(ticks)
            clock = Clock(clock=conversions.header("", time_ns).stamp)
            robot.publisher(Clock, "/clock", 10).publish(clock)
            robot.send_odometry(frame.base_in_odom, time_ns)
            robot.send_info(frame.camera)
            robot.send_image(frame.image, time_ns)

        def tf_is_current(start_s=start_s):
            return (
                robot.corrections and 0 < stamp_ns(robot.corrections[-1]) / NS_PER_S - start_s < 20
            )

        wait_for(tf_is_current, f"TF near second {start_s}", tick, every_s=0.1)


def test_without_a_clock_tf_still_stops_with_the_camera_and_the_log_names_the_clock(robot, demo):
    node = robot.start("floc_node", use_sim_time=True, image_timeout=2)
    robot.send_map(demo.plan)
    robot.place(demo.frames[0], demo.truth[0])
    wait_for(lambda: not robot.localized, "TF to stop without images")
    wait_for(lambda: "waiting for /clock: use_sim_time is true" in node.log)
    robot.park_until(demo.frames[0], lambda: robot.localized, "TF to resume")


@pytest.mark.parametrize("executable", ["floc_node", "ray_table_node"])
def test_ctrl_c_while_it_starts_ends_it_quietly(robot, executable):
    preamble = """
import os, signal, sys
class Interrupter:
    def find_spec(name, *_):
        if name == "cv2":
            os.kill(os.getpid(), signal.SIGINT)
sys.meta_path.insert(0, Interrupter)
"""
    node = robot.start(executable, preamble=preamble)
    assert node.popen.wait(90) == 0
    assert "Traceback" not in node.log


def test_without_torch_one_message_names_the_interpreter_and_the_fix(robot):
    node = robot.start("floc_node", preamble="import sys; sys.modules['torch'] = None")
    assert node.popen.wait(90) == 1
    (line,) = node.log.splitlines()
    assert "python" in line
    assert "cannot import torch" in line


@pytest.mark.parametrize("executable", ["floc_node", "ray_table_node"])
def test_a_node_that_is_stopped_leaves_no_shared_memory_behind(robot, demo, executable):
    node = robot.start(executable)
    robot.send_map(demo.plan)
    wait_for(lambda: "ray table" in node.log)
    # Fast DDS holds a lock file open beside each segment of its own.
    opened = (link.resolve() for link in Path(f"/proc/{node.popen.pid}/fd").iterdir())
    locks = [path for path in opened if re.fullmatch(r"fast\w+_[0-9a-f]{16}_el", path.name)]
    segments = [Path(str(lock).removesuffix("_el")) for lock in locks]
    assert segments and all(segment.exists() for segment in segments)
    assert node.interrupt() == 0
    assert not any(segment.exists() for segment in segments)
