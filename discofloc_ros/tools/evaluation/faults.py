"""What can go wrong on a robot, staged on a recording."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io.recordings.recording import Shot


@dataclass(frozen=True)
class Fault:
    """It strikes during these image numbers."""

    name: str
    during: range


class Staging:
    """Gives the frames that a robot with this fault would have had in place of each shot."""

    def __init__(self, fault: Fault | None) -> None:
        self._fault = fault
        self._last_in_odom = Pose()
        self._shift: Pose | None = None

    def __call__(self, shot: Shot) -> Iterator[Frame]:
        frame = shot.frame
        if self._fault is None or shot.number < self._fault.during.start:
            self._last_in_odom = frame.base_in_odom
            yield frame
        elif shot.number not in self._fault.during:
            self._shift = self._shift or self._last_in_odom @ frame.base_in_odom.inverse()
            yield replace(frame, base_in_odom=self._shift @ frame.base_in_odom)
