"""Time-outs that hold even where simulated time stands still."""

from __future__ import annotations

import time
from typing import NamedTuple

from rclpy.clock import Clock

from discofloc_ros.io.messages.transforms import NS_PER_S


class Moment(NamedTuple):
    ros_ns: int
    steady_s: float


class ClockWatch:
    """It learns that the clock moves by looking at it, so it must be asked often."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._ticked = Moment(clock.now().nanoseconds, time.monotonic())

    def now(self) -> Moment:
        now = Moment(self._clock.now().nanoseconds, time.monotonic())
        if now.ros_ns != self._ticked.ros_ns:
            self._ticked = now
        return now

    def still_s(self) -> float:
        return self.now().steady_s - self._ticked.steady_s

    def seconds_since(self, then: Moment) -> float:
        """By the node's clock, so a slow simulation has its time; by ours while that one stands."""
        now = self.now()
        stood_s = now.steady_s - max(then.steady_s, self._ticked.steady_s)
        return abs(now.ros_ns - then.ros_ns) / NS_PER_S + stood_s
