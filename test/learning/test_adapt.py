from types import SimpleNamespace

import numpy as np
import pytest
import torch

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.memory.memory import spacings
from discofloc_ros.core.odometry.corners import Corners
from discofloc_ros.core.odometry.parallax import Parallax
from discofloc_ros.core.settings import ModelSettings
from discofloc_ros.io.model_folder import read_model
from discofloc_ros.learning.adaptation import labelling, smoothing, tuning
from discofloc_ros.learning.adaptation.lesson import Marks
from discofloc_ros.learning.adaptation.survey import Keyframe, Picture
from discofloc_ros.learning.adaptation.trial import FilterScore
from discofloc_ros.learning.share import Share
from discofloc_ros.learning.training.scoring import Score
from discofloc_ros.learning.training.tokens import PackedTokens
from discofloc_ros.tools.cli.demo import DEMO
from testbed.ideal import MOUNT, IdealDrive


@pytest.fixture(scope="module")
def drive():
    return IdealDrive(2, images=420, kind="office")


@pytest.fixture
def short_drive(monkeypatch):
    """The demo is shorter than a drive that is worth adapting on."""
    monkeypatch.setattr(labelling, "FEWEST_VIEWS", 20)
    monkeypatch.setattr(tuning, "_RAY_EPOCHS", 4)


def keyframes_of(drive, frames, table=None):
    localizer, keyframes = drive.localizer(table), []
    for frame in frames:
        localizer.process(frame)
        if localizer.update:
            keyframes.append(Keyframe.of(frame.stamp_s, localizer.update))
    return keyframes


def errors_m(drive, keyframes, placed):
    truth = [drive.path[keyframe.number] @ MOUNT.camera_in_base for keyframe in keyframes]
    return np.array([place.camera_in_plan.distance_to(truth[i]) for i, place in placed.items()])


def test_smoothing_reaches_back_into_the_search_and_sharpens_the_poses(drive):
    keyframes = keyframes_of(drive, drive.frames[:200])
    placed = smoothing.smoothed(keyframes, drive.table)
    first_fix = next(index for index, keyframe in enumerate(keyframes) if keyframe.localized)
    assert min(placed) < 5 < first_fix
    assert len(placed) > 0.9 * len(keyframes)
    assert errors_m(drive, keyframes, placed).max() < 0.15


def test_no_pose_is_carried_across_a_place_where_the_robot_was_carried(drive):
    put = next(n for n in range(220, 300) if drive.path[n].distance_to(drive.path[189]) > 3)
    keyframes = keyframes_of(drive, drive.carried(190, put))
    placed = smoothing.smoothed(keyframes, drive.table)
    assert len(placed) > len(keyframes) / 3
    assert errors_m(drive, keyframes, placed).max() < 0.3


def test_nothing_is_trusted_on_another_buildings_map(drive):
    wrong = IdealDrive(3, images=2).table
    assert not smoothing.smoothed(keyframes_of(drive, drive.frames[:150], wrong), wrong)


def test_the_users_poses_are_taken_as_they_are_unless_they_do_not_fit_the_map(drive):
    keyframes, poses = keyframes_of(drive, drive.frames[:60]), dict(enumerate(drive.path))
    assert errors_m(drive, keyframes, smoothing.given(keyframes, poses, drive.table)).max() < 1e-9
    with pytest.raises(InputError, match="do not fit the map"):
        smoothing.given(
            keyframes, {n: pose @ Pose(yaw=1.5) for n, pose in poses.items()}, drive.table
        )


@pytest.mark.parametrize("count", [80, 81, 450, 1400])
def test_held_out_stretches_are_unbroken_and_apart_from_all_that_teaches(count):
    taught, stretches = labelling.split(count)
    taught, held_out = np.array(taught), np.concatenate(stretches)
    assert min(map(len, stretches)) >= 6
    assert np.abs(taught[:, None] - held_out).min() > 3
    assert 0.13 < len(held_out) / count < 0.17
    assert len(taught) > 0.68 * count


