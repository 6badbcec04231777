import pytest
import yaml

from discofloc_ros.core.errors import InputError
from discofloc_ros.ros.launching.parameter_file import ParameterFile
from discofloc_ros.ros.launching.values import declared_in, typed
from discofloc_ros.ros.node_settings import FlocSettings
from testbed import ROOT

DECLARED = declared_in(ROOT / "config/floc.yaml")
NAV2 = """
amcl:
  ros__parameters:
    use_sim_time: True
    alpha1: 1
    global_frame_id: world
    max_particles: 2000
    scan_topic: scan
    initial_pose: {x: 2e0, z: 0.0}
map_server:
  ros__parameters:
    yaml_filename: map.yaml
local_costmap:
  local_costmap:
    ros__parameters:
      transform_tolerance: 0.3
"""


@pytest.fixture
def read(tmp_path):
    def read(text, namespace="", encoding="utf-8"):
        (tmp_path / "p.yaml").write_text(text, encoding)
        file = ParameterFile(tmp_path / "p.yaml", DECLARED, namespace)
        return file.of_localizer(), file.of_ray_table(), "\n".join(file.warnings)

    return read


def section(key, **values):
    return yaml.safe_dump({key: {"ros__parameters": values}})


@pytest.mark.parametrize("namespace", ["/", "/robot1", "/site/robot1"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_nav2s_file_reaches_both_nodes_under_any_namespace(read, namespace, encoding):
    agreed = {"use_sim_time": True, "global_frame_id": "world"}
    own = {"alpha1": 1.0, "initial_pose.x": 2.0}
    assert read(NAV2, namespace, encoding) == (agreed | own, agreed, "")


def test_the_more_exact_section_wins_and_another_robots_is_left_alone(read):
    keys = ["/**", "/**/amcl", "amcl", "/robot1/amcl", "/*/floc", "floc", "robot1/floc"]
    other = section("/robot2/floc", candidates=99)
    for count in range(1, len(keys) + 1):
        sections = [section(key, candidates=n) for n, key in enumerate(keys[:count], 1)]
        assert read("".join(sections[::-1]) + other, "/robot1")[0] == {"candidates": count}
    nested = "robot1:\n  floc:\n    ros__parameters: {candidates: 5}"
    assert read(nested, "/robot1")[0] == {"candidates": 5}
    assert "is not used: it has no section" in read(nested, "/robot2")[2]


def test_the_ray_tables_node_follows_amcl_unless_it_has_a_section_of_its_own(read):
    text = section("/**", map_topic="a", threads=2) + section("amcl", map_topic="b", threads=3)
    assert read(text)[1] == {"map_topic": "b", "threads": 2}
    assert read(text + section("ray_table", map_topic="c"))[1]["map_topic"] == "c"


def test_a_slip_in_a_name_and_a_line_given_twice_are_pointed_out(read):
    text = section("/**", base_hieght=0.1, threads=2) + "    threads: 4\n"
    values, _, warnings = read(text)
    assert values == {"threads": 4}
    assert "line 3: base_hieght is ignored: did you mean base_height?" in warnings
    assert "line 5: threads overrides an earlier line" in warnings


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "has no parameters"),
        ("alpha1: 0.3", "line 1: alpha1 must be indented under `ros__parameters:`"),
        ("amcl:\n  ros_parameters:\n    alpha1: 1", "line 3: alpha1 must be indented under"),
        (section("amcl", alpha1="0,3"), "line 3: alpha1 must be a number"),
        (section("amcl", threads=1.5), "threads must be a whole number"),
        (section("amcl", autostart="maybe"), "autostart must be true or false"),
        ("amcl:\n\tros__parameters:", "not valid YAML"),
        ("amcl:\n  a: 1\n  b:\xa02\n  c: 3", "no-break spaces"),
        ("a: &a {b: *a}", "not valid YAML"),
        ("#" * 1_000_001, "larger than"),
    ],
    ids=lambda text: text[:20],
)
def test_a_fault_is_named_with_its_line(read, text, cause):
    with pytest.raises(InputError, match=f"p.yaml.*{cause}"):
        read(text)


def test_a_value_takes_its_parameters_type_whatever_it_looks_like(read, monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")
    mount = [0.1, 0.0, 0.5, 0.0, 0.0, 0.0]
    text = section("floc", camera_mount=[0.1, 0, 0.5, 0, 0, 0], base_frame_id=1, model="~/m")
    assert read(text)[0] == {"camera_mount": mount, "base_frame_id": "1", "model": "/home/me/m"}
    for given in ("[0.1, 0, 0.5, 0, 0, 0]", "0.1,0,.5,0,0,0"):
        assert typed("camera_mount", given, DECLARED["camera_mount"].kind) == mount


def test_letter_case_does_not_matter_in_a_name_or_a_keyword(read):
    values = read(section("/**", Image_Geometry="Rectified", USE_PARALLAX="FALSE"))[0]
    assert FlocSettings(**values) == FlocSettings(image_geometry="rectified", use_parallax=False)
