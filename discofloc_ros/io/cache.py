"""Our folders under ROS's home."""

from __future__ import annotations

import os
from pathlib import Path


def cache_folder() -> Path:
    """For what can be made again, so that users may delete it."""
    return Path(os.environ.get("ROS_HOME") or "~/.ros").expanduser() / "discofloc_ros"


def memory_folder() -> Path:
    return cache_folder().with_name("discofloc_memory")
