"""Leaves most of a fast camera's messages unread while the robot is parked."""

from __future__ import annotations

import time
from typing import Any, NamedTuple

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.subscription import Subscription

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.odometry.wheel_check import AT_REST_M

_PERIOD_S, _SETTLING_S = 0.42, 1.0
# A full queue gives its oldest image, which from a slower camera would be too old.
_SLOWEST_HZ = 18
# A bag that is played faster than this would drive far between two looks.
_FASTEST_REPLAY = 1.5


class _Stop(NamedTuple):
    base_in_odom: Pose
    stamp_s: float
    heard_s: float


class Doze(MutuallyExclusiveCallbackGroup):
    """While it `is_on`, the executor takes one message per period from each of its subscriptions.

    Taking an image costs Python more than ignoring it afterwards does.
    """

    def __init__(self) -> None:
        super().__init__()
        self.is_on = False
        self._stop: _Stop | None = None
        self._images = 0
        self._taken_s: dict[str, float] = {}

    def note(self, stamp_s: float, base_in_odom: Pose, is_calm: bool) -> None:
        """For each image that was taken. Any doubt or motion ends the doze."""
        stop, now_s = self._stop, time.monotonic()
        if stop is None or not is_calm or base_in_odom.travel_to(stop.base_in_odom) > AT_REST_M:
            self._stop, self._images, self.is_on = _Stop(base_in_odom, stamp_s, now_s), 0, False
            return
        self._images += 1
        if not self.is_on and (waited_s := now_s - stop.heard_s) > _SETTLING_S:
            is_live = 0 < stamp_s - stop.stamp_s < _FASTEST_REPLAY * waited_s
            self.is_on = is_live and self._images > _SLOWEST_HZ * waited_s
            self._stop, self._images = stop._replace(stamp_s=stamp_s, heard_s=now_s), 0

    def can_execute(self, entity: Any) -> bool:
        # With Fast DDS, an unread message would wake the executor through the event handlers.
        is_due = not self.is_on or (
            isinstance(entity, Subscription)
            and time.monotonic() - self._taken_s.get(entity.topic, 0) > _PERIOD_S
        )
        return is_due and bool(super().can_execute(entity))

    def beginning_execution(self, entity: Any) -> bool:
        if isinstance(entity, Subscription):
            self._taken_s[entity.topic] = time.monotonic()
        return bool(super().beginning_execution(entity))
