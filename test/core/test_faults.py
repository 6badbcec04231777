"""The wheels and the camera go wrong, on the demo's drive and with the real model."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from discofloc_ros import Localizer, Pose, Settings, UncertainPose
from discofloc_ros.core.geometry.pose import NEAR_M, NEAR_RAD
from discofloc_ros.core.odometry.stamp_offset import StampOffset
from discofloc_ros.core.trouble import Trouble
from discofloc_ros.io.recordings.folder import FolderRecording
from discofloc_ros.tools.cli.demo import DEMO
from discofloc_ros.tools.evaluation.cache import CachedPredictor
from discofloc_ros.tools.evaluation.faults import Fault, Staging
from discofloc_ros.tools.evaluation.metrics import Errors
from discofloc_ros.tools.evaluation.runs import measure
from discofloc_ros.tools.evaluation.trials import Subject, play

RECORDING = FolderRecording(DEMO)
SHOTS, TRUTH = list(RECORDING.shots(range(150))), RECORDING.true_poses(range(150))


@pytest.fixture(scope="module")
def network(model, tmp_path_factory):
    return CachedPredictor(model, tmp_path_factory.mktemp("predictions"))


@pytest.fixture
def under(table, network):
    def trial(name, during, numbers=range(50)):
        subject = Subject(table, Settings(), numbers, TRUTH)
        trial = subject.trial(numbers, TRUTH[numbers[0]], Fault(name, during))
        play([trial], partial(measure, SHOTS, network, Settings()), network)
        for base_in_map, localized, trouble in trial.estimates:
            sharp = base_in_map.sigma_m < NEAR_M / 2 and base_in_map.sigma_rad < NEAR_RAD / 2
            assert localized == sharp
            assert localized or trouble
        return Errors.of(trial), {estimate.trouble for estimate in trial.estimates}

    return trial


@pytest.mark.parametrize(
    ("name", "during", "trouble"),
    [
        ("wheels still", range(40, 60), Trouble.PUSHED),
        ("odometry zero", range(40, 60), Trouble.PUSHED),
        ("wheels spinning", range(45, 46), Trouble.SLIPPING),
        ("odometry restarted", range(45, 46), Trouble.JUMPED),
        ("odometry jumping", range(45, 46), Trouble.JUMPED),
    ],
)
def test_lying_wheels_are_named_and_the_robot_stays_localized_and_right(
    under, name, during, trouble
):
    errors, troubles = under(name, during, range(25, 60))
    assert errors.localized.all()
    assert errors.metres.max() < 0.5
    assert trouble in troubles


@pytest.mark.parametrize(
    ("name", "trouble"),
    [
        ("camera frozen", Trouble.REPEATED),
        ("camera covered", Trouble.BLANK),
        ("camera noisy", Trouble.NOISE),
    ],
)
def test_bad_images_end_the_fix_after_a_metre_and_good_ones_bring_it_back(under, name, trouble):
    errors, troubles = under(name, range(10, 30))
    blind = errors.between(10, 30)
    assert 0.7 < blind.travel_m[blind.localized].sum() <= 1.05
    assert trouble in troubles
    assert errors.wrong_m == 0
    assert errors.localized[-1]


@pytest.mark.parametrize("name", ["wheels still", "odometry zero"])
def test_a_push_that_the_images_cannot_measure_well_ends_the_fix_in_time(under, name):
    """Here the walls are bare, and the network has not yet learnt the wheels' scale."""
    errors, troubles = under(name, range(10, 50))
    assert errors.wrong_m == 0
    assert Trouble.PUSHED in troubles


def test_a_robot_that_is_put_down_elsewhere_is_unlocalized_at_once(under):
    errors, troubles = under("teleported", range(10, 110), range(125))
    assert not errors.between(110).localized.any()
    assert Trouble.VIEW_CHANGED in troubles


def test_passers_by_do_not_lead_a_driving_robot_astray(under):
    errors, _ = under("passers-by", range(5, 50))
    assert errors.localized.mean() > 0.85
    assert errors.metres.max() < 0.4


@pytest.mark.parametrize("there_at_first", [0, 4])
def test_a_passer_by_does_not_move_a_parked_robot(table, network, there_at_first):
    staging, localizer = Staging(Fault("passers-by", range(1, 99))), Localizer(table, network)
    frames = [frame for n in range(45) for frame in staging(SHOTS[20]._replace(number=n))]
    localizer.reset(TRUTH[20])
    first, *later = map(localizer.process, frames[there_at_first:])
    assert all(estimate.localized for estimate in later)
    assert max(e.base_in_map.pose.travel_to(first.base_in_map.pose) for e in later) < 0.01


def test_a_camera_that_sends_each_picture_twice_is_no_trouble(table, network):
    localizer = Localizer(table, network)
    localizer.reset(TRUTH[0])
    for number, shot in enumerate(SHOTS[:30]):
        estimate = localizer.process(replace(shot.frame, image=SHOTS[number // 2 * 2].frame.image))
        assert (estimate.localized, estimate.trouble) == (True, None)
    assert estimate.base_in_map.pose.distance_to(TRUTH[29]) < 0.3


@pytest.mark.parametrize(("sigma_m", "localized"), [(0.0, True), (0.5, True), (3.0, False)])
def test_a_right_click_gives_a_fix_at_rest_and_a_vague_pose_does_not(
    table, network, sigma_m, localized
):
    localizer = Localizer(table, network)
    localizer.reset(UncertainPose(TRUTH[0], np.diag([sigma_m, sigma_m, np.pi / 12]) ** 2))
    assert localizer.process(SHOTS[0].frame).localized == localized


@pytest.mark.parametrize("offset_s", [0.0, 0.1, -2.0, 1.0])
def test_the_offset_between_two_clocks_is_found_from_the_motion(offset_s):
    def pose_at(time_s):
        return Pose(0.4 * time_s + 0.2 * np.sin(time_s), 0, 0.6 * np.sin(0.7 * time_s))

    stamps = StampOffset()
    for now_s in np.arange(0, 12, 0.5):
        stamps.note_wheels(now_s, pose_at(now_s))
        step = pose_at(now_s - 0.5 + offset_s).inverse() @ pose_at(now_s + offset_s)
        stamps.note_seen(now_s - 0.5, now_s, step)
    assert stamps.offset_s == pytest.approx(offset_s, abs=0.15)
    assert stamps.is_harmful == (abs(offset_s) > 0.5)


def test_a_camera_that_starts_dark_is_used_as_soon_as_it_sees(table, network):
    localizer, frame = Localizer(table, network), SHOTS[0].frame
    assert localizer.process(replace(frame, image=0 * frame.image)).trouble is Trouble.BLANK
    localizer.process(frame)
    assert localizer.update.observation.rays is not None


def test_a_simulated_robot_that_is_teleported_at_rest_stays_unlocalized(table, network):
    localizer, frame = Localizer(table, network), SHOTS[0].frame
    localizer.reset(TRUTH[0])
    assert all(localizer.process(frame).localized for _ in range(3))
    for seconds in np.arange(0.25, 8, 0.25):
        elsewhere = replace(frame, image=SHOTS[110].frame.image, stamp_s=frame.stamp_s + seconds)
        assert not localizer.process(elsewhere).localized
