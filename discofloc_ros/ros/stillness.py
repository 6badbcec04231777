"""Whether a robot whose camera sleeps still stands where it was last seen."""

from __future__ import annotations

import time
from collections.abc import Callable

from discofloc_ros.core.geometry.pose import Pose

_STILL_M = 0.02
# The base in the odometry frame with its stamp, or None where there are no wheels.
Wheels = Callable[[], "tuple[Pose, int] | None"]


class Stillness:
    """Odometry must keep saying so: silent wheels may be turning."""

    def __init__(self, wheels: Wheels, timeout_s: float) -> None:
        self._wheels, self._timeout_s = wheels, timeout_s
        self._seen_in_odom: Pose | None = None
        self._stamp_ns, self._heard_s = 0, 0.0

    def note_image(self, base_in_odom: Pose) -> None:
        self._seen_in_odom = base_in_odom

    def holds(self) -> bool:
        """Call it often. Once the wheels have turned, only a new image makes it hold again."""
        if self._seen_in_odom is None or (reading := self._wheels()) is None:
            return False
        base_in_odom, stamp_ns = reading
        if stamp_ns != self._stamp_ns:
            self._stamp_ns, self._heard_s = stamp_ns, time.monotonic()
        is_silent = time.monotonic() - self._heard_s > self._timeout_s
        if is_silent or base_in_odom.travel_to(self._seen_in_odom) > _STILL_M:
            self._seen_in_odom = None
        return self._seen_in_odom is not None
