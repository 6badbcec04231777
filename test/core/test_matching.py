import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.geometry.pose import Pose, UncertainPose
from discofloc_ros.core.matching.crops import ScanCropper, SquareCropper, mirrored_scans
from discofloc_ros.core.matching.disambiguation import Candidates
from discofloc_ros.core.matching.grid import Grid
from discofloc_ros.core.matching.rays import fuse
from discofloc_ros.core.matching.scores import CELL_BLUR, direction_scores, match_cells, match_poses
from discofloc_ros.core.matching.search import search
from discofloc_ros.core.matching.single_image import dafpm_alone
from discofloc_ros.core.matching.volume import Volume
from discofloc_ros.core.odometry.parallax import Parallax
from discofloc_ros.core.perception import depth_bins
from discofloc_ros.core.perception.rrp import RAYS
from discofloc_ros.core.perception.upright import View
from discofloc_ros.core.tracking.belief import belief_around, propagated
from testbed.ideal import CPU, IdealDrive, prediction_of, table_of

VIEW = View(280, 210, 140.0, 104.5, 1.0)


@pytest.fixture(scope="module")
def hall():
    cells = np.pad(np.zeros((300, 400), np.int8), 2, constant_values=100)
    return Grid(FloorPlan(cells, 0.05), CPU)


def point_at(grid, pose):
    return belief_around(grid, UncertainPose(pose, np.diag([0.02, 0.02, 0.001])))


def test_the_depth_bins_are_those_of_equation_2():
    assert len(depth_bins.CENTRES_M) == 128
    assert float(depth_bins.CENTRES_M[-1]) == pytest.approx(20, rel=1e-4)
    assert float(depth_bins.CENTRES_M[63]) == pytest.approx(((0.1**-0.2 + 20**-0.2) / 2) ** -5)


def test_depth_per_column_becomes_range_per_angle_with_the_left_positive():
    depth_m = np.full(RAYS, 2.0)
    depth_m[:8] = 1.0
    rays = fuse(VIEW, prediction_of(VIEW, depth_m), Parallax())
    assert rays.ranges_m() == pytest.approx(depth_m / np.cos(rays.angles), rel=0.05)
    assert (rays.angles[:8] > 0.5).all()
    assert np.tan(rays.angles) == pytest.approx(np.linspace(0.975, -0.975, RAYS))


@pytest.mark.parametrize("lens_deg", [60, 80, 108])
@pytest.mark.parametrize("finer", [1, 2])
def test_true_rays_score_near_the_top_at_the_true_pose_for_any_lens_and_map_scale(lens_deg, finer):
    drive = IdealDrive(1, lens_deg, images=60)
    cells = drive.plan.occupancy.repeat(finer, 0).repeat(finer, 1)
    table = table_of(FloorPlan(cells, drive.plan.resolution_m / finer))
    for number in (10, 35, 59):
        frame = drive.frames[number]
        prediction, camera = drive.predict(frame), drive.path[number] @ frame.mount.camera_in_base
        rays = fuse(prediction.view, prediction, Parallax())
        scores = match_cells(table, torch.arange(len(table.grid)), rays, camera.yaw, CELL_BLUR)
        here = scores[(table.grid.xy - torch.tensor(camera[:2])).norm(dim=1) < 0.2, 0].max()
        assert (scores > here).float().mean() < 0.01
        poses = np.array([camera, camera @ Pose(-0.3, 0.2, 0.1)])
        exact, off = match_poses(table, rays, poses, np.zeros(2))
        assert exact > off


@pytest.mark.parametrize("seed", range(6))
def test_the_belief_moves_as_a_pose_does_and_gains_the_steps_noise(hall, seed):
    rng = np.random.default_rng(seed)
    belief = point_at(hall, Pose(10, 7.5, rng.uniform(-3, 3)))
    step = UncertainPose(Pose(*rng.uniform(-0.7, 0.7, 3)), np.diag([0.02, 0.02, 0.004]))
    expected, found = belief.best()[0].propagated(step), propagated(belief, step).best()[0]
    assert found.pose == pytest.approx(expected.pose, abs=0.01)
    assert found.covariance == pytest.approx(expected.covariance, abs=0.004)


def test_many_small_turns_do_not_blur_the_heading(hall):
    belief = start = point_at(hall, Pose(10, 7.5, 0))
    for _ in range(30):
        belief = propagated(belief, UncertainPose(Pose(yaw=0.04), np.zeros((3, 3))))
    assert belief.best()[0].pose.yaw == pytest.approx(1.2, abs=1e-3)
    assert belief.best()[0].covariance[2, 2] == pytest.approx(
        start.best()[0].covariance[2, 2], rel=0.01
    )


