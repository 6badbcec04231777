"""The filter on true rays: what fails here is not the network's fault."""

import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.pose import Pose, UncertainPose
from discofloc_ros.core.geometry.ray_casting import RayCaster
from discofloc_ros.core.settings import Settings
from discofloc_ros.core.tracking.motion import corrected_by_sight, odometry_step
from discofloc_ros.core.trouble import Trouble
from discofloc_ros.learning.world import polygon
from discofloc_ros.tools.evaluation import map_faults
from testbed.ideal import IdealDrive, table_of


@pytest.fixture(scope="module")
def drive():
    return IdealDrive(2, images=360, kind="office")


def placed(drive, pose):
    localizer = drive.localizer()
    localizer.reset(pose)
    return localizer


def assert_found(estimate, true_pose):
    assert estimate.localized
    assert estimate.base_in_map.pose.distance_to(true_pose) < 0.2
    assert estimate.base_in_map.pose.angle_to(true_pose) < 0.06


@pytest.mark.parametrize(("seed", "lens_deg"), list(enumerate([50, 60, 70, 80, 90, 100, 110, 50])))
def test_finds_the_pose_in_every_building_and_is_never_confidently_wrong(seed, lens_deg):
    drive = IdealDrive(seed, lens_deg, images=170)
    localizer = drive.localizer()
    estimates = [localizer.process(frame) for frame in drive.frames]
    assert not estimates[0].localized
    assert np.trace(estimates[0].base_in_map.covariance[:2, :2]) > 1
    for estimate, true_pose in zip(estimates, drive.path, strict=True):
        assert not estimate.localized or estimate.base_in_map.pose.distance_to(true_pose) < 0.5
    assert_found(estimates[-1], drive.path[-1])


def test_the_maps_origin_moves_and_turns_the_poses_and_nothing_else(drive):
    origin = Pose(-3, 2, 1.0)
    plain = drive.localizer()
    turned = drive.localizer(table_of(replace(drive.plan, plan_in_map=origin)))
    for frame in drive.frames[:20]:
        expected = plain.process(frame).base_in_map.seen_from(origin)
        found = turned.process(frame).base_in_map
        assert found.pose == pytest.approx(expected.pose)
        assert found.covariance == pytest.approx(expected.covariance)


def test_one_misleading_image_does_not_move_it_to_another_room(drive):
    localizer = placed(drive, drive.path[0])
    for number, frame in enumerate(drive.frames[:50]):
        estimate = localizer.process(
            drive.seen_from_elsewhere(number, 200) if number in (30, 31) else frame
        )
        assert_found(estimate, drive.path[number])


def test_a_robot_at_rest_grows_no_surer_even_if_updates_are_forced(drive):
    localizer, frame = drive.localizer(), drive.frames[0]
    localizer.process(frame)
    first = localizer.update
    for _ in range(25):
        localizer.request_update()
        localizer.process(frame)
    last = localizer.update
    assert last is not first
    assert not last.localized
    assert last.belief.probability.max() <= first.belief.probability.max() * 1.001


def test_a_wrong_initial_pose_is_given_up_for_the_right_one(drive):
    localizer = placed(drive, max(drive.path, key=drive.path[0].distance_to))
    estimates = [localizer.process(frame) for frame in drive.frames[:200]]
    assert estimates[0].localized
    # The wrong room looks like the right one until the robot has reached its door.
    assert not all(estimate.localized for estimate in estimates[:60])
    assert_found(estimates[-1], drive.path[199])


def test_a_robot_that_is_carried_notices_and_finds_itself_again(drive):
    put = next(n for n in range(60, 150) if drive.path[n].distance_to(drive.path[19]) > 5)
    localizer = placed(drive, drive.path[0])
    estimates = [localizer.process(frame) for frame in drive.carried(20, put)[:220]]
    assert not all(estimate.localized for estimate in estimates[20:80])
    assert_found(estimates[-1], drive.path[put + 199])


@pytest.mark.parametrize("seed", [3, 4])
def test_another_buildings_map_is_not_believed(drive, seed):
    localizer = drive.localizer(IdealDrive(seed, images=2).table)
    assert np.mean([localizer.process(frame).localized for frame in drive.frames[:220]]) < 0.05


