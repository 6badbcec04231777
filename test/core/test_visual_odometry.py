import math
from dataclasses import replace

import numpy as np
import pytest

from discofloc_ros.core.geometry.camera import Mount
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.localizer import Localizer
from discofloc_ros.core.odometry.bundle import Bundle, optical_axes
from discofloc_ros.core.odometry.keyframe import LOG_SCALE, Keyframe
from discofloc_ros.core.odometry.tracks import GreyImage
from discofloc_ros.core.odometry.vanishing import Edges
from discofloc_ros.core.settings import Settings
from discofloc_ros.core.summary import ADVICE, Summary
from discofloc_ros.core.trouble import Trouble
from discofloc_ros.io.opening import open_map
from discofloc_ros.io.recordings.folder import FolderRecording
from discofloc_ros.tools.cli.demo import DEMO
from discofloc_ros.tools.evaluation.cache import CachedPredictor


@pytest.fixture(scope="module")
def demo():
    recording = FolderRecording(DEMO)
    frames = [replace(shot.frame, base_in_odom=Pose()) for shot in recording.shots(range(150))]
    return frames, recording.true_poses(range(150))


@pytest.fixture(scope="module")
def without_wheels(model, demo, tmp_path_factory):
    """Gives a localizer that was told the demo's first pose."""
    predictor = CachedPredictor(model, tmp_path_factory.mktemp("predictions"))
    table = open_map(DEMO / "plan.yaml", "cpu")

    def make():
        localizer = Localizer(table, predictor, Settings(visual_odometry=True))
        localizer.reset(demo[1][0])
        return localizer

    return make


@pytest.mark.parametrize("seed", range(4))
def test_a_bundle_finds_a_swaying_path_its_focal_length_and_each_images_scale(seed):
    rng = np.random.default_rng(seed)
    true = np.cumsum(rng.normal([0.1, 0, 0, 0, 0, 0.06, 0], 0.02, (5, 7)), axis=0)
    true[:, LOG_SCALE], focal_scale = rng.normal(0, 0.1, 5), rng.uniform(0.9, 1.1)
    points = rng.uniform([2, -1, -1], [6, 3, 1], (120, 3))
    keyframes = []
    for state, axes in zip(true, optical_axes(true), strict=True):
        local = (points - state[:3]) @ axes
        tangents = focal_scale * local[:, :2] / local[:, 2:]
        tangents[:8] += rng.normal(0, 0.1, (8, 2))  # Tracks that have gone astray.
        keyframe = Keyframe.of_corners(np.arange(120), tangents, 250, Mount())
        keyframe.sightings[:, 2] = np.log(local[:, 2]) - state[LOG_SCALE]
        keyframe.sigmas[:, 2], keyframe.state = 0.1, true[0].copy()
        keyframes.append(keyframe)
    keyframes[0].expected, keyframes[0].expected_sigma = true[0], np.full(7, 1e-4)

    bundle = Bundle(keyframes).solve([30, 12, 5, 3, 2, 2, 2, 2], free_focal=True)

    assert bundle.states == pytest.approx(true, abs=0.01)
    assert math.exp(bundle.focal_vote.value) == pytest.approx(focal_scale, abs=0.01)
    assert not bundle.fits[:8].all(axis=1).any()
    assert bundle.fits[8:].all()


def test_edges_tell_the_tilt_whatever_the_mount_says(demo):
    errors = []
    for frame in demo[0][::15]:
        told = replace(frame.mount, roll=-0.1, pitch=frame.mount.pitch + 0.15)
        edges = Edges(GreyImage(replace(frame, mount=told)), told)
        tilt = edges.tilt(np.array([told.roll, told.pitch]), 0.15)
        errors.append(tilt.angles - (frame.mount.roll, frame.mount.pitch))
    assert np.degrees(np.median(np.abs(errors), axis=0)).max() < 0.7


@pytest.mark.parametrize("stamps", ["true", "absent", "hurried and uneven"])
def test_the_images_alone_carry_the_pose(without_wheels, demo, stamps):
    hurried_s = np.random.default_rng(0).choice([0.02, 0.03, 0.3], 24).cumsum()
    (frames, truth), localizer = demo, without_wheels()
    for number, frame in enumerate(frames[:24]):
        stamp_s = {"true": frame.stamp_s, "absent": 0}.get(stamps, hurried_s[number])
        estimate = localizer.process(replace(frame, stamp_s=stamp_s))
        assert estimate.localized
        assert estimate.base_in_map.pose.travel_to(truth[number]) < 0.3
    driven = truth[0].inverse() @ truth[23]
    assert localizer.frame.base_in_odom.travel_to(driven) < 0.15 * driven.travel_to(Pose())


@pytest.mark.parametrize("fault", ["frozen", "covered", "carried"])
def test_the_fix_ends_before_a_camera_that_cannot_follow_makes_it_wrong(
    without_wheels, demo, fault
):
    (frames, truth), localizer = demo, without_wheels()
    for frame in frames[:15]:
        estimate = localizer.process(frame)
    assert estimate.localized
    for number in range(15, 16 if fault == "carried" else 21):
        images = {"frozen": frames[14].image, "covered": frames[14].image // 200}
        image = images.get(fault, frames[100].image)
        estimate = localizer.process(replace(frames[number], image=image))
        assert not estimate.localized or estimate.base_in_map.pose.travel_to(truth[number]) < 0.5
    expected = {"frozen": Trouble.REPEATED, "covered": Trouble.BLANK}
    assert (estimate.localized, estimate.trouble) == (
        False,
        expected.get(fault, Trouble.VIEW_CHANGED),
    )


def test_a_parked_camera_stays_where_it_is_however_long_it_waits(without_wheels, demo):
    (frames, truth), localizer, rng = demo, without_wheels(), np.random.default_rng(0)
    for second in range(40):
        noisy = (frames[0].image + rng.normal(0, 3, (240, 320, 1))).clip(0, 255).astype(np.uint8)
        image = 0 * noisy if second == 30 else noisy
        estimate = localizer.process(replace(frames[0], image=image, stamp_s=second / 10))
        assert estimate.localized
    assert localizer.frame.base_in_odom.travel_to(Pose()) < 0.02
    assert estimate.base_in_map.pose.travel_to(truth[0]) < 0.2


def test_warnings_come_when_a_run_goes_badly_and_go_when_it_mends():
    summary = Summary()

    def drive(metres, localized, trouble):
        for _ in range(10 * metres):
            summary.note(Pose(summary.images / 10), localized, trouble)
        return summary.warnings()

    assert drive(10, False, Trouble.SEARCHING) == []
    assert summary.warnings(ended=True)[-1] == ADVICE
    no_fix, scale, advice = drive(25, False, Trouble.SCALE)
    assert ("no fix" in no_fix, Trouble.SCALE.value in scale, advice) == (True, True, ADVICE)
    assert drive(150, True, None) == []
    assert "does not last" in drive(50, False, Trouble.AMBIGUOUS)[0]
