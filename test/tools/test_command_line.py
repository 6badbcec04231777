import csv
import json
import os
import re
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest

from discofloc_ros.io.model_folder import SHIPPED_MODEL
from discofloc_ros.io.recordings.folder import FolderRecording
from testbed import ROOT

NO_NETWORK = """
import socket, sys
def refuse(*_, **__):
    raise SystemExit("the network was used")
socket.socket.connect = socket.getaddrinfo = refuse
for name in ("rclpy", "cv_bridge", "moderngl", "trimesh"):
    sys.modules[name] = None
from discofloc_ros.tools.cli.main import main
sys.exit(main(["demo"]))
"""


@pytest.fixture
def localize(discofloc, recording_copy, tmp_path):
    def run(*options, out=tmp_path / "out.csv"):
        return discofloc(
            "localize", recording_copy / "plan.yaml", recording_copy, "--out", out, *options
        )

    return run


def rows_of(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def test_the_demo_localizes_without_ros_or_a_network(tmp_path, model):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        [sys.executable, "-c", NO_NETWORK],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert float(re.search(r"([\d.]+) m at worst", done.stdout)[1]) < 0.5
    assert cv2.imread(str(tmp_path / "discofloc_demo.png")).std() > 10


def test_localize_writes_a_pose_per_image_and_never_reads_the_truth(
    localize, recording_copy, tmp_path
):
    truth = FolderRecording(recording_copy).true_poses(range(8))
    (recording_copy / "poses.csv").write_text("garbage")
    start = ",".join(map(str, truth[2]))
    assert localize("--frames", "2:7", "--start", start, "--plot", tmp_path / "plot.png")[0] == 0
    rows = rows_of(tmp_path / "out.csv")
    assert ",".join(rows[0]) == "image,stamp,x,y,yaw,var_x,cov_xy,var_y,var_yaw,localized"
    assert [row["image"] for row in rows] == [f"{number:06}.jpg" for number in range(2, 7)]
    assert {row["localized"] for row in rows} == {"1"}
    assert [float(rows[-1][key]) for key in ("x", "y", "yaw")] == pytest.approx(truth[6], abs=0.25)
    assert cv2.imread(str(tmp_path / "plot.png")) is not None

    assert localize("--frames", "2:7", "--start", start, out=tmp_path / "out.tum")[0] == 0
    stamp, x, y, z, qx, qy, qz, qw = np.loadtxt(tmp_path / "out.tum")[-1]
    expected = [float(rows[-1][key]) for key in ("stamp", "x", "y", "yaw")]
    assert [stamp, x, y, 2 * np.arctan2(qz, qw), z, qx, qy] == pytest.approx(
        [*expected, 0, 0, 0], abs=1e-4
    )


@pytest.mark.parametrize("name", ["replay.mp4", "replay.AVI"])
def test_the_video_shows_each_update_beside_the_plan(localize, tmp_path, name):
    assert localize("--single", "--frames", ":3", "--video", tmp_path / name)[0] == 0
    video = cv2.VideoCapture(str(tmp_path / name))
    assert video.get(cv2.CAP_PROP_FRAME_COUNT) == 3
    image, plan = np.split(video.read()[1].astype(int), [560], axis=1)
    assert (image[:420, :, 2] - image[:420, :, 0] > 120).sum() > 100  # The walls' line is red.
    assert (plan[:420, :, 0] - plan[:420, :, 2] > 60).sum() > 100  # The belief is blue.
    assert "must end in .mp4" in localize("--video", tmp_path / "replay.gif")[2]


def test_single_images_stand_alone_and_their_names_stay_text(localize, recording_copy, tmp_path):
    localize("--single", "--frames", "3:5")
    expected = rows_of(tmp_path / "out.csv")[-1]
    (recording_copy / "odometry.csv").unlink()
    (recording_copy / "images/000004.jpg").rename(recording_copy / "images/=1+1.jpg")
    assert localize("--frames", "7:")[0] == 0
    (row,) = rows_of(tmp_path / "out.csv")
    assert (row["image"], row["x"], row["localized"]) == ("'=1+1.jpg", expected["x"], "0")


def test_eval_prints_counts_and_the_blind_figures(discofloc, recording_copy):
    words = "eval", recording_copy / "map.yaml", recording_copy, "--frames", ":4"
    figures = json.loads(discofloc(*words, "--json")[1])
    assert figures["camera"]["recall_1m"]["of"] == 4
    assert figures["blind"]["success@200"] == {"share": None, "count": 0, "of": 0}
    assert figures["camera"]["tracking_rmse_m"] < 0.3
    table = discofloc(*words, "--measures", "tracking", "--disturb", "height=-0.1")[1]
    assert re.search(r"camera +blind\n.*coverage +[\d.]+% \(\d/4\)", table, re.DOTALL)


def test_a_precomputed_table_gives_the_same_poses_and_a_damaged_one_is_recast(
    discofloc, localize, recording_copy, tmp_path, caplog
):
    localize("--frames", ":1")
    expected = rows_of(tmp_path / "out.csv")
    assert discofloc("table", recording_copy / "plan.yaml")[0] == 0
    localize("--frames", ":1")
    assert (rows_of(tmp_path / "out.csv"), caplog.text) == (expected, "")
    (recording_copy / "plan.rays.safetensors").write_bytes(b"cut")
    localize("--frames", ":1")
    assert rows_of(tmp_path / "out.csv") == expected
    assert "plan.rays.safetensors" in caplog.text


EARLIER = "image,stamp,x,y,yaw,var_x,cov_xy,var_y,var_yaw,localized\na,0,0,0,0,0,0,0,0,1\n"
FILES = ["plan.yaml", "plan.png", "camera.yaml", "mount.yaml", "odometry.csv"]
FILES += ["model/config.yaml", "model/heads.safetensors"]


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("damage", ["missing", "empty", "binary", "cut", "a folder"])
def test_a_bad_file_gives_one_message_that_names_it_and_loses_nothing(
    localize, recording_copy, tmp_path, name, damage
):
    if damage == "missing" and name == "odometry.csv":
        name = "images"
        shutil.rmtree(recording_copy / name)
    shutil.copytree(SHIPPED_MODEL, recording_copy / "model")
    file = recording_copy / name
    if file.exists():
        contents = {"empty": b"", "binary": bytes(range(255, 0, -1)), "cut": file.read_bytes()[:30]}
        file.unlink()
        if damage in contents:
            file.write_bytes(contents[damage])
        elif damage == "a folder":
            file.mkdir()
    (tmp_path / "out.csv").write_text(EARLIER)

    status, _, errors = localize("--model", recording_copy / "model")

    assert status == 1
    assert errors.count("\n") == 1, errors
    assert name in errors
    assert (tmp_path / "out.csv").read_text() == EARLIER
    assert sorted(path.name for path in tmp_path.iterdir()) == ["drive", "out.csv"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--frames", "50:60"], "none of its 8 images"),
        (["--start", "-40,0,0"], "not on the map's floor"),
        (["--start", "0,0,90"], "radians: 90° is 1.5708"),
        (["--device", "cuda:7"], "no device cuda:7"),
        (["--alpha1", "-1"], "alpha1"),
        (["--plot", "plot.xyz"], "plot.xyz"),
        (["--plot", "no/such/folder/plot.png"], "No such file"),
        (["--backbone", "/no/such/backbone"], "/no/such/backbone"),
    ],
)
def test_a_bad_option_gives_one_message(localize, options, cause):
    status, _, errors = localize(*options)
    assert (status, errors.count("\n")) == (1, 1)
    assert cause in errors


def test_a_terminal_that_knows_only_ascii_is_no_fault():
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONIOENCODING": "ascii"}
    command = [sys.executable, "-m", "discofloc_ros", "eval", "--help"]
    assert b"pitch=2?" in subprocess.check_output(command, env=environment)
