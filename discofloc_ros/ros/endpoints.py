"""Publishers, subscriptions, services and timers that come and go together."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.publisher import PublisherEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile

from discofloc_ros.ros.log import Log

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Endpoints:
    """An exception in a callback would end the executor; here it is logged instead."""

    def __init__(self, node: Node, log: Log) -> None:
        self.node, self.log = node, log
        self._closers: dict[Any, Callable[[Any], Any]] = {}

    def publisher(self, message_type: Any, topic: str, qos: QoSProfile | int) -> Any:
        # Ours suit every reader, and each event handler slows every turn of the executor.
        no_events = PublisherEventCallbacks(use_default_callbacks=False)
        publisher = self.node.create_publisher(message_type, topic, qos, event_callbacks=no_events)
        return self._kept(publisher, self.node.destroy_publisher)

    def subscribe(
        self,
        message_type: Any,
        topic: str,
        callback: Callable[[Any], None],
        qos: QoSProfile | int,
        group: CallbackGroup | None = None,
    ) -> Any:
        name = self.node.resolve_topic_name(topic)

        def guarded(message: Any) -> None:
            with self.log.guard(name):
                callback(message)

        subscription = self.node.create_subscription(
            message_type, topic, guarded, qos, callback_group=group
        )
        return self._kept(subscription, self.node.destroy_subscription)

    def serve(self, service_type: Any, name: str, callback: Callable[[Any], None]) -> None:
        """For services with an empty reply."""
        self.answer(service_type, name, lambda request, _: callback(request))

    def answer(self, service_type: Any, name: str, callback: Callable[[Any, Any], None]) -> None:
        """`callback` takes the request and fills in the reply, which is sent even if it raises."""

        def guarded(request: Any, reply: Any) -> Any:
            with self.log.guard(name):
                callback(request, reply)
            return reply

        self._kept(self.node.create_service(service_type, name, guarded), self.node.destroy_service)

    def every(self, period_s: float, callback: Callable[[], None], steady: bool = True) -> Any:
        """A steady timer runs on while simulated time stands still."""
        clock = Clock(clock_type=ClockType.STEADY_TIME) if steady else None

        def guarded() -> None:
            with self.log.guard(callback.__name__.strip("_")):
                callback()

        timer = self.node.create_timer(period_s, guarded, clock=clock)
        return self._kept(timer, self.node.destroy_timer)

    def until_done(self, period_s: float, attempt: Callable[[], bool]) -> Callable[[], None]:
        """A function that makes the attempt, which is repeated until it says that it is done."""

        @wraps(attempt)
        def again() -> None:
            if attempt():
                timer.cancel()
            elif timer.is_canceled():
                timer.reset()

        timer = self.every(period_s, again)
        return again

    def drop(self, endpoint: Any) -> None:
        self._closers.pop(endpoint)(endpoint)

    def close(self) -> None:
        for endpoint in list(self._closers):
            self.drop(endpoint)

    def _kept(self, endpoint: Any, closer: Callable[[Any], Any]) -> Any:
        self._closers[endpoint] = closer
        return endpoint