def test_the_dpm_moves_probability_between_places_by_its_weight(hall):
    peaks = point_at(hall, Pose(5.1, 5.1, 0)), point_at(hall, Pose(15.1, 5.1, 0))
    volume = Volume.of(peaks[0].places, 0.6 * peaks[0].probability + 0.4 * peaks[1].probability)
    modes = volume.modes(2)
    assert modes.poses[:, 0].tolist() == pytest.approx([5.1, 15.1])
    candidates = Candidates(modes, torch.tensor([0.1, 0.9]))
    assert candidates.fused_with(volume, 0).best()[0].pose.x == pytest.approx(5.1, abs=0.05)
    best, mass = candidates.fused_with(volume, 0.5).best()
    assert (best.pose.x, mass) == pytest.approx((15.1, 2 / 3), abs=0.03)
    assert volume.with_rivals(volume.best()[0]).covariance[0, 0] == pytest.approx(
        0.4 * 100, rel=0.01
    )


def test_a_crop_faces_up_with_the_left_on_the_left(hall):
    facing_north_by_the_west_wall = torch.tensor([[1.05, 13.15, math.pi / 2]])
    (crop,) = SquareCropper(hall.plan, 5.0, 100)(facing_north_by_the_west_wall)
    assert crop[60, :30].min() > 0.9
    assert crop[:10, 60].min() > 0.9
    assert crop[14:, 34:].max() < 0.1


@pytest.mark.parametrize(("lens_deg", "first_heading"), [(20, 0.0), (58, -3.1), (112, 2.9)])
def test_a_states_score_is_the_mean_over_the_directions_that_it_sees(lens_deg, first_heading):
    drive = IdealDrive(1, lens_deg, images=2)
    prediction, cells = drive.predict(drive.frames[0]), torch.arange(0, len(drive.table.grid), 37)
    rays = fuse(prediction.view, prediction, Parallax())
    first, scores = direction_scores(rays, first_heading, CELL_BLUR)
    seen = torch.arange(len(scores))
    found = match_cells(drive.table, cells, rays, first_heading, CELL_BLUR)
    for heading in range(72):
        bins = drive.table.bins[cells][:, (first + 2 * heading + seen) % 144].long()
        assert torch.allclose(found[:, heading], scores[seen, bins].mean(1), atol=1e-5)


def test_a_fan_runs_from_left_to_right_and_knows_an_outer_wall():
    cells = np.pad(np.pad(np.zeros((120, 160), np.int8), 2, constant_values=100), 18)
    cells[20:140, 99:101] = 100
    (fan,) = ScanCropper(FloorPlan(cells, 0.05))(torch.tensor([[3.0, 6.0, 0.0]]))
    left, ahead, right = 18, 36, 54
    assert (fan[0, [left, ahead, right]] + 1).exp().tolist() == pytest.approx(
        [1, 1.95, 5], abs=0.05
    )
    assert fan[3, [left, ahead, right]].tolist() == [-1, 1, -1]


def test_a_mirrored_fan_is_the_fan_of_the_mirrored_plan():
    drive = IdealDrive(0, images=2)
    plan, (x, y, yaw) = drive.plan, drive.path[0]
    flipped, top_m = replace(plan, occupancy=plan.occupancy[::-1].copy()), len(plan.free) * 0.05
    fan = mirrored_scans(ScanCropper(plan)(torch.tensor([[x, y, yaw]])))
    expected = ScanCropper(flipped)(torch.tensor([[x, top_m - y, -yaw]]))
    assert fan.isclose(expected, atol=0.1).float().mean() > 0.97


@pytest.mark.parametrize("scale", [0.8, 1.25])
def test_one_image_whose_rays_share_an_error_of_scale_is_placed_by_their_shape(scale):
    drive, sharp, blurred = IdealDrive(1, images=100), [], []
    for frame, base in list(zip(drive.frames, drive.path, strict=True))[::10]:
        exact, camera = drive.predict(frame), base @ frame.mount.camera_in_base
        wrong = replace(
            prediction_of(exact.view, scale * np.exp(exact.log_depth[0])), scale_sigma=0.2
        )
        ray_by_ray = search(drive.table, fuse(wrong.view, wrong, Parallax())).dafpm()
        sharp.append(dafpm_alone(drive.table, wrong).around(camera)[1])
        blurred.append(ray_by_ray.around(camera)[1])
    assert np.mean(np.log(sharp)) > np.mean(np.log(blurred)) + 0.3


def test_rounding_does_not_decide_which_states_are_near_a_pose(hall):
    belief = belief_around(hall, UncertainPose(Pose(10.1, 7.5, 0.3), np.eye(3)))
    masses = [belief.around(Pose(10.1 + e, 7.5, 0.3 + e))[1] for e in (-1e-5, 0, 1e-5)]
    assert masses == pytest.approx([masses[1]] * 3, rel=1e-6)
