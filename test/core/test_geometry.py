import math

import cv2
import numpy as np
import pytest
import torch

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.camera import Camera, Mount
from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.geometry.pose import Pose, UncertainPose, wrap
from discofloc_ros.core.geometry.ray_casting import RayCaster
from discofloc_ros.core.perception.upright import UprightWarp

SEEDS = range(8)


@pytest.mark.parametrize("seed", SEEDS)
def test_poses_compose_like_the_motions_of_points(seed):
    rng = np.random.default_rng(seed)
    a, b, points = Pose(*rng.normal(0, 3, 3)), Pose(*rng.normal(0, 3, 3)), rng.normal(size=(5, 2))
    assert (a @ b).apply(points) == pytest.approx(a.apply(b.apply(points)))
    assert a.inverse() @ a == pytest.approx(Pose())


def test_map_to_odom_of_the_worked_example():
    assert Pose(1, 2, math.pi / 2) @ Pose(3, 0, 0).inverse() == pytest.approx((1, -1, math.pi / 2))


@pytest.mark.parametrize("seed", range(3))
def test_a_moved_covariance_is_that_of_moved_samples(seed):
    rng = np.random.default_rng(seed)
    start, step = (
        UncertainPose(Pose(*rng.normal(size=3)), np.diag(rng.uniform(1e-4, 3e-3, 3))) for _ in "ab"
    )
    expected = start.propagated(step)
    draws = zip(*(rng.multivariate_normal(*part, 4000) for part in (start, step)), strict=True)
    errors = np.array([Pose(*a) @ Pose(*b) for a, b in draws]) - expected.pose
    errors[:, 2] = wrap(errors[:, 2])
    assert np.cov(errors.T) == pytest.approx(expected.covariance, rel=0.1, abs=4e-4)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_mount_survives_the_trip_through_its_optical_frame(seed):
    mount = Mount(
        *np.random.default_rng(seed).uniform((-1, -1, 0.2, -3, -1, -3), (1, 1, 2, 3, 1, 3))
    )
    again = Mount.from_optical(np.array([mount.x, mount.y, mount.z]), mount.optical_in_base)
    assert vars(again) == pytest.approx(vars(mount))


def test_a_positive_pitch_looks_down():
    assert Mount(pitch=0.3).optical_in_base[:, 2] == pytest.approx(
        [math.cos(0.3), 0, -math.sin(0.3)]
    )


LENSES = [
    Camera(640, 480, 500, 510, 325, 235, "plumb_bob", (-0.25, 0.05, 0.002, -0.001, 0)),
    Camera(1280, 720, 640, 640, 640, 360, "rational_polynomial", (0.5, 0.1, 0, 0, 0, 0.7, 0.2, 0)),
    Camera(800, 800, 260, 260, 400, 400, "equidistant", (0, 0, 0, 0)),
    Camera(848, 800, 286, 286, 420, 400, "equidistant", (-0.01, 0.04, -0.04, 0.007)),
]


@pytest.mark.parametrize("camera", LENSES)
@pytest.mark.parametrize(
    ("roll", "pitch"), [(0, 0), (0.05, 0.3), (math.pi / 2, -0.1), (math.pi, 0.1)]
)
def test_any_lens_and_mount_show_a_point_where_a_level_pinhole_would(camera, roll, pitch):
    mount = Mount(z=0.7, roll=roll, pitch=pitch)
    forward_left_up = np.array([3.0, 0.6, -0.4])
    lens = cv2.fisheye if camera.distortion_model == "equidistant" else cv2
    in_optical = (forward_left_up @ mount.optical_in_base).reshape(1, 1, 3)
    pixel = lens.projectPoints(
        in_optical, np.zeros(3), np.zeros(3), camera.matrix, np.array(camera.distortion, float)
    )[0]
    image = np.zeros((camera.height, camera.width), np.uint8)
    cv2.circle(image, pixel.ravel().round().astype(int).tolist(), 6, 255, -1)

    warp = UprightWarp(camera, mount, (280, 210))

    spot = cv2.moments(warp(image))
    expected = warp.view.matrix[:2] @ (-0.6 / 3, 0.4 / 3, 1)
    assert (spot["m10"] / spot["m00"], spot["m01"] / spot["m00"]) == pytest.approx(
        expected, abs=0.7
    )
    assert warp.valid.mean() > 0.65


def test_a_distortion_that_folds_back_shows_no_ghost_image():
    camera = Camera(320, 240, 300, 300, 160, 120, "plumb_bob", (-0.3, 0, 0, 0, 0))
    warp = UprightWarp(camera, Mount(), (280, 210))
    assert math.degrees(math.atan(warp.view.extent[0])) == pytest.approx(31, abs=1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"fx": 0}, "not calibrated"),
        ({"cy": math.nan}, "not finite"),
        ({"cx": 900}, "principal point"),
        ({"distortion_model": "mystery"}, "mystery"),
        ({"distortion": (0.1, 0.2)}, "2 coefficients"),
    ],
)
def test_an_impossible_calibration_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        Camera(**vars(LENSES[0]) | change)


