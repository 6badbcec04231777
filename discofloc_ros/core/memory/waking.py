"""The saved pose, and whether the robot still stands there."""

from __future__ import annotations

import time
from collections.abc import Callable

from discofloc_ros.core.geometry.pose import Pose, UncertainPose
from discofloc_ros.core.measurement import Depths, Measurement
from discofloc_ros.core.memory.keyframe import Keyframe
from discofloc_ros.core.memory.memory import Memory
from discofloc_ros.core.memory.placing import patches_with, place

_SAME_M, _SAME_RAD, _SAME_COSINE = 0.4, 0.35, 0.97
_FEWEST_PATCHES, _LEAST_SHARE = 8, 0.55
_AT_REST_M = 0.02


def woken_at(parked: Keyframe, depths: Depths) -> UncertainPose | None:
    """The camera in the plan, if it sees nearly the whole of the saved view again."""
    prediction, corners = depths.prediction, depths.corners
    if prediction is None or corners is None or not parked.passes:
        return None
    if prediction.place @ parked.place < _SAME_COSINE:
        return None
    placing = place(corners, prediction.view, parked)
    needed = max(_FEWEST_PATCHES, _LEAST_SHARE * patches_with(corners.tangents, prediction.view))
    if placing is None or placing.patches < needed:
        return None
    step = placing.step.pose
    is_same = step.distance_to(Pose()) < _SAME_M and step.angle_to(Pose()) < _SAME_RAD
    return parked.camera_in_plan.propagated(placing.step) if is_same else None


class Parking:
    """Saves the pose together with its view, and looks for that view after a start."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._awaited: Keyframe | None = None
        self._started_in_odom: Pose | None = None
        self._saved_at: Pose | None = None
        self._is_exact = False

    @property
    def is_waking(self) -> bool:
        return self._awaited is not None

    def wake(self) -> None:
        self._awaited, self._started_in_odom = self._memory.store.parked(), None

    def stop_waking(self) -> None:
        self._awaited = None

    def woken(self, measurement: Measurement) -> UncertainPose | None:
        """The camera in the plan, once, if this is the saved view and the robot has not moved."""
        now = measurement.camera_reckoned
        self._started_in_odom = self._started_in_odom or now
        if self._started_in_odom.travel_to(now) > _SAME_M:
            self.stop_waking()
        if self._awaited is None or measurement.depths is None:
            return None
        if camera := woken_at(self._awaited, measurement.depths):
            self.stop_waking()
        return camera

    def save(
        self,
        camera: UncertainPose,
        updated: tuple[Depths, UncertainPose],
        look: Callable[[], Depths],
    ) -> None:
        """`camera` is in the plan. A moving robot saves the view and pose at which it last
        `updated`. One that has come to rest takes one more `look`, at what it will wake up to.
        """
        is_at_rest = (
            self._saved_at is not None and camera.pose.travel_to(self._saved_at) < _AT_REST_M
        )
        if is_at_rest and self._is_exact:
            return
        depths, seen_from = (look(), camera) if is_at_rest else updated
        if depths.corners is not None:
            self._memory.store.park(Keyframe.of(depths, seen_from, time.time()))
        self._saved_at, self._is_exact = camera.pose, is_at_rest and depths.corners is not None

    def forget(self) -> None:
        self._memory.store.park(None)
        self._saved_at = None