def test_odometry_that_restarts_ends_the_fix_at_once(drive):
    localizer = placed(drive, drive.path[0])
    assert localizer.process(drive.frames[0]).localized
    assert not localizer.process(
        replace(drive.frames[0], base_in_odom=Pose(), stamp_s=0.1)
    ).localized


def test_an_initial_pose_off_the_floor_is_refused_and_the_fix_is_kept(drive):
    localizer = placed(drive, drive.path[0])
    localizer.process(drive.frames[0])
    with pytest.raises(InputError, match="not on the map's floor"):
        localizer.reset(UncertainPose(Pose(-20, 3, 0), np.eye(3)))
    assert_found(localizer.process(drive.frames[1]), drive.path[1])


def test_a_panning_camera_does_not_turn_the_base(drive):
    localizer = placed(drive, drive.path[0])
    for number, frame in enumerate(drive.frames[:40]):
        panned = replace(frame, mount=replace(frame.mount, yaw=np.sin(number / 5)))
        assert_found(localizer.process(panned), drive.path[number])


def test_closed_doors_and_moved_furniture_cost_little():
    drive, rng = IdealDrive(5, images=200), np.random.default_rng(0)
    world, mapped = drive.plan.occupancy.copy(), drive.plan.occupancy.copy()
    driven = np.zeros(world.shape, bool)
    driven[tuple((np.array(drive.path)[:, 1::-1] / drive.plan.resolution_m).astype(int).T)] = True
    doors = {
        o for room in drive.layout.rooms for o in room.openings if o.kind in ("door", "passage")
    }
    closed = [
        o for o in doors if not driven[polygon.cells(o.footprint(0.35, 0.3), world.shape)].any()
    ]
    for door in closed:
        world[polygon.cells(door.footprint(0.05), world.shape)] = 100
    for row, column in rng.choice(np.argwhere(drive.plan.floor), 25):
        mapped[row : row + 10, column : column + 14] = 100
    drive.caster = RayCaster(world > 0, drive.plan.resolution_m)

    localizer = drive.localizer(table_of(replace(drive.plan, occupancy=mapped)))
    localizer.reset(drive.path[0])

    assert len(closed) >= 2
    for frame, true_pose in zip(drive.frames, drive.path, strict=True):
        assert localizer.process(frame).base_in_map.pose.distance_to(true_pose) < 0.35


def test_a_turn_on_which_wheels_and_camera_disagree_is_uncertain():
    wheels = odometry_step(Pose(), Pose(0, 0, 0.3), Settings())
    assert corrected_by_sight(wheels, Pose(0, 0, 0.28)).pose.yaw == 0.28
    frozen = corrected_by_sight(wheels, Pose())
    assert frozen.pose.yaw == pytest.approx(0.3)
    assert frozen.covariance[2, 2] > 0.3**2


def test_only_the_omni_model_slides_by_alpha5():
    for model, sideways in (("Differential", 1), ("Omni", 10)):
        settings = Settings(robot_model_type=f"nav2_amcl::{model}MotionModel", alpha5=2.0)
        covariance = odometry_step(Pose(), Pose(0, 1, 0), settings).covariance
        assert covariance[0, 0] / covariance[1, 1] == pytest.approx(sideways)


@pytest.mark.parametrize(
    ("spoil", "trouble"),
    [
        (map_faults.mirrored, Trouble.MIRRORED),
        (lambda plan: map_faults.rescaled(plan, 1.15), Trouble.SCALE),
    ],
)
def test_a_mirrored_or_wrongly_scaled_map_gives_no_fix_and_is_named(drive, spoil, trouble):
    localizer = drive.localizer(table_of(spoil(drive.plan)))
    estimates = [localizer.process(frame) for frame in drive.frames[:220]]
    assert not any(estimate.localized for estimate in estimates)
    assert trouble in {estimate.trouble for estimate in estimates}


def test_a_localizer_that_is_dropped_frees_its_table_without_the_garbage_collector():
    drive = IdealDrive(0, images=5)
    localizer = drive.localizer(table := table_of(drive.plan))
    for frame in drive.frames:
        localizer.process(frame)
    grid = weakref.ref(table.grid)
    gc.disable()
    try:
        del localizer, table
        assert grid() is None
    finally:
        gc.enable()
