"""Localize a robot from one camera and a floor plan. docs/python.md describes the names here."""

import importlib
import os
from typing import Any

# OpenCV would print its own lines beside our one message about a damaged picture.
os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
# NumPy's matrices here are small, and its idle threads would spin against torch's.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Idle torch threads would otherwise spin on cores that the rest of the robot needs.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

_HOMES = {
    "Camera": "core.geometry.camera",
    "Estimate": "core.estimate",
    "Frame": "core.frame",
    "InputError": "core.errors",
    "Localizer": "core.localizer",
    "ModelSettings": "core.settings",
    "Mount": "core.geometry.camera",
    "Pose": "core.geometry.pose",
    "Settings": "core.settings",
    "UncertainPose": "core.geometry.pose",
    "open_map": "io.opening",
    "open_memory": "io.opening",
    "open_model": "io.opening",
    "read_camera": "io.calibration",
    "read_mount": "io.calibration",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Imports late: `ros2 launch` imports this package under a Python that may have no torch."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
