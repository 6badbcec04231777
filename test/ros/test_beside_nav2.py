"""What Nav2's simple commander, lifecycle manager and map_server's clients expect."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from lifecycle_msgs.msg import Transition
from nav2_msgs.srv import LoadMap
from nav_msgs.msg import OccupancyGrid
from nav_msgs.srv import GetMap
from std_srvs.srv import Empty

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io.map_yaml import write_map
from discofloc_ros.io.model_folder import SHIPPED_MODEL
from discofloc_ros.learning.world.architect import random_layout
from discofloc_ros.ros import conversions
from discofloc_ros.ros.launching import NOTES_FOLDER
from testbed.nav2 import LifecycleManager, SimpleCommander
from testbed.robot import pose_of, wait_for

LOADS_WHEN_TOLD = """
import pathlib, time
from discofloc_ros.io import model_folder
read = model_folder.read_predictor
def late(settings):
    while not pathlib.Path({path!r}).exists():
        time.sleep(0.05)
    return read(settings)
model_folder.read_predictor = late
"""
HOLDS_THE_GIL = """
import ctypes, onnxruntime
make = onnxruntime.InferenceSession
def slow(*arguments):
    ctypes.PyDLL(None).sleep(1)
    print("made a session", flush=True)
    return make(*arguments)
onnxruntime.InferenceSession = slow
"""


def configured(pose):
    return {"set_initial_pose": True, "initial_pose": dict(pose._asdict())}


def test_the_configured_pose_outlasts_the_commanders_placeholder_and_a_drive_while_loading(
    robot, demo
):
    # The origin is on the floor, so the placeholder would pass for a pose.
    old_in_new = demo.truth[100].inverse()
    start, end = (old_in_new @ demo.truth[index] for index in (20, 32))
    go = robot.folder / "go"
    preamble = LOADS_WHEN_TOLD.format(path=str(go))
    node = robot.start("floc_node", "-r", "__node:=amcl", preamble=preamble, **configured(start))
    robot.send_map(replace(demo.plan, plan_in_map=old_in_new @ demo.plan.plan_in_map))
    commander = SimpleCommander(robot)
    robot.send_initial_pose(Pose())
    wait_for(
        lambda: "placeholder" in node.log, "a refusal", lambda: robot.send_initial_pose(Pose())
    )
    robot.park_for(demo.frames[20], 2)
    for frame in demo.frames[21:33]:
        robot.park_for(frame, 0.05)

    go.touch()
    commander.wait_until_active(None, demo.frames[32])
    assert pose_of(commander.poses[-1]) == pytest.approx(end, abs=0.3)

    robot.call(Empty, "reinitialize_global_localization")
    robot.park_for(demo.frames[32], 1)
    commander.wait_until_active(None, demo.frames[32])
    assert pose_of(commander.poses[-1]).distance_to(Pose()) < 0.5


def test_an_onnx_model_is_loaded_before_the_bond_is_formed(robot):
    onnx = pytest.importorskip("onnx")
    folder = shutil.copytree(SHIPPED_MODEL, robot.folder / "model")
    ends = [[onnx.helper.make_tensor_value_info(name, 1, [1])] for name in "ab"]
    graph = onnx.helper.make_graph([onnx.helper.make_node("Identity", ["a"], ["b"])], "g", *ends)
    opset = [onnx.helper.make_opsetid("", 18)]
    for name in ("image.onnx", "crops.onnx"):
        onnx.save(onnx.helper.make_model(graph, opset_imports=opset, ir_version=8), folder / name)
    node = robot.start("floc_node", preamble=HOLDS_THE_GIL, autostart=False, model=str(folder))
    assert robot.transit("floc", Transition.TRANSITION_CONFIGURE)
    assert node.log.count("made a session") == 2
    assert robot.transit("floc", Transition.TRANSITION_CLEANUP)

    manager = LifecycleManager(robot, ["floc"])
    manager.startup()
    assert node.log.count("made a session") == 4
    manager.reset()


def test_load_map_changes_floors_and_a_bad_map_changes_nothing(robot, demo, monkeypatch):
    monkeypatch.setenv(NOTES_FOLDER, str(robot.folder))
    upstairs = random_layout(np.random.default_rng(3)).floor_plan()
    write_map(path := robot.folder / "upstairs.yaml", upstairs)
    helper = robot.start("ray_table_node", map=demo.map_file)
    node = robot.start("floc_node", image_timeout=500, **configured(demo.truth[0]))
    maps, codes = robot.listen(OccupancyGrid, "/map"), LoadMap.Response
    robot.park_until(demo.frames[0], lambda: robot.localized)

    def load(url):
        return robot.call(LoadMap, "map_server/load_map", map_url=str(url))

    no_picture = Path(shutil.copy(demo.map_file, robot.folder))
    assert load("").result == load("package://absent/a.yaml").result == 1
    assert load("absent.yaml").result == codes.RESULT_INVALID_MAP_METADATA
    assert load(no_picture).result == codes.RESULT_INVALID_MAP_DATA
    assert "load_map: absent.yaml: No such file" in helper.log
    assert len(maps) == 1
    assert robot.localized

    reply = load(f"file://{path}")
    assert reply.result == codes.RESULT_SUCCESS
    wait_for(lambda: not robot.localized and node.log.count("using the published ray table") == 2)
    for message in (reply.map, maps[-1], robot.call(GetMap, "map_server/map").map):
        assert np.array_equal(conversions.plan_of(message).walls, upstairs.walls)
    assert robot.transit("ray_table", Transition.TRANSITION_DEACTIVATE)
    assert load(path).result == codes.RESULT_UNDEFINED_FAILURE

    # As use_respawn does: the robot is still upstairs, and no longer at its initial pose.
    for process in (helper, node):
        process.interrupt()
    robot.start("ray_table_node", map=demo.map_file)
    node = robot.start("floc_node", **configured(demo.truth[0]))
    wait_for(lambda: len(maps) == 3 and "initial_pose is not used" in node.log)
    assert np.array_equal(conversions.plan_of(maps[-1]).walls, upstairs.walls)


def test_a_map_that_is_too_large_is_named(robot, demo):
    limit = """
from discofloc_ros.core.errors import InputError
from discofloc_ros.core.matching.cells import Cells
def refuse(*_):
    raise InputError("too large")
Cells.__init__ = refuse
"""
    helper = robot.start("ray_table_node", preamble=limit, map=demo.map_file)
    wait_for(lambda: f"{demo.map_file}: too large" in helper.log)
