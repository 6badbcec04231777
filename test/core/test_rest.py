"""Work follows doubt: on the demo's drive to and fro, with the real model."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from discofloc_ros import Localizer, Pose, Settings, open_memory
from discofloc_ros.core.trouble import Trouble
from discofloc_ros.io.recordings.folder import FolderRecording
from discofloc_ros.io.recordings.recording import Shot
from discofloc_ros.tools.cli.demo import DEMO
from discofloc_ros.tools.evaluation.cache import CachedPredictor
from discofloc_ros.tools.evaluation.faults import Fault
from discofloc_ros.tools.evaluation.metrics import Errors
from discofloc_ros.tools.evaluation.runs import measure
from discofloc_ros.tools.evaluation.trials import Subject, play

RECORDING = FolderRecording(DEMO)
ORDER = [*range(150), *range(148, 60, -1)]
SHOWN, POSES = list(RECORDING.shots(range(150))), RECORDING.true_poses(range(150))
FRAMES = [replace(SHOWN[n].frame, stamp_s=tick / 4) for tick, n in enumerate(ORDER)]
TRUTH = [POSES[n] for n in ORDER]


class Counting(CachedPredictor):
    calls = 0

    def predict(self, frame):
        self.calls += 1
        return super().predict(frame)


@pytest.fixture(scope="module")
def network(model, tmp_path_factory):
    return Counting(model, tmp_path_factory.mktemp("predictions"))


def tracked(localizer, network, frames=FRAMES):
    """The estimates, and for each update whether it did without the networks."""
    localizer.reset(TRUTH[0])
    estimates, rested = [], []
    for frame in frames:
        calls = network.calls
        estimates.append(localizer.process(frame))
        if localizer.update:
            rested.append(localizer.update.rested)
            assert network.calls - calls == (not rested[-1])
    return estimates, np.array(rested)


def worst_m(estimates):
    assert all(estimate.localized for estimate in estimates)
    return max(e.base_in_map.pose.distance_to(t) for e, t in zip(estimates, TRUTH, strict=False))


def test_the_networks_rest_at_every_other_update_once_the_plan_has_borne_the_pose_out(
    table, network
):
    estimates, rested = tracked(Localizer(table, network), network)
    assert not rested[:20].any()
    assert 0.35 < rested[-30:].mean() <= 0.5
    assert not (rested[1:] & rested[:-1]).any()
    assert worst_m(estimates) < 0.3


def test_they_never_rest_if_told_not_to(table, network):
    assert not tracked(Localizer(table, network, Settings(rest_when_sure=False)), network)[1].any()


def test_a_new_place_is_learned_from_every_view_and_a_remembered_one_needs_few(
    table, network, tmp_path
):
    shares = []
    for frames in (FRAMES[:150], FRAMES):
        localizer = Localizer(table, network, memory=open_memory(tmp_path, table, network))
        estimates, rested = tracked(localizer, network, frames)
        localizer.close()
        shares.append(rested[-30:].mean())
        assert worst_m(estimates) < 0.3
    assert shares[0] < 0.2
    assert shares[1] > 0.55


def test_a_replay_of_whole_measurements_gives_the_poses_of_a_robot_that_rests(table, network):
    live, rested = tracked(Localizer(table, network), network)
    numbers, shots = range(len(FRAMES)), [Shot(n, "", frame) for n, frame in enumerate(FRAMES)]
    trial = Subject(table, Settings(), numbers, dict(enumerate(TRUTH))).tracked()
    play([trial], partial(measure, shots, network, Settings()), network)
    assert rested.any()
    assert [e.base_in_map.pose for e in trial.estimates] == [e.base_in_map.pose for e in live]


@pytest.mark.parametrize("begins", [200, 202, 204])
def test_a_push_during_rest_is_followed_or_ends_the_fix_in_time(table, network, begins):
    """It is along a bare corridor, where the corners may be too few to overrule the wheels."""
    localizer = Localizer(table, network)
    estimates, rested = tracked(localizer, network, FRAMES[:begins])
    still = FRAMES[begins - 1].base_in_odom
    estimates += [localizer.process(replace(f, base_in_odom=still)) for f in FRAMES[begins:][:15]]
    assert rested[-4:].any()
    assert Trouble.PUSHED in {estimate.trouble for estimate in estimates}
    pairs = zip(estimates, TRUTH, strict=False)
    assert max(e.base_in_map.pose.distance_to(t) for e, t in pairs if e.localized) < 0.5


@pytest.mark.parametrize(
    ("name", "images", "trouble"),
    [
        ("wheels spinning", 1, Trouble.SLIPPING),
        ("odometry restarted", 1, Trouble.JUMPED),
        ("odometry jumping", 1, Trouble.JUMPED),
        ("camera frozen", 18, Trouble.REPEATED),
        ("camera covered", 18, Trouble.BLANK),
        ("teleported", 25, Trouble.VIEW_CHANGED),
    ],
)
def test_a_fault_during_rest_is_named_and_gives_no_wrong_pose(
    table, network, name, images, trouble
):
    """It strikes where the push of the last test does."""
    numbers, shots = range(len(FRAMES)), [Shot(n, "", frame) for n, frame in enumerate(FRAMES)]
    subject = Subject(table, Settings(), numbers, dict(enumerate(TRUTH)))
    trial = subject.trial(numbers, TRUTH[0], Fault(name, range(200, 200 + images)))
    play([trial], partial(measure, shots, network, Settings()), network)
    assert Errors.of(trial).wrong_m == 0
    assert trouble in {estimate.trouble for estimate in trial.estimates}


def test_a_fast_cameras_images_are_passed_over_until_the_robot_moves_or_time_passes(table, network):
    localizer = Localizer(table, network)
    before = tracked(localizer, network, FRAMES[:10])[0][-1].base_in_map.pose
    covered = replace(FRAMES[9], image=np.zeros_like(FRAMES[9].image))

    def after(seconds, metres=0.0):
        odometry = covered.base_in_odom @ Pose(metres)
        return replace(covered, stamp_s=covered.stamp_s + seconds, base_in_odom=odometry)

    carried = localizer.process(after(0.03, 0.02))
    assert carried.trouble is None
    assert carried.base_in_map.pose == pytest.approx(before @ Pose(0.02))
    for frame in (after(0.2), after(0.06, 0.07), after(0), after(-0.03)):
        assert not localizer.passes_over(frame.stamp_s, frame.base_in_odom, frame.mount)
    assert localizer.process(after(0.2)).trouble is Trouble.BLANK
    assert localizer.process(replace(after(0.23), image=FRAMES[9].image)).trouble is None