@pytest.mark.parametrize("seed", SEEDS)
def test_rays_in_a_box_end_where_geometry_says(seed):
    rng = np.random.default_rng(seed)
    walls = np.pad(np.zeros((60, 100), bool), 1, constant_values=True)
    xy, angles = rng.uniform(0.3, 2.8, 2), rng.uniform(0, math.tau, 200)
    directions = np.stack([np.cos(angles), np.sin(angles)], 1)
    expected = ((np.where(directions > 0, (5.05, 3.05), 0.05) - xy) / directions).min(axis=1)
    ranges = RayCaster(walls, 0.05).cast(torch.tensor(xy), torch.tensor(angles), 20)
    assert ranges.numpy() == pytest.approx(expected, abs=0.015)


def test_no_ray_slips_through_a_thin_slanted_wall_and_one_that_leaves_is_infinite():
    ring = cv2.circle(np.zeros((101, 101), np.uint8), (50, 50), 40, 1) > 0
    angles, caster = torch.linspace(0, math.tau, 3000), RayCaster(ring, 0.05)
    assert caster.cast(torch.tensor([2.3, 2.6]), angles, 20).max() < 2.4
    assert caster.cast(torch.tensor([0.1, 0.1]), torch.tensor([math.pi]), 20).isinf()


def drawing(corners_m, gaps_m=()):
    cells = np.zeros((400, 500), np.uint8)
    cv2.polylines(cells, [np.int32(corners_m) * 20], True, 100, 3)
    for start, end in gaps_m:
        cv2.line(cells, *(np.int32(np.multiply(at, 20)).tolist() for at in (start, end)), 0, 5)
    return FloorPlan(cells.astype(np.int8), 0.05)


L_SHAPE = [(2, 2), (22, 2), (22, 9), (10, 9), (10, 17), (2, 17)]


@pytest.mark.parametrize(
    "gaps", [(), [((4, 2), (5.2, 2))], [((4, 2), (10, 2))], [((14, 9), (15.8, 9))]]
)
def test_the_outside_of_a_drawing_is_not_floor_and_an_entrance_does_not_erase_the_inside(gaps):
    plan = drawing(L_SHAPE, gaps)
    inside = [(3, 16), (21, 8), (6, 4), (2.3, 2.3)]
    outside = [(1, 1), (15, 13), (24, 10), (10.3, 9.3)]
    assert plan.sample(plan.floor, np.array(inside)).all()
    assert not plan.sample(plan.floor, np.array(outside)).any()


def test_a_map_without_outer_walls_keeps_all_its_floor():
    cells = np.zeros((300, 300), np.int8)
    for row in (50, 150, 250):
        cells[row : row + 8, 50:58] = cells[row : row + 8, 240:248] = 100
    plan = FloorPlan(cells, 0.05)
    assert (plan.floor == plan.free).all()


def test_a_slam_maps_shades_count_as_wall_and_floor_and_chair_legs_stop_no_ray():
    rng = np.random.default_rng(0)
    cells = rng.integers(70, 100, (60, 80)).astype(np.int8)
    cells[2:-2, 2:-2] = rng.integers(1, 21, (56, 76))
    cells[30, 50], cells[25:35, 60] = 100, -1
    plan = FloorPlan(cells, 0.05)
    assert plan.floor[5:20, 5:70].all()
    ray = RayCaster(plan.obstacles, 0.05).cast(torch.tensor([1, 1.525]), torch.zeros(1), 20)
    assert float(ray) == pytest.approx(2.9, abs=0.03)


@pytest.mark.parametrize("spacing_px", [25, 70, 150])
@pytest.mark.parametrize("stray_pixels", [0, 300])
def test_pillars_stay_however_many_they_and_the_stray_pixels_are(spacing_px, stray_pixels):
    cells = np.pad(np.zeros((200, 320), np.int8), 2, constant_values=100)
    pillars = np.zeros(cells.shape, bool)
    for row in range(30, 180, spacing_px):
        for column in range(30, 300, spacing_px):
            pillars[row : row + 8, column : column + 8] = True
    cells[pillars] = 100
    rng = np.random.default_rng(0)
    cells[rng.integers(0, 200, stray_pixels), rng.integers(0, 320, stray_pixels)] = 100
    assert FloorPlan(cells, 0.05).structure[pillars].all()


def test_furniture_of_many_sizes_is_looked_past():
    cells = np.pad(np.zeros((200, 320), np.int8), 2, constant_values=100)
    for side in range(6, 17):
        cells[50 : 50 + side, 25 * side - 120 : 26 * side - 120] = 100
    plan = FloorPlan(cells, 0.05)
    assert plan.obstacles[2:-2, 2:-2].any()
    assert not plan.structure[2:-2, 2:-2].any()


@pytest.mark.parametrize(("doors", "is_floor"), [(1, False), (6, True)])
def test_a_deep_bay_is_a_courtyard_unless_it_has_a_corridors_doors(doors, is_floor):
    cells = np.pad(np.zeros((300, 400), np.int8), 3, constant_values=100)
    cells[:240, 160:240], cells[:237, 163:237] = 100, 0
    for door in range(doors):
        cells[20 + 35 * door : 38 + 35 * door, 160:163] = 0
    plan = FloorPlan(np.pad(cells, 40), 0.05)
    assert plan.floor[200, [100, 240]].tolist() == [True, is_floor]
