"""Depth from tracked corners, on rendered images whose true depth is known."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.camera import Camera, Mount
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.matching.rays import fuse
from discofloc_ros.core.odometry.parallax import Parallax, triangulate
from discofloc_ros.core.odometry.tracks import GreyImage, Tracks
from discofloc_ros.core.perception.rrp import RAYS
from discofloc_ros.core.perception.upright import View
from testbed.ideal import prediction_of

CAMERA = Camera.with_field_of_view(320, 240, math.radians(70))
WALL_X_M, TEXTURE_PX_PER_M = 3.0, 150
TEXTURE = cv2.GaussianBlur(np.random.default_rng(0).uniform(0, 255, (1500, 1500)), (0, 0), 4)
TEXTURE = cv2.normalize(TEXTURE, None, 0, 255, cv2.NORM_MINMAX).astype(np.uint8)
FORWARD = [Pose(0.1 * step, 0, 0.01 * step) for step in range(8)]


def photograph(base, mount):
    """A speckled wall across x = WALL_X_M."""
    camera = base @ mount.camera_in_base
    scale = 1 / TEXTURE_PX_PER_M
    texture_to_offset = np.array(
        [[0, 0, WALL_X_M - camera.x], [-scale, 0, 5 - camera.y], [0, -scale, 5 - mount.z]]
    )
    homography = (
        CAMERA.matrix @ replace(mount, yaw=camera.yaw).optical_in_base.T @ texture_to_offset
    )
    return cv2.cvtColor(cv2.warpPerspective(TEXTURE, homography, (320, 240)), cv2.COLOR_GRAY2RGB)


def parallax_after(path, mount=None, edit=lambda number, frame: frame):
    tracks, mount = Tracks(), mount or Mount()
    for number, base in enumerate(path):
        frame = edit(number, Frame(photograph(base, mount), CAMERA, mount, base))
        camera = frame.camera_in_odom
        turn_rad = camera.yaw - tracks.keyframes[-1].yaw if number else 0.0
        tracks.accept(tracks.find(GreyImage(frame), turn_rad), camera)
    return triangulate(tracks, since=Pose())


def errors_of(parallax, camera):
    """Relative, of each corner's distance to the wall's plane."""
    x = camera.apply(np.stack([parallax.points[:, 2], -parallax.points[:, 0]], 1))[:, 0]
    return (x - WALL_X_M) / (WALL_X_M - camera.x)


def blurred(number, frame):
    return replace(frame, image=cv2.blur(frame.image, (7, 1)))


def with_a_passer_by(number, frame):
    image = frame.image.copy()
    image[40 + 2 * (number % 2) :, 30 * number :][:190, :70] = TEXTURE[:570:3, :210:3, None]
    return replace(frame, image=image)


def with_turning_odometry(number, frame):
    return replace(frame, base_in_odom=frame.base_in_odom._replace(yaw=0.025 * number))


@pytest.mark.parametrize(
    ("path", "mount", "edit"),
    [
        pytest.param(FORWARD, Mount(), None, id="forward"),
        pytest.param(FORWARD[::-1], Mount(), None, id="reversing"),
        pytest.param(FORWARD[:3] + FORWARD[6:], Mount(), None, id="dropped images"),
        pytest.param(
            [Pose(0, -0.1 * n, -math.pi / 2) for n in range(8)],
            Mount(yaw=math.pi / 2),
            None,
            id="sideways",
        ),
        pytest.param(
            FORWARD, Mount(x=0.3, pitch=0.25, roll=math.pi), None, id="tilted and upside down"
        ),
        pytest.param(FORWARD, Mount(), blurred, id="blur"),
        pytest.param(FORWARD, Mount(), with_a_passer_by, id="a person walking by"),
        pytest.param(FORWARD, Mount(), with_turning_odometry, id="odometry that pulls aside"),
    ],
)
def test_corners_land_on_the_wall_within_their_sigma(path, mount, edit):
    parallax = parallax_after(path, mount, edit or (lambda number, frame: frame))
    errors = errors_of(parallax, path[-1] @ mount.camera_in_base)
    assert len(errors) > 50
    assert abs(np.median(errors)) < 0.04
    assert np.mean(np.abs(errors) < 2.5 * parallax.sigma) > 0.9


def test_the_turn_that_was_seen_corrects_odometry():
    step = parallax_after(FORWARD, edit=with_turning_odometry).step
    # Odometry says 0.175. One flat wall leaves a turn and a side step partly alike.
    assert step.yaw == pytest.approx(0.07, abs=0.03)


def test_says_nothing_at_rest_in_a_pure_turn_or_on_a_blank_wall():
    def blank(number, frame):
        noise = np.random.default_rng(number).normal(128, 2, frame.image.shape)
        return replace(frame, image=noise.astype(np.uint8))

    assert len(parallax_after([Pose()] * 5).points) == 0
    assert len(parallax_after([Pose(yaw=0.1 * step - 0.3) for step in range(6)]).points) == 0
    assert len(parallax_after(FORWARD, edit=blank).points) == 0


def test_a_frozen_image_is_not_taken_for_a_robot_that_stands_still():
    still = photograph(Pose(), Mount())
    parallax = parallax_after(FORWARD, edit=lambda number, frame: replace(frame, image=still))
    assert len(parallax.points) == 0


def test_a_few_corners_set_the_networks_scale_for_all_rays():
    view = View(280, 210, 200.0, 104.5, 1.0)
    too_far = replace(prediction_of(view, np.full(RAYS, 4.5)), scale_sigma=0.25)
    on_the_left = np.c_[np.linspace(-2, -1, 30), np.zeros(30), np.full(30, 3.0)]
    rays = fuse(view, too_far, Parallax(on_the_left, np.full(30, 0.04)))
    assert rays.ranges_m() * np.cos(rays.angles) == pytest.approx(3.0, rel=0.07)


def test_corners_on_furniture_do_not_pull_the_wall_closer():
    view = View(280, 210, 200.0, 104.5, 1.0)
    sees_a_desk = replace(
        prediction_of(view, np.full(RAYS, 4.0)),
        log_depth=np.full((2, 2), math.log(1.5), "f"),
        on_map=np.zeros((2, 2, 2), "f"),
    )
    desk = np.c_[np.linspace(-1, 1, 100), np.full(100, 0.3), np.full(100, 1.5)]
    rays = fuse(view, sees_a_desk, Parallax(desk, np.full(100, 0.04)))
    assert rays.ranges_m() * np.cos(rays.angles) == pytest.approx(4.0, rel=0.07)
