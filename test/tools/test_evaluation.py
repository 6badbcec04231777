import math
from dataclasses import replace

import numpy as np
import pytest

from discofloc_ros.core.estimator import Estimate
from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.camera import Camera, Mount
from discofloc_ros.core.geometry.pose import Pose, UncertainPose
from discofloc_ros.io.recordings.recording import Shot
from discofloc_ros.tools.evaluation import metrics
from discofloc_ros.tools.evaluation.disturbances import DISTURBANCES, disturbed
from discofloc_ros.tools.evaluation.metrics import Errors, Share
from discofloc_ros.tools.evaluation.protocol import MEASURES, Subject
from discofloc_ros.tools.evaluation.runs import Run
from discofloc_ros.tools.evaluation.trials import Trial


def errors_of(offsets, localized=True):
    estimates = [
        Estimate(UncertainPose(Pose(*o), np.diag([1, 0.01, 1])), localized) for o in offsets
    ]
    numbers = range(len(offsets))
    return Errors.of(
        Trial(Run(numbers), None, None, None, list(numbers), estimates),
        dict.fromkeys(numbers, Pose()),
    )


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
