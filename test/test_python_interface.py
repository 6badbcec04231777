import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import discofloc_ros
from discofloc_ros import InputError, Localizer, Pose, open_map
from discofloc_ros.io.recordings.folder import FolderRecording
from discofloc_ros.tools.cli.demo import DEMO
from testbed import ROOT

PAGE = (ROOT / "docs/python.md").read_text()


def test_the_manuals_example_localizes_the_demo(monkeypatch):
    monkeypatch.chdir(DEMO)
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], names := {})
    true_pose = FolderRecording(DEMO).true_poses(range(149, 150))[149]
    assert names["estimate"].localized
    assert names["estimate"].base_in_map.pose.distance_to(true_pose) < 0.3


def test_every_public_name_exists_and_is_in_the_manual():
    for name in discofloc_ros.__all__:
        assert getattr(discofloc_ros, name).__name__ == name
        assert f"`{name}" in PAGE


def test_importing_the_package_needs_no_torch():
    program = "import sys; sys.modules['torch'] = None; import discofloc_ros"
    subprocess.run([sys.executable, "-c", program], check=True, cwd=ROOT)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"image": np.zeros((240, 320), np.uint8)}, "not RGB bytes"),
        ({"image": np.zeros((240, 320, 3))}, "not RGB bytes"),
        ({"image": np.zeros((24, 32, 3), np.uint8)}, "the calibration is for"),
        ({"base_in_odom": Pose(np.nan)}, "odometry is not finite"),
        ({"stamp_s": np.inf}, "stamp is not finite"),
    ],
)
def test_a_bad_frame_is_refused_with_its_cause_and_the_fix_is_kept(model, change, cause):
    recording = FolderRecording(DEMO)
    first, second = (shot.frame for shot in recording.shots(range(2)))
    localizer = Localizer(open_map(DEMO / "plan.yaml"), model)
    localizer.reset(recording.true_poses(range(1))[0])
    localizer.process(first)
    with pytest.raises(InputError, match=cause):
        localizer.process(replace(second, **change))
    assert localizer.process(second).localized
