import array
import math

import numpy as np
import pytest
from bond.msg import Status
from geometry_msgs.msg import PoseArray
from grid_map_msgs.msg import GridMap
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import Image, LaserScan

from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io.map_yaml import write_map
from discofloc_ros.io.messages.images import decode_image
from discofloc_ros.io.messages.transforms import matrix_of, on_floor
from discofloc_ros.ros import conversions
from discofloc_ros.ros.grid_map import grid_map_message
from testbed.robot import pose_of, wait_for

HEADER = conversions.header("map", 1)
WATCH_DRAWING = """
from discofloc_ros.io import visuals
brightness = visuals.brightness
visuals.brightness = lambda image: print("drawing", flush=True) or brightness(image)
"""


def peak_of_grid_map(message, layer):
    """By grid_map's rules: column-major, from the corner of largest x and y."""
    data = message.data[message.layers.index(layer)]
    assert [dim.label for dim in data.layout.dim] == ["column_index", "row_index"]
    column, row = divmod(int(np.nanargmax(data.data)), data.layout.dim[1].size)
    info = message.info
    return (
        info.pose.position.x + info.length_x / 2 - (row + 0.5) * info.resolution,
        info.pose.position.y + info.length_y / 2 - (column + 0.5) * info.resolution,
    )


def peak_of_occupancy_grid(message):
    row, column = divmod(int(np.argmax(message.data)), message.info.width)
    centre = (np.array([column, row]) + 0.5) * message.info.resolution
    return tuple(on_floor(matrix_of(message.info.origin)).apply(centre))


@pytest.mark.parametrize(("yaw", "tolerance_m"), [(0, 1e-6), (math.pi / 2, 1e-6), (1.0, 0.36)])
def test_a_peak_is_at_the_same_point_in_a_grid_map_and_an_occupancy_grid(yaw, tolerance_m):
    cells, origin = np.zeros((4, 7), np.float32), Pose(-3, 2, yaw)
    cells[1, 5] = 98
    expected = origin.apply(np.array([2.75, 0.75]))
    grid_map = grid_map_message(HEADER, {"dafpm": cells}, 0.5, origin)
    assert math.dist(peak_of_grid_map(grid_map, "dafpm"), expected) < tolerance_m
    assert peak_of_occupancy_grid(
        conversions.grid_message(HEADER, cells, 0.5, origin)
    ) == pytest.approx(expected)


def test_a_large_map_travels_as_one_block_and_comes_back_the_same():
    cells = np.random.default_rng(0).choice(np.int8([-1, 0, 100]), (2000, 2000))
    plan = FloorPlan(cells, 0.05, Pose(-3, 2, 1.0))
    message = conversions.grid_message(HEADER, plan.occupancy, plan.resolution_m, plan.plan_in_map)
    assert isinstance(conversions.packed("b", cells), array.array)
    message.info.resolution = float(np.float32(0.05))
    assert conversions.plan_of(message).fingerprint == plan.fingerprint
    assert conversions.plan_of(message).plan_in_map == pytest.approx(plan.plan_in_map)


def test_displays_are_made_only_for_readers_who_may_join_a_robot_at_rest(robot, demo):
    node, frame = robot.start("floc_node", preamble=WATCH_DRAWING), demo.frames[0]
    robot.send_map(demo.plan)
    robot.place(frame, demo.truth[0])
    robot.park_for(frame, 0.7)
    assert "drawing" not in node.log

    kinds = {"belief": OccupancyGrid, "grid_map": GridMap, "candidates": PoseArray}
    kinds |= {"scan": LaserScan, "debug_image": Image}
    heard = [robot.listen(kind, f"/floc/{name}") for name, kind in kinds.items()]
    belief, grid_map, candidates, scan, image = (wait_for(lambda m=m: m)[-1] for m in heard)

    assert "drawing" in node.log
    camera_xy = (demo.truth[0] @ frame.mount.camera_in_base)[:2]
    assert grid_map.layers == ["dafpm", "dpm", "belief"]
    assert math.dist(peak_of_occupancy_grid(belief), camera_xy) < 0.4
    assert math.dist(peak_of_grid_map(grid_map, "belief"), camera_xy) < 0.4
    assert on_floor(matrix_of(candidates.poses[0])) == pytest.approx(demo.truth[0], abs=0.4)
    ahead = scan.angle_min + scan.angle_increment * np.flatnonzero(scan.ranges)
    assert len(ahead) > 30
    assert np.abs(ahead).max() < math.radians(45)
    assert decode_image(image).std() > 10


def test_a_map_of_2000_by_2000_and_its_table_reach_the_node_while_bonds_beat(robot, demo, tmp_path):
    fine = np.kron(demo.plan.occupancy, np.ones((2, 2), np.int8))
    sheet = np.pad(fine, [(0, 2000 - side) for side in fine.shape])
    write_map(tmp_path / "large.yaml", FloorPlan(sheet, demo.plan.resolution_m / 2))
    beats = robot.listen(Status, "/bond", 100)
    robot.start("ray_table_node", map=str(tmp_path / "large.yaml"))
    node = robot.start("floc_node")
    robot.place(demo.frames[0], demo.truth[0])
    assert "using the published ray table" in node.log
    assert {beat.id for beat in beats} == {"floc", "ray_table"}
    assert pose_of(robot.poses[-1]) == pytest.approx(demo.truth[0], abs=0.2)
