"""The faults of an ordinary calibration, put into a recording on purpose."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.pose import Pose, wrap
from discofloc_ros.io.recordings.recording import Shot

# The usual size of each, in the unit that `--disturb NAME=SIZE` takes.
DISTURBANCES = {
    "focal": (3.0, "%"),
    "pitch": (2.0, "°"),
    "yaw": (2.0, "°"),
    "height": (0.1, " m"),
    "scale": (5.0, "%"),
    "delay": (50.0, " ms"),
}


def disturbed(shots: Iterable[Shot], name: str, size: float) -> Iterator[Shot]:
    """The images stay as they are; what the localizer is told about them changes."""
    current, following = itertools.tee(shots)
    next(following, None)
    for shot, after in itertools.zip_longest(current, following):
        yield shot._replace(frame=_disturbed(shot.frame, (after or shot).frame, name, size))


def _disturbed(frame: Frame, after: Frame, name: str, size: float) -> Frame:
    camera, mount, (x, y, yaw) = frame.camera, frame.mount, frame.base_in_odom
    factor = 1 + size / 100
    if name == "focal":
        return replace(frame, camera=replace(camera, fx=camera.fx * factor, fy=camera.fy * factor))
    if name in ("pitch", "yaw"):
        return replace(
            frame, mount=replace(mount, **{name: getattr(mount, name) + math.radians(size)})
        )
    if name == "height":
        return replace(frame, mount=replace(mount, z=mount.z + size))
    if name == "scale":
        return replace(frame, base_in_odom=Pose(x * factor, y * factor, yaw))
    # A late stamp pairs the image with odometry from further on.
    share, later = size / 1000 / ((after.stamp_s - frame.stamp_s) or math.inf), after.base_in_odom
    step = later.x - x, later.y - y, wrap(later.yaw - yaw)
    return replace(
        frame, base_in_odom=Pose(x + share * step[0], y + share * step[1], yaw + share * step[2])
    )
