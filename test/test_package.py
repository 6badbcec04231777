import os
import re
import subprocess
import sys
from importlib import metadata

import pytest
import yaml
from packaging.requirements import Requirement

from discofloc_ros.io.model_folder import SHIPPED_MODEL
from discofloc_ros.ros.launching.values import declared_in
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
    described = {name: field.description for name, field in fields.items()}
    declared = declared_in(ROOT / "config/floc.yaml")
    assert {n: d.description for n, d in declared.items() if n != "use_sim_time"} == described
    assert all(declared[name].kind is type(default) for name, default in defaults.items())
    assert all(text.count(f" {name}: ") == 1 for name in fields)


def test_the_launch_files_parts_need_nothing_from_the_venv():
    absent = "import sys; sys.modules.update(torch=None, pydantic=None, safetensors=None)"
    code = f"{absent}; import discofloc_ros.ros.launching.parameter_file"
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


def test_rosdep_installs_every_ros_package_that_is_imported_or_launched():
    sources = [*ROOT.glob("discofloc_ros/ros/**/*.py"), *ROOT.glob("launch/*.py")]
    pattern = r'^ *(?:from|import) (\w+)|package="(\w+)"|optional_type\("(\w+)'
    found = (re.findall(pattern, path.read_text(), re.MULTILINE) for path in sources)
    used = {"".join(groups) for matches in found for groups in matches}
    listed = re.findall(
        r"<exec_depend>(?:python3-)?(\w+?)(?:_py)?<", (ROOT / "package.xml").read_text()
    )
    from_elsewhere = {"discofloc_ros", "torch", "pydantic", "grid_map_msgs", "cv2"}
    assert "rviz2" in used
    assert used - set(listed) - from_elsewhere - sys.stdlib_module_names == set()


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
    assert "huggingface_hub" in seen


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
