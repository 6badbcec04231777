from types import SimpleNamespace

import pytest

from discofloc_ros.cli.demo import DEMO
from discofloc_ros.files.map_yaml import read_map
from discofloc_ros.recordings.folder import FolderRecording

pytest.importorskip("rclpy", reason="ROS 2 is not installed")


@pytest.fixture
def robot(tmp_path):
    from support.robot import Robot

    robot = Robot(tmp_path)
    yield robot
    robot.close()


@pytest.fixture(scope="session")
def demo():
    recording = FolderRecording(DEMO)
    numbers = range(len(recording))
    return SimpleNamespace(
        map_file=str(DEMO / "plan.yaml"),
        plan=read_map(DEMO / "plan.yaml"),
        frames=[shot.frame for shot in recording.shots(numbers)],
        truth=recording.true_poses(numbers),
    )
