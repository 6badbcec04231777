"""`eval`, the suite's cache and `localize` are three ways through the same loop."""

import csv
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from discofloc_ros import Settings, open_map
from discofloc_ros.io.recordings.folder import FolderRecording
from discofloc_ros.tools.cli.demo import DEMO
from discofloc_ros.tools.evaluation.cache import CachedPredictor, CachedSource, digest_of_code
from discofloc_ros.tools.evaluation.metrics import Errors
from discofloc_ros.tools.evaluation.protocol import MEASURES
from discofloc_ros.tools.evaluation.runs import measure
from discofloc_ros.tools.evaluation.trials import Subject, play

RECORDING = FolderRecording(DEMO)


@pytest.fixture
def subject():
    """Only every third image has a true pose, as in a bag with AMCL's."""
    numbers = range(len(RECORDING))
    truth = {n: pose for n, pose in RECORDING.true_poses(numbers).items() if n % 3 == 2}
    return Subject(open_map(DEMO / "plan.yaml"), Settings(), numbers, truth)


def numbers_in(trial):
    return np.array([(*e.base_in_map.pose, e.localized) for e in trial.estimates])


def test_eval_and_localize_give_the_same_poses_on_the_same_window(
    discofloc, model, subject, tmp_path
):
    (window,) = MEASURES["success"].trials(subject)
    beside = subject.trial(range(44, 60))
    play([beside, window], partial(measure, RECORDING.shots(range(150)), model, Settings()), model)
    out = tmp_path / "poses.csv"
    assert discofloc("localize", DEMO / "plan.yaml", DEMO, "--frames", "50:", "--out", out)[0] == 0

    with out.open() as file:
        rows = [[float(r[k]) for k in ("x", "y", "yaw", "localized")] for r in csv.DictReader(file)]
    assert numbers_in(window) == pytest.approx(np.array(rows), abs=1e-4)
    assert len(Errors.of(window).metres) == 34


def test_stored_measurements_replay_exactly_and_need_no_image(model, subject, tmp_path):
    live, cold, warm = (subject.trial(range(12)) for _ in range(3))
    network = CachedPredictor(model, tmp_path)
    play([live], partial(measure, RECORDING.shots(range(12)), model, Settings()), model)
    for trial, shots in ((cold, RECORDING.shots(range(12))), (warm, [])):
        source = CachedSource(partial(measure, shots, network, Settings()), tmp_path / "drive")
        play([trial], source, model)
        assert np.array_equal(numbers_in(trial), numbers_in(live))


def test_a_prediction_is_not_served_for_another_mount_or_other_weights(model, tmp_path):
    frame, network = next(RECORDING.shots(range(1))).frame, CachedPredictor(model, tmp_path)
    lower = replace(frame, mount=replace(frame.mount, z=0.2))
    network.predict(frame)
    assert np.array_equal(network.predict(lower).log_depth, model.predict(lower).log_depth)

    class Retrained:
        config, device, runs_on = model.config, model.device, ""

        def predict(self, frame):
            return replace(model.predict(frame), scale_sigma=0.5)

    assert CachedPredictor(Retrained(), tmp_path).predict(frame).scale_sigma == 0.5


def test_the_codes_digest_follows_imports_and_ignores_comments(tmp_path, monkeypatch):
    (package := tmp_path / "discofloc_ros_probe").mkdir()
    (package / "front.py").write_text("from discofloc_ros_probe.tracks import COUNT\n")
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    digests = []
    for text in ("COUNT = 1", "COUNT = 1  # Few.", "COUNT = 2"):
        (package / "tracks.py").write_text(text)
        digests.append(digest_of_code("discofloc_ros_probe.front"))
    assert digests[0] == digests[1] != digests[2]
