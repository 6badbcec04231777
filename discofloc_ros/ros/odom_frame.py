"""Under visual odometry: keeps the base's pose in TF's odom frame free of jumps."""

from __future__ import annotations

from dataclasses import replace

from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.pose import Pose


class OdomFrame:
    """It outlasts each localizer, and follows another publisher's odometry while there is one."""

    def __init__(self) -> None:
        self._reckoned, self._reckoning_in_odom = Pose(), Pose()

    def continued(self, frame: Frame) -> Frame:
        """For the localizer. One that begins afresh takes up the reckoning where it stopped."""
        return replace(frame, base_in_odom=self._reckoned)

    def placed(self, reckoned: Frame, published: Pose | None) -> Frame:
        """The localizer's frame in TF's odom frame, given what another has `published`."""
        self._reckoned = reckoned.base_in_odom
        if published is not None:
            self._reckoning_in_odom = published @ self._reckoned.inverse()
        return replace(reckoned, base_in_odom=self._reckoning_in_odom @ self._reckoned)
