"""The errors that users are meant to read."""

import sys


class InputError(Exception):
    """Something that the user supplied cannot be used. The message names it and the cause."""


def missing_package(error: ImportError) -> str:
    """Names the interpreter, since the usual cause is that it is not the one the user meant."""
    return (
        f"{sys.executable} cannot import {error.name or 'a package'} ({error}). Install it for "
        "that Python; the package's `standalone` extra brings torch, NumPy and OpenCV, and "
        "`plan`, `train`, `export` and `onnx` bring what those need. In a ROS workspace, build "
        "with the Python that has them: "
        "`python -m colcon build`"
    )
