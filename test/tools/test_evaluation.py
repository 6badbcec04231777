import json
import math
from dataclasses import replace

import numpy as np
import pytest

from discofloc_ros.core.estimate import Estimate
from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.camera import Camera, Mount
from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.geometry.pose import Pose, UncertainPose
from discofloc_ros.io.recordings.recording import Shot
from discofloc_ros.tools.cli.demo import DEMO
from discofloc_ros.tools.evaluation import map_faults, metrics
from discofloc_ros.tools.evaluation.disturbances import DISTURBANCES, disturbed
from discofloc_ros.tools.evaluation.metrics import Errors, Share
from discofloc_ros.tools.evaluation.protocol import MEASURES
from discofloc_ros.tools.evaluation.trials import Subject


def errors_of(offsets, localized=True, metres_per_image=0.0):
    truth = {number: Pose(number * metres_per_image) for number in range(len(offsets))}
    trial = Subject(None, None, range(len(offsets)), truth).trial(range(len(offsets)))
    trial.numbers = list(truth)
    for true, offset in zip(truth.values(), offsets, strict=True):
        pose = UncertainPose(true @ Pose(*offset), np.diag([1, 0.01, 1]))
        trial.estimates.append(Estimate(pose, localized))
    return Errors.of(trial)


def test_wrong_metres_are_those_travelled_while_localized_and_off_in_place_or_heading():
    offsets = [(0, 0, 0)] * 5 + [(0, 1.1, 0)] * 3 + [(0, 0, 0.6)] * 2 + [(0.9, 0, 0.5)]
    assert errors_of(offsets, metres_per_image=0.1).wrong_m == pytest.approx(0.5)
    assert errors_of(offsets, False, metres_per_image=0.1).wrong_m == 0


def test_a_bent_map_carries_the_true_poses_with_its_walls():
    occupancy = np.zeros((200, 400), np.int8)
    occupancy[:2], occupancy[148:153, 298:303] = 100, 100
    plan, truth = map_faults.bent(FloorPlan(occupancy, 0.05), {0: Pose(15.025, 7.525)})
    pillar_m = np.add(np.argwhere(plan.walls[100:]).mean(axis=0)[::-1], (0.5, 100.5)) * 0.05
    assert truth[0][:2] == pytest.approx(pillar_m, abs=0.04)
    assert truth[0].distance_to(Pose(15.025, 7.525)) > 0.05


def test_recall_and_coverage_count_by_their_definitions():
    errors = errors_of([(0.05, 0, 0), (0, 0.3, 0), (0.9, 0, 0.6), (2.4, 0, 0), (2.5, 0, 0)])
    assert [share.hits for share in metrics.recall(errors).values()] == [1, 2, 3, 2]
    assert metrics.tracking(errors)["coverage"] == Share(3, 5)
    assert metrics.tracking(errors)["tracking_worst_m"] == 2.5


def test_a_window_succeeds_only_if_its_last_20_poses_are_all_near():
    near, far = (0, 0, 0), (3, 0, 0)
    windows = [
        errors_of([far] * 80 + [near] * 20),
        errors_of([near] * 80 + [far] + [near] * 119, False),
    ]
    found = metrics.success(windows, (100, 200))
    assert (found["success@100"], found["success@200"]) == (Share(1, 2), Share(1, 1))
    assert found["false_fixes"] == Share(80, 100)


def test_1315_images_hold_22_windows_of_200_and_10_far_carries():
    truth = {number: Pose(number / 50) for number in range(1315)}
    subject = Subject(None, None, range(1315), truth)
    windows = [trial.run.numbers for trial in MEASURES["success"].trials(subject)]
    assert [window[0] for window in windows if len(window) == 200] == list(range(50, 1101, 50))
    assert len(windows) == 24
    carries = MEASURES["carried"].trials(subject)
    assert len(carries) == 10
    gaps = [trial.run.fault.during for trial in carries]
    assert all(truth[gap.start - 1].distance_to(truth[gap.stop]) >= 5 for gap in gaps)


def test_each_disturbance_changes_what_it_names():
    frame = Frame(np.empty(0), Camera(64, 48, 100, 100, 32, 24), Mount(z=1), Pose(2, 0, 0))
    shots = [
        Shot(0, "", frame),
        Shot(1, "", replace(frame, base_in_odom=Pose(3, 0, 0.5), stamp_s=0.5)),
    ]
    got = {
        name: next(disturbed(shots, name, size)).frame for name, (size, _) in DISTURBANCES.items()
    }
    assert got["focal"].camera.fx == pytest.approx(103)
    assert got["pitch"].mount.pitch == got["yaw"].mount.yaw == math.radians(2)
    assert got["height"].mount.z == pytest.approx(1.1)
    assert got["scale"].base_in_odom == pytest.approx((2.1, 0, 0))
    assert got["delay"].base_in_odom == pytest.approx((2.1, 0, 0.05))


def test_eval_stages_every_fault_even_on_a_short_drive(discofloc):
    options = "--frames", "0:56", "--measures", "faults", "imperfect-maps", "--json"
    printed = discofloc("eval", DEMO / "plan.yaml", DEMO, "--no-network", *options)[1]
    blind = json.loads(printed)["blind"]
    assert blind["pushed 2 m: worst wrong_m"] > 1
    assert blind["first pose reversed: worst wrong_m"] > 0
    assert blind["bent: availability"]["of"] == 56
