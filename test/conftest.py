import os
import shutil
from pathlib import Path

import pytest

from discofloc_ros.core.settings import ModelSettings
from discofloc_ros.io.model_folder import read_model
from discofloc_ros.io.recordings.folder import FolderRecording
from discofloc_ros.tools.cli.demo import DEMO
from discofloc_ros.tools.cli.main import main
from testbed import ROOT, prepare_ros

prepare_ros()


@pytest.fixture(autouse=True)
def ros_home(tmp_path_factory, monkeypatch):
    """No test finds another's ray tables, or leaves any in the user's cache."""
    monkeypatch.setenv("ROS_HOME", str(folder := tmp_path_factory.mktemp("ros_home")))
    return folder


@pytest.fixture(scope="session")
def model():
    return read_model(ModelSettings())


@pytest.fixture(scope="session")
def model_in_floats():
    """As a GPU or ONNX Runtime runs it."""
    return read_model(ModelSettings(device="cpu"), in_floats=True)


@pytest.fixture(scope="session")
def freiburg():
    folder = Path(os.environ.get("DISCOFLOC_DATA", ROOT.parent / "shared/data")) / "freiburg079"
    if not folder.is_dir():
        pytest.skip(f"the real recording {folder} is absent")
    return FolderRecording(folder)


@pytest.fixture
def recording_copy(tmp_path):
    """The demo's first images and its maps, to be damaged."""
    folder = shutil.copytree(DEMO, tmp_path / "drive")
    for image in sorted((folder / "images").iterdir())[8:]:
        image.unlink()
    return folder


@pytest.fixture
def discofloc(capfd):
    """Runs the command line; gives its exit status, output and errors."""

    def run(*words):
        status = main([str(word) for word in words])
        return status, *capfd.readouterr()

    return run
