import os
import signal
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from discofloc_ros.io.atomic import creating, replacing_together
from discofloc_ros.tools.cli import outputs
from discofloc_ros.tools.cli.demo import DEMO
from testbed import ROOT

PICTURE = np.full((48, 64, 3), (200, 100, 20), np.uint8)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    "command",
    [
        "localize plan.yaml . --out plan.yaml",
        "localize plan.yaml . --out map.yaml",
        "localize plan.yaml . --out poses.csv",
        "localize plan.yaml . --out link.csv",
        "localize plan.yaml . --out truth.tum",
        "localize plan.yaml . --out new.csv --plot plan.png",
        "localize plan.yaml . --out new.csv --plot map.png",
        "localize plan.yaml . --out new.csv --plot images/000003.jpg",
        "localize plan.yaml . --out new.csv --plot images/new.png",
        "localize plan.yaml . --out new.csv --video walk.avi",
        "localize plan.yaml . --out new.png --plot new.png",
        "demo --plot map.png",
        "demo --bag images",
        "plan plan.png --scale 1:100 --dpi 50 --force --out camera.yaml",
        "plan plan.png --scale 1:100 --dpi 50 --force --out map.yaml",
        "table plan.yaml",
        "bag . --out images",
        "bag . --out map.png",
        "export --out images",
        "adapt plan.yaml . --out images",
        "train --out images",
    ],
)
def test_no_command_overwrites_what_is_not_its_own(discofloc, recording_copy, monkeypatch, command):
    monkeypatch.chdir(recording_copy)
    Path("link.csv").symlink_to("odometry.csv")
    Path("truth.tum").write_text("1000.0 1.5 2.5 0 0 0 0 1\n")
    Path("plan.rays.safetensors").write_text("notes")
    video = cv2.VideoWriter("walk.avi", cv2.VideoWriter_fourcc(*"MJPG"), 6, (64, 48))
    video.write(PICTURE)
    video.release()
    before = contents(recording_copy)
    status, _, errors = discofloc(*command.split())
    assert (status, errors.count("\n")) == (1, 1)
    assert any(cause in errors for cause in ("exists", "this command reads"))
    assert contents(recording_copy) == before


@pytest.mark.parametrize("names", ["a.csv a.png a.mp4", "a.tum a.JPG a.avi"])
def test_a_rerun_replaces_its_own_results(discofloc, recording_copy, tmp_path, names):
    out, plot, video = files = [tmp_path / name for name in names.split()]
    words = "localize", recording_copy / "plan.yaml", recording_copy, "--single"
    words += "--out", out, "--plot", plot, "--video", video
    out.touch()
    assert discofloc(*words, "--frames", ":1")[0] == 0
    first = [file.read_bytes() for file in files]
    assert discofloc(*words, "--frames", "7:")[0] == 0
    assert all(file.read_bytes() != old for file, old in zip(files, first, strict=True))


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".webp", ".tif"])
def test_a_plot_keeps_its_colours_and_may_be_written_again(tmp_path, suffix):
    for _ in range(2):
        with outputs.plotting(path := tmp_path / f"plot{suffix}") as plot:
            plot(PICTURE)
    assert np.abs(cv2.imread(str(path))[..., ::-1].astype(int) - PICTURE).max() < 5


# The signal comes once three images have been written.
TERMINATED = """
import os, signal, sys
from discofloc_ros.io.recordings.folder import FolderRecording
from discofloc_ros.tools.cli.main import main
shots = FolderRecording.shots
def terminated(self, numbers):
    for shot in shots(self, numbers):
        if shot.number == 3:
            os.kill(os.getpid(), signal.SIGTERM)
        yield shot
FolderRecording.shots = terminated
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.parametrize(
    "words",
    [
        ["bag", DEMO, "--out", "bag"],
        ["localize", DEMO / "plan.yaml", DEMO, "--out", "old.csv", "--video", "new.avi"],
    ],
)
def test_sigterm_leaves_the_old_files_and_no_debris(tmp_path, words):
    (tmp_path / "old.csv").write_text("image,stamp,x,y,yaw,var_x,cov_xy,var_y,var_yaw,localized\n")
    before, environment = contents(tmp_path), os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run([sys.executable, "-c", TERMINATED, *words], cwd=tmp_path, env=environment)
    assert done.returncode == 128 + signal.SIGTERM
    assert contents(tmp_path) == before


def test_a_folder_appears_only_when_it_is_whole(tmp_path):
    with creating(tmp_path / "new") as partial:
        partial.mkdir()
        (partial / "file").write_text("whole")
        assert not (tmp_path / "new").exists()
    assert contents(tmp_path) == {tmp_path / "new": False, tmp_path / "new/file": b"whole"}


def test_a_signal_between_a_maps_two_files_does_not_part_them(tmp_path, monkeypatch):
    def replace_and_stop(partial, path):
        monkeypatch.undo()
        partial.replace(path)
        raise KeyboardInterrupt

    paths = tmp_path / "map.png", tmp_path / "map.yaml"
    monkeypatch.setattr(Path, "replace", replace_and_stop)
    with pytest.raises(KeyboardInterrupt), replacing_together(*paths) as partials:
        for partial in partials:
            partial.write_text("new")
    assert contents(tmp_path) == dict.fromkeys(paths, b"new")
