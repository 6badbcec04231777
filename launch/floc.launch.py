"""Starts floc_node and ray_table_node, and RViz if asked."""

from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

CONFIG = Path(get_package_share_directory("discofloc_ros")) / "config"
# An empty default leaves the choice to the parameter file.
ARGUMENTS = {
    "map": ("", "A map YAML file; without one, the map comes from the map topic"),
    "image": ("camera/image_raw", "The camera's image topic, raw or compressed"),
    "camera_info": ("", "Its calibration topic, if not the image's sibling"),
    "params_file": (str(CONFIG / "floc.yaml"), "Parameters of both nodes"),
    "namespace": ("", "Of the nodes, their topics and their TF"),
    "amcl": ("false", "Name the node amcl and publish amcl_pose, as Nav2's tools expect"),
    "rviz": ("false", "Also start RViz"),
    "autostart": ("", "false under a lifecycle manager"),
    "use_sim_time": ("", "Follow /clock"),
    "base_frame_id": ("", "The robot's base frame"),
    "model": ("", "A model folder, in place of the shipped model"),
    "device": ("", "auto, cpu, cuda or cuda:N"),
}
OUTPUTS = "pose", "localized", "dafpm", "belief", "grid_map", "candidates", "scan", "debug_image"


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=nodes)])


def nodes(context: LaunchContext) -> list[Node]:
    given = {name: context.launch_configurations[name] for name in ARGUMENTS}
    if not Path(given["params_file"]).expanduser().is_file():
        raise FileNotFoundError(f"params_file: {given['params_file']} does not exist")
    params_file = str(Path(given["params_file"]).expanduser())

    def flags(*names: str) -> dict[str, Any]:
        return {name: is_true(name, given[name]) for name in names if given[name]}

    def texts(*names: str) -> dict[str, Any]:
        # The shell does not expand the ~ in map:=~/plan.yaml.
        values = {name: str(Path(given[name]).expanduser()) for name in names if given[name]}
        return {name: ParameterValue(value, value_type=str) for name, value in values.items()}

    namespace, shared = f"/{given['namespace'].strip('/')}", flags("autostart", "use_sim_time")
    own_tf = [("/tf", "tf"), ("/tf_static", "tf_static")]
    inputs = [(name, given[name]) for name in ("image", "camera_info") if given[name]]
    as_amcl = is_true("amcl", given["amcl"])
    started = [
        Node(
            package="discofloc_ros",
            executable="floc_node",
            name="amcl" if as_amcl else "floc",
            namespace=namespace,
            parameters=[params_file, shared | texts("base_frame_id", "model", "device")],
            remappings=own_tf + inputs + [(f"~/{name}", f"floc/{name}") for name in OUTPUTS],
            output="screen",
        ),
        Node(
            package="discofloc_ros",
            executable="ray_table_node",
            name="ray_table",
            namespace=namespace,
            parameters=[params_file, shared | texts("map")],
            output="screen",
        ),
    ]
    if is_true("rviz", given["rviz"]):
        started.append(
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=namespace,
                arguments=["-d", str(CONFIG / "floc.rviz")],
                parameters=[flags("use_sim_time")],
                remappings=own_tf,
            )
        )
    return started


def is_true(name: str, text: str) -> bool:
    if text.lower() not in ("true", "false", "1", "0"):
        raise ValueError(f"{name} must be true or false, not {text!r}")
    return text.lower() in ("true", "1")
