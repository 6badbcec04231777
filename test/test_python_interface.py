import re
import subprocess
import sys

import discofloc_ros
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
