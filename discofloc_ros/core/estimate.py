"""What the estimator gives out: at every image, and at an update."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from discofloc_ros.core.geometry.pose import UncertainPose
from discofloc_ros.core.matching.disambiguation import Candidates
from discofloc_ros.core.matching.volume import Volume
from discofloc_ros.core.measurement import Measurement
from discofloc_ros.core.tracking.hypothesis import Observation
from discofloc_ros.core.tracking.smoothing import Filtered
from discofloc_ros.core.trouble import Trouble


class Estimate(NamedTuple):
    """Where the robot's base is. A robot may act on the pose only while it is `localized`.

    `trouble` says why it is not, or what has gone wrong although it still is.
    """

    base_in_map: UncertainPose
    localized: bool
    trouble: Trouble | None = None


@dataclass(frozen=True)
class Update:
    """What one costly step found. The volumes are of the camera's pose in the plan frame.

    `continues` is false where the estimator began afresh, or the robot may have been carried.
    `filtered` is what smoothing needs, and None for an image alone. An update that `rested` had no
    rays: the pose was sure, and was carried on by the wheels and the tracked corners. Its volumes
    are the last update's.
    """

    measurement: Measurement
    continues: bool
    camera_in_plan: UncertainPose
    localized: bool
    belief: Volume
    candidates: Candidates | None
    observation: Observation
    make_dafpm: Callable[[], Volume]
    filtered: Filtered | None = None
    rested: bool = False

    @cached_property
    def base_in_map(self) -> UncertainPose:
        camera_in_map = self.camera_in_plan.seen_from(self.belief.grid.plan.plan_in_map)
        return camera_in_map.then(self.measurement.camera_in_base.inverse())

    @cached_property
    def dafpm(self) -> Volume:
        """Where these rays alone put the camera. The filter needs none, so it is made on demand."""
        return self.make_dafpm()
