"""Says on /diagnostics and in the log how the node is doing, and what it is waiting for."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from discofloc_ros.ros import conversions
from discofloc_ros.ros.clock_watch import ClockWatch
from discofloc_ros.ros.endpoints import Endpoints

_RATE_WINDOW_S = 10.0
_FIRST_REMINDER_S, _REMINDER_S = 2.0, 10.0
NO_TF = "TF from map to odom starts once it has a fix"
_NO_CLOCK = (
    "waiting for /clock: use_sim_time is true, but time stands still. Start the simulator, "
    "play the bag with --clock, or on a real robot set use_sim_time:=false"
)


class Condition(NamedTuple):
    """`advice` is empty when all is well."""

    state: str
    advice: list[str]
    device: str
    memory: str = "none"


class Health:
    def __init__(self, endpoints: Endpoints, condition: Callable[[], Condition]) -> None:
        self._node, self._log, self._condition = endpoints.node, endpoints.log, condition
        self._publisher = endpoints.publisher(DiagnosticArray, "/diagnostics", 10)
        self._updates_s: deque[float] = deque(maxlen=1000)
        self._delay_s = 0.0
        self._clock = ClockWatch(self._node.get_clock())
        self._started_s = time.monotonic()
        self._said_s: dict[str, float] = {}
        endpoints.every(1.0, self._report)

    def note_update(self, delay_s: float) -> None:
        self._updates_s.append(time.monotonic())
        self._delay_s = delay_s

    def _report(self) -> None:
        now_s, (state, advice, device, memory) = time.monotonic(), self._condition()
        if self._clock.still_s() > _FIRST_REMINDER_S:
            advice = [_NO_CLOCK, *advice]
        if now_s - self._started_s > _FIRST_REMINDER_S:
            self._remind(advice, now_s)
        if not self._publisher.get_subscription_count():
            return
        rate = (
            sum(now_s - then < _RATE_WINDOW_S for then in self._updates_s.copy()) / _RATE_WINDOW_S
        )
        values = {
            "state": state,
            "rate_hz": f"{rate:.2f}",
            "delay_s": f"{self._delay_s:.3f}",
            "device": device,
            "memory": memory,
        }
        levels = {"waiting": DiagnosticStatus.ERROR}
        if not advice:
            levels["localized"] = DiagnosticStatus.OK
        status = DiagnosticStatus(
            level=levels.get(state, DiagnosticStatus.WARN),
            name=f"{self._node.get_fully_qualified_name()}: localization",
            message="; ".join(advice) or state,
            hardware_id=device,
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        header = conversions.header("", self._node.get_clock().now().nanoseconds)
        self._publisher.publish(DiagnosticArray(header=header, status=[status]))

    def _remind(self, advice: list[str], now_s: float) -> None:
        self._said_s = {topic: at for topic, at in self._said_s.items() if now_s - at < _REMINDER_S}
        for line in advice:
            topic = line.partition(":")[0]
            if topic not in self._said_s:
                self._said_s[topic] = now_s
                self._log.warn(line)
