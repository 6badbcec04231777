"""The heartbeat by which Nav2's lifecycle manager knows that a node is alive."""

from __future__ import annotations

import uuid

from rclpy.node import Node

from discofloc_ros.ros.endpoints import Endpoints
from discofloc_ros.ros.log import Log
from discofloc_ros.ros.optional import optional_type

_PERIOD_S, _TIMEOUT_S = 0.1, 4.0


class Bond:
    """Our half only: like AMCL, the node carries on if the manager dies, so it need not listen."""

    def __init__(self, node: Node, log: Log) -> None:
        self._node, self._instance = node, ""
        self._status = optional_type("bond.msg", "Status")
        if self._status is not None:
            endpoints = Endpoints(node, log)
            self._publisher = endpoints.publisher(self._status, "bond", 100)
            endpoints.every(_PERIOD_S, self._beat)

    def form(self) -> None:
        self._instance = str(uuid.uuid4())

    def dissolve(self) -> None:
        self._beat(active=False)
        self._instance = ""

    def _beat(self, active: bool = True) -> None:
        if self._status is None or not self._instance:
            return
        status = self._status(id=self._node.get_name(), instance_id=self._instance, active=active)
        status.header.stamp = self._node.get_clock().now().to_msg()
        status.heartbeat_timeout, status.heartbeat_period = _TIMEOUT_S, _PERIOD_S
        self._publisher.publish(status)
