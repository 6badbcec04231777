"""What the rest of the robot acts on: the pose, `localized`, and map to odom."""

from __future__ import annotations

import threading

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped
from std_msgs.msg import Bool
from tf2_ros import TransformBroadcaster

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.trouble import Trouble
from discofloc_ros.io.messages.transforms import NS_PER_S
from discofloc_ros.ros import conversions
from discofloc_ros.ros.clock_watch import ClockWatch, Moment
from discofloc_ros.ros.endpoints import LATCHED, Endpoints
from discofloc_ros.ros.handover import Result
from discofloc_ros.ros.node_settings import FlocSettings
from discofloc_ros.ros.stillness import Stillness, Wheels

_TF_PERIOD_S = 0.05
# For this long after an image, nobody need ask the wheels.
_FRESH_S = 0.5


class PoseOutput:
    """Nav2 drives on whatever TF says, so TF flows only while the pose is trusted and fresh.

    `take` is called from the worker's thread, the rest from the executor's.
    """

    def __init__(
        self,
        endpoints: Endpoints,
        settings: FlocSettings,
        broadcaster: TransformBroadcaster,
        wheels: Wheels,
    ) -> None:
        self._stillness = Stillness(wheels, settings.image_timeout)
        self._settings, self._broadcaster = settings, broadcaster
        self._log, self._clock = endpoints.log, ClockWatch(endpoints.node.get_clock())
        self._lock = threading.Lock()
        self._pose = endpoints.publisher(PoseWithCovarianceStamped, "~/pose", LATCHED)
        self._amcl_pose = None
        if endpoints.node.get_name() == "amcl":
            self._amcl_pose = endpoints.publisher(PoseWithCovarianceStamped, "amcl_pose", LATCHED)
        self._flag = endpoints.publisher(Bool, "~/localized", LATCHED)
        self._flag.publish(Bool(data=False))
        self._odom_in_map: Pose | None = None
        self._processed = self._clock.now()
        self._unprocessed: Moment | None = None
        self._sensor_lead_ns = self._sent_ns = self._processed_stamp_ns = 0
        self._open = True
        self.localized = False
        self.trouble: Trouble | None = None
        endpoints.every(_TF_PERIOD_S, self._broadcast)

    def note_image(self, image_stamp_ns: int, is_late: bool) -> None:
        """TF is stamped in the sensors' time, which a replay does not share with our clock."""
        if not is_late:
            self._sensor_lead_ns = image_stamp_ns - self._clock.now().ros_ns
        # One that follows a processed image closely may be passed over, and so waits for nothing.
        if abs(image_stamp_ns - self._processed_stamp_ns) > _FRESH_S * NS_PER_S:
            self._unprocessed = self._unprocessed or self._clock.now()

    def take(self, result: Result) -> None:
        with self._lock:
            if not self._open:
                return
            self._publish(result)
            self._processed, self._unprocessed = self._clock.now(), None
            self._processed_stamp_ns = result.stamp_ns
            self._stillness.note_image(result.frame.base_in_odom)
        if result.is_update or result.estimate.localized != self.localized:
            self._broadcast()

    def distrust(self, why: str = "searching the whole map") -> None:
        with self._lock:
            self._odom_in_map = self.trouble = None
            self._announce(False, why)

    def close(self) -> None:
        with self._lock:
            self._announce(False, "the node is inactive")
            self._open = False

    def _publish(self, result: Result) -> None:
        """Every image can end the fix. The pose is sent then, and at updates as AMCL's is."""
        base_in_map, self._odom_in_map = result.estimate.base_in_map, None
        if not (np.isfinite(base_in_map.pose).all() and np.isfinite(base_in_map.covariance).all()):
            raise FloatingPointError("the pose is not finite")
        self.trouble = result.estimate.trouble
        if result.estimate.localized:
            self._odom_in_map = base_in_map.pose @ result.frame.base_in_odom.inverse()
        if result.is_update or result.estimate.localized != self.localized:
            header = conversions.header(self._settings.global_frame_id, result.stamp_ns)
            message = conversions.uncertain_pose_message(header, base_in_map)
            self._pose.publish(message)
            if result.estimate.localized and self._amcl_pose is not None:
                self._amcl_pose.publish(message)

    def _broadcast(self) -> None:
        with self._lock:
            now_ns, odom_in_map = self._clock.now().ros_ns, self._odom_in_map
            if not self._open:
                return
            if odom_in_map is None:
                self._announce(False, (self.trouble or Trouble.SEARCHING).value)
            elif self._is_stale():
                self._announce(
                    False, f"no image was processed for {self._settings.image_timeout:g} s"
                )
            else:
                self._announce(True, "")
                if self._settings.tf_broadcast:
                    self._send(odom_in_map, now_ns)

    def _is_stale(self) -> bool:
        """A parked robot's camera may sleep. Images that wait in vain are another matter."""
        timeout_s = self._settings.image_timeout
        if self._clock.seconds_since(self._processed) < min(_FRESH_S, timeout_s):
            return False
        since = self._unprocessed if self._stillness.holds() else self._processed
        return since is not None and self._clock.seconds_since(since) > timeout_s

    def _send(self, odom_in_map: Pose, now_ns: int) -> None:
        tolerance_ns = round(self._settings.transform_tolerance * NS_PER_S)
        time_ns = now_ns + self._sensor_lead_ns + tolerance_ns
        if self._sent_ns - NS_PER_S < time_ns <= self._sent_ns:
            time_ns = self._sent_ns + 1  # Listeners ignore a stamp that they have seen.
        self._sent_ns, settings = time_ns, self._settings
        header = conversions.header(settings.global_frame_id, time_ns)
        link = conversions.link_message(header, settings.odom_frame_id, odom_in_map)
        self._broadcaster.sendTransform(link)

    def _announce(self, localized: bool, why_not: str) -> None:
        if localized == self.localized:
            return
        self.localized = localized
        self._flag.publish(Bool(data=localized))
        if localized:
            self._log.info("localized")
        else:
            self._log.warn(f"not localized, and map to odom has stopped: {why_not}")
