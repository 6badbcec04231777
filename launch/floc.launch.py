"""Starts floc_node and ray_table_node, and RViz if asked."""

import tempfile
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction, RegisterEventHandler
from launch.event_handlers import OnShutdown
from launch.frontend.parse_substitution import parse_substitution
from launch.logging import get_logger
from launch.utilities import perform_substitutions
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from discofloc_ros.ros.launching import NOTES_FOLDER
from discofloc_ros.ros.launching.parameter_file import ParameterFile
from discofloc_ros.ros.launching.scope import Scope
from discofloc_ros.ros.launching.values import Declared, declared_in, misspelling, typed

CONFIG = Path(get_package_share_directory("discofloc_ros")) / "config"
PARAMETERS = declared_in(CONFIG / "floc.yaml")
OPTIONS: dict[str, tuple[Any, str]] = {
    "image": ("camera/image_raw", "The camera's image topic, raw or compressed"),
    "camera_info": ("", "Its calibration topic, if not the image's sibling"),
    "params_file": (str(CONFIG / "floc.yaml"), "Parameters of both nodes: our file, or Nav2's"),
    "namespace": ("", "Of the nodes, their topics and their TF"),
    "amcl": (False, "Name the node amcl and publish amcl_pose, as Nav2's tools expect"),
    "rviz": (False, "Also start RViz"),
    "use_respawn": (False, "Start a node again if it dies"),
    "log_level": ("info", "debug, info, warn, error or fatal"),
}
DEFAULTS = {name: default for name, (default, _) in OPTIONS.items()}
ARGUMENTS = {name: Declared(type(d), said) for name, (d, said) in OPTIONS.items()} | PARAMETERS
DISPLAYS = "dafpm", "belief", "grid_map", "candidates", "memory", "scan", "debug_image"
OUTPUTS = "pose", "localized", *DISPLAYS
OWN_TF = [("/tf", "tf"), ("/tf_static", "tf_static")]


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value=str(DEFAULTS.get(name, "")), description=said)
        for name, (_, said) in ARGUMENTS.items()
    ]
    # They are declared for --show-args. The group keeps their defaults from other launch files.
    return LaunchDescription([GroupAction(declared), OpaqueFunction(function=start)])


def start(context: LaunchContext) -> list[Action]:
    given = arguments(context)
    namespace = given["namespace"] or context.launch_configurations.get("ros_namespace", "")
    namespace = f"/{namespace.strip('/')}"
    of_localizer, of_ray_table = parameters(context, given, namespace)
    notes = tempfile.TemporaryDirectory(prefix="floc_")
    shared = {
        "package": "discofloc_ros",
        "namespace": namespace,
        "output": "screen",
        "arguments": ["--ros-args", "--log-level", given["log_level"]],
        "respawn": given["use_respawn"],
        "respawn_delay": 2.0,
        "additional_env": {NOTES_FOLDER: notes.name},
    }
    inputs = [(name, given[name]) for name in ("image", "camera_info") if given[name]]
    actions = [
        RegisterEventHandler(OnShutdown(on_shutdown=lambda *_: notes.cleanup())),
        Node(
            executable="floc_node",
            name="amcl" if given["amcl"] else "floc",
            parameters=[of_localizer],
            remappings=OWN_TF + inputs + [(f"~/{name}", f"floc/{name}") for name in OUTPUTS],
            **shared,
        ),
        Node(executable="ray_table_node", name="ray_table", parameters=[of_ray_table], **shared),
    ]
    if given["rviz"]:
        actions.append(
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=namespace,
                arguments=["-d", str(CONFIG / "floc.rviz")],
                parameters=[{k: v for k, v in of_localizer.items() if k == "use_sim_time"}],
                remappings=OWN_TF,
            )
        )
    return actions


def arguments(context: LaunchContext) -> dict[str, Any]:
    """All options, and the parameters that were given. An empty argument counts as not given."""
    scope, log = Scope(context), get_logger("floc.launch")
    texts = scope.take(ARGUMENTS)
    for name in scope.passed_directly.keys() - ARGUMENTS.keys():
        if warning := misspelling(name, ARGUMENTS):
            log.warning(warning)
    if others := [n for n in ARGUMENTS if n not in texts and context.launch_configurations.get(n)]:
        log.info(f"left to other launch files: {', '.join(others)}. Pass them to use them here")
    return DEFAULTS | {n: typed(n, text, ARGUMENTS[n].kind) for n, text in texts.items() if text}


def parameters(context: LaunchContext, given: dict[str, Any], namespace: str) -> list[dict]:
    """Of the localizer and of the ray table's node. An argument wins over the file."""

    def substitute(text: str) -> str:
        return perform_substitutions(context, parse_substitution(text)) if "$(" in text else text

    file = ParameterFile(Path(given["params_file"]), PARAMETERS, namespace, substitute)
    overrides = {name: value for name, value in given.items() if name in PARAMETERS}
    both = [file.of_localizer() | overrides, file.of_ray_table() | overrides]
    for warning in sorted(file.warnings):
        get_logger("floc.launch").warning(warning)
    # launch would read a text as YAML once more.
    return [
        {n: ParameterValue(v, value_type=str) if isinstance(v, str) else v for n, v in own.items()}
        for own in both
    ]
