from types import SimpleNamespace

import pytest

from discofloc_ros.io.map_yaml import read_map
from discofloc_ros.io.recordings.folder import FolderRecording
from discofloc_ros.tools.cli.demo import DEMO

pytest.importorskip("rclpy", reason="ROS 2 is not installed")


@pytest.fixture
def robot(tmp_path):
    from testbed.robot import Robot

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
