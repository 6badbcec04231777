"""Under visual odometry: odom to the base, unless something else publishes the base's parent."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage
from tf2_ros import TransformBroadcaster

from discofloc_ros.io.messages.transforms import frame_name, stamp_ns
from discofloc_ros.ros import conversions
from discofloc_ros.ros.endpoints import Endpoints
from discofloc_ros.ros.handover import Result
from discofloc_ros.ros.node_settings import FlocSettings

# Another publisher has this long to be heard at the start, and is given up after this silence.
_SILENCE_S = 2.0
_STATIC = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class OdomOutput:
    """A frame may have only one parent, so the node gives way to any other publisher.

    `on_rival` is called when one appears. `send` is for the worker's thread.
    """

    def __init__(
        self,
        endpoints: Endpoints,
        settings: FlocSettings,
        broadcaster: TransformBroadcaster,
        on_rival: Callable[[], None],
    ) -> None:
        self._settings, self._broadcaster, self._on_rival = settings, broadcaster, on_rival
        self._log = endpoints.log
        self._sent: deque[tuple[int, float]] = deque(maxlen=1000)
        self._listening_until_s, self._rival_until_s = time.monotonic() + _SILENCE_S, 0.0
        endpoints.subscribe(TFMessage, "/tf", partial(self._on_links, _SILENCE_S), 100)
        endpoints.subscribe(TFMessage, "/tf_static", partial(self._on_links, math.inf), _STATIC)

    @property
    def has_rival(self) -> bool:
        return time.monotonic() < self._rival_until_s

    def send(self, result: Result) -> bool:
        """Whether the result's odometry is now the one in TF, as map to odom needs it to be."""
        if not result.is_reckoned:
            return True
        if self.has_rival or time.monotonic() < self._listening_until_s:
            return False
        settings, base_in_odom = self._settings, result.frame.base_in_odom
        if settings.tf_broadcast:
            header = conversions.header(settings.odom_frame_id, result.stamp_ns)
            self._sent.append((result.stamp_ns, base_in_odom.x))
            self._broadcaster.sendTransform(
                conversions.link_message(header, settings.base_frame_id, base_in_odom)
            )
        return True

    def _on_links(self, lasting_s: float, message: Any) -> None:
        for link in message.transforms:
            if frame_name(link.child_frame_id) != self._settings.base_frame_id:
                continue
            if (stamp_ns(link), link.transform.translation.x) in self._sent.copy():
                continue
            is_new = not self.has_rival
            self._rival_until_s = max(self._rival_until_s, time.monotonic() + lasting_s)
            if is_new:
                self._log.info(
                    f"something else publishes {link.header.frame_id} to {link.child_frame_id}, "
                    "so this node does not; the motion still comes from the images"
                )
                self._on_rival()
