"""The units of a table of poses: those that its header states, or else a check that they are SI."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.pose import wrap

_LENGTHS = {"m": 1, "cm": 1e-2, "mm": 1e-3}
SCALES: dict[str, dict[str, float]] = {
    "stamp": {"s": 1, "sec": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9},
    "x": _LENGTHS,
    "y": _LENGTHS,
    "yaw": {"rad": 1, "radians": 1} | dict.fromkeys(["deg", "degrees", "°"], math.pi / 180),
}
_LATEST_STAMP_S, _LONGEST_PAUSE_S = 2**32, 10_000
_SHORTEST_STEP_M, _LONGEST_STEP_M, _FEWEST_STEPS = 0.02, 5.0, 4


def converted(table: np.ndarray, stated: Mapping[str, str], is_odometry: bool) -> np.ndarray:
    """`table` (rows, 4) has stamp, x, y and yaw; `stated` are the units of some of those.

    The stamps and steps of true poses may be anything: they need not be of one drive.
    """
    table = table * [scales.get(stated.get(name, ""), 1) for name, scales in SCALES.items()]
    stamps_s, x, y, yaw = table[table[:, 0].argsort(kind="stable")].T
    steps = np.diff(x + 1j * y)
    if is_odometry and "stamp" not in stated:
        largest = np.abs(stamps_s).max()
        if largest > _LATEST_STAMP_S or _usual(np.diff(stamps_s)) > _LONGEST_PAUSE_S:
            raise InputError(
                f"the stamps reach {largest:.3g}, and cannot be seconds: "
                "name the column stamp_ns for nanoseconds, or stamp_us, stamp_ms or stamp_s"
            )
    if is_odometry and "x" not in stated and _usual(np.abs(steps)) > _LONGEST_STEP_M:
        raise InputError(
            f"the robot moves {_usual(np.abs(steps)):.3g} from image to image, too far for metres: "
            "name the columns x_mm and y_mm, x_cm and y_cm, or x_m and y_m"
        )
    if "yaw" not in stated and _is_in_degrees(yaw, steps):
        raise InputError(
            f"yaw, which reaches {np.abs(yaw).max():g}, looks like degrees and not radians: "
            "name the column yaw_deg, or yaw_rad"
        )
    return table


def _usual(steps: np.ndarray) -> float:
    """Neither a few jumps nor long stops decide it."""
    return float(np.percentile(steps, 75)) if len(steps) >= _FEWEST_STEPS else 0.0


def _is_in_degrees(yaw: np.ndarray, steps: np.ndarray) -> bool:
    """`yaw` (rows,), and the `steps` (rows - 1,) between them as complex numbers."""
    # Unwrapped radians are large too, but change little from one image to the next.
    if len(steps) and np.abs(yaw).max() > 7 and (np.abs(wrap(np.diff(yaw))) > 1).mean() > 0.1:
        return True
    # Most robots drive the way that they face, or backwards.
    moving = np.abs(steps) > _SHORTEST_STEP_M
    if moving.sum() < _FEWEST_STEPS:
        return False
    as_radians, as_degrees = (
        np.median(np.abs(np.sin(np.angle(steps) - heading[1:]))[moving])
        for heading in (yaw, np.radians(yaw))
    )
    return bool(as_degrees < 0.1 and as_radians > 0.2)
