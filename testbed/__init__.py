"""What the tests and the benchmarks share."""

import importlib.util
import os
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def prepare_ros():
    """Keeps ROS traffic on this machine, and supplies tf2_ros where it is missing."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
    # Shared memory only: the default transport loses half of the best-effort images.
    for name in ("FASTDDS", "FASTRTPS"):  # Before Kilted, the second.
        os.environ[f"{name}_DEFAULT_PROFILES_FILE"] = str(ROOT / "testbed/ros_env/fastdds.xml")
    if importlib.util.find_spec("tf2_ros") is None:
        sys.path.append(str(ROOT / "testbed/stand_ins"))
