import os
import re
import subprocess
import sys
from importlib import metadata

import pytest
import yaml
from packaging.requirements import Requirement

from discofloc_ros.io.model_folder import SHIPPED_MODEL
from discofloc_ros.ros.node_settings import FlocSettings, RayTableSettings
from testbed import ROOT


def test_the_parameter_file_holds_every_parameter_with_its_default_and_description():
    text = (ROOT / "config/floc.yaml").read_text()
    fields = {
        f.alias or name: f
        for s in (FlocSettings, RayTableSettings)
        for name, f in s.model_fields.items()
    }
    defaults = {name: field.default for name, field in fields.items() if field.default is not None}
    assert yaml.safe_load(text)["/**"]["ros__parameters"] == defaults
    assert all(f"# {field.description}\n" in text for field in fields.values())


def test_no_requirement_would_replace_a_robots_numpy_scipy_torch_or_opencv():
    pending = re.findall(r"^\w.*", (ROOT / "requirements.txt").read_text(), re.MULTILINE)
    seen = set()
    while pending:
        needed = Requirement(pending.pop())
        if needed.marker and not needed.marker.evaluate({"extra": ""}):
            continue
        assert not re.match("torch|opencv|scipy", needed.name)
        if needed.name == "numpy":
            assert needed.specifier.contains("1.21.5")
        elif needed.name not in seen:
            seen.add(needed.name)
            pending += metadata.requires(needed.name) or []
    assert "transformers" in seen


def test_the_shipped_model_is_small():
    assert sum(file.stat().st_size for file in SHIPPED_MODEL.iterdir()) < 15e6


def test_colcon_installs_the_nodes_the_launch_file_and_the_model(tmp_path):
    pytest.importorskip("colcon_ros", reason="colcon is not installed")
    command = [sys.executable, "-m", "colcon", "build", "--paths", ROOT]
    subprocess.run(
        command, cwd=tmp_path, check=True, env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    )
    installed = {path.name for path in (tmp_path / "install/discofloc_ros").rglob("*")}
    assert {
        "floc.launch.py",
        "floc.yaml",
        "floc.rviz",
        "heads.safetensors",
        "000000.jpg",
    } <= installed
    assert all(
        (tmp_path / "install/discofloc_ros/lib/discofloc_ros" / n).exists()
        for n in ("floc_node", "ray_table_node")
    )