def test_adapt_learns_a_drive_without_its_true_poses_and_never_overwrites(
    discofloc, model, short_drive, tmp_path, monkeypatch
):
    folder, out = tmp_path / "drive", tmp_path / "model"
    folder.mkdir()
    for name in ("images", "camera.yaml", "mount.yaml", "odometry.csv"):
        (folder / name).symlink_to(DEMO / name)
    monkeypatch.setattr(
        "discofloc_ros.learning.adaptation.lesson.Marks.is_worse_than", lambda *_: False
    )
    remembered = DEMO / "plan.yaml", folder, "--memory", tmp_path / "memory"
    assert "remembers nothing" in discofloc("adapt", *remembered, "--out", out)[2]
    assert discofloc("localize", *remembered)[0] == 0
    stored = {file: file.read_bytes() for file in (tmp_path / "memory").iterdir()}
    status, printed, _ = discofloc("adapt", *remembered, "--out", out)

    assert status == 0
    before, after = (
        float(cell.strip(" %")) for cell in printed.split("error of a ray |")[1].split("|")[:2]
    )
    assert after < before
    assert "The filter's probability" in printed
    assert {file: file.read_bytes() for file in (tmp_path / "memory").iterdir()} == stored
    assert read_model(ModelSettings(model=str(out))).config == model.config
    assert "Sweet Home 3D" in (out / "README.md").read_text()
    assert "never overwritten" in discofloc("adapt", DEMO / "plan.yaml", folder, "--out", out)[2]


def test_a_model_that_came_out_worse_is_not_written(discofloc, short_drive, monkeypatch, tmp_path):
    monkeypatch.setattr(tuning, "_RAY_RATE", 0.3)
    options = "--use-poses", "--frames", "0:70", "--out", tmp_path / "model"
    status, printed, errors = discofloc("adapt", DEMO / "plan.yaml", DEMO, *options)
    assert (status, list(tmp_path.iterdir())) == (1, [])
    assert "Before" in printed
    assert "worse on the held-out stretches" in errors


def test_a_drive_that_was_not_localized_teaches_nothing(discofloc, recording_copy, tmp_path):
    status, _, errors = discofloc(
        "adapt", DEMO / "plan.yaml", recording_copy, "--out", tmp_path / "m"
    )
    assert status == 1
    assert "only 0 of" in errors
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize(
    "change", [{"true_place": 0.1}, {"tracking_m": 0.2}, {"wrong": 1}, {"lost": 1}]
)
def test_better_single_images_do_not_make_up_for_a_worse_filter(change):
    before = Marks(Score(Share(10, 50), 0.05, 0.1, 0.8), FilterScore(0.2, 0.1, 0, 0))
    better = before._replace(alone=Score(Share(30, 50), 0.2, 0.05, 0.8))
    assert not better.is_worse_than(before)
    assert better._replace(filtered=before.filtered._replace(**change)).is_worse_than(before)


def test_a_view_without_parallax_takes_its_depths_from_the_nearest_keyframe(drive):
    view = drive.predict(drive.frames[0]).view
    straight_ahead = Corners(np.array([[0.0, 0.01]]), np.array([4.0]), np.zeros((1, 128), np.uint8))
    known = SimpleNamespace(camera=Pose(5, 5, 0), height_m=view.height_m, corners=straight_ahead)
    memory = SimpleNamespace(
        spacings_from=lambda camera: spacings(np.array([known.camera]), camera),
        keyframe=lambda _: known,
    )
    picture = Picture(None, view, PackedTokens.of(torch.ones(1, 1, 1)), Parallax())
    placed = [(picture, smoothing.Placed(pose)) for pose in (Pose(5.2, 5, 0.1), Pose(7, 5, 0))]
    near, far = labelling.scene_of(placed, drive.plan, memory).labels.log_depth.exp().numpy()
    ((_, column),) = np.argwhere(np.isfinite(near))
    assert np.nanmax(near) == pytest.approx(3.8 * np.cos(0.1))
    assert column == 20 + int(20 * np.tan(0.1) / view.extent[0])
    assert np.isnan(far).all()
