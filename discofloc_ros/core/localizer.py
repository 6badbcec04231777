"""The localizer: frames in, poses out. It knows neither ROS nor files."""

from __future__ import annotations

import logging
import math

import numpy as np

from discofloc_ros.core.estimator import Estimate, Estimator, Update
from discofloc_ros.core.frame import Frame
from discofloc_ros.core.front_end import FrontEnd
from discofloc_ros.core.geometry.pose import Pose, UncertainPose
from discofloc_ros.core.matching.grid import Grid
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.odometry.visual_constants import constants_for
from discofloc_ros.core.perception.prediction import Predictor
from discofloc_ros.core.settings import Settings
from discofloc_ros.core.summary import Summary
from discofloc_ros.core.trouble import Trouble

_FORGOTTEN_S = 30.0
_log = logging.getLogger(__name__)


class Localizer:
    """Joins a front end to an estimator. Call `process` with every frame, in order."""

    def __init__(
        self, table: RayTable, predictor: Predictor | None, settings: Settings | None = None
    ) -> None:
        self._predictor, self._settings = predictor, settings or Settings()
        self._front_end = FrontEnd(predictor, self._settings)
        self._estimator = Estimator(table, predictor, self._settings, constants_for(self._settings))
        self._last_seen_s: dict[Trouble, float] = {}
        self.summary = Summary()
        self.update: Update | None = None
        """The update that the last call of `process` made, if one was due."""

    @property
    def last(self) -> Update:
        """The newest update."""
        return self._estimator.last

    @property
    def frame(self) -> Frame:
        """The newest frame. Under visual odometry, its `base_in_odom` is what the images gave."""
        return self._front_end.frame

    def reset(
        self, base_in_map: Pose | UncertainPose | None = None, base_in_odom: Pose | None = None
    ) -> None:
        """Starts afresh: from anywhere, or from an initial pose.

        The pose holds where odometry read `base_in_odom`, or else at the next frame.
        """
        if isinstance(base_in_map, Pose):
            base_in_map = UncertainPose(base_in_map, np.zeros((3, 3)))
        self._estimator.reset(base_in_map, base_in_odom)
        self._front_end.reset()
        self.summary = Summary()

    def process(self, frame: Frame) -> Estimate:
        """The pose at this frame. The networks run only if the robot has moved enough."""
        measurement = self._front_end.measure(frame)
        try:
            estimate = self._estimator.estimate(measurement)
        except Exception:
            # Or the next frames would carry the old pose on, as if all were well.
            self._front_end.request_update()
            raise
        self.update = self.last if measurement.depths else None
        self.summary.note(measurement.base_reckoned, estimate.localized, estimate.trouble)
        self._mention(estimate.trouble, frame.stamp_s)
        return estimate

    def follow(self, frame: Frame) -> None:
        """In place of `process`, to catch up with a camera: it is cheap, and gives no pose."""
        self._front_end.follow(frame)

    def request_update(self) -> None:
        """The next frame that is processed counts even if the robot has not moved."""
        self._front_end.request_update()

    def locate_alone(self, frame: Frame) -> Estimate:
        """The paper's method: one image, no odometry and no memory."""
        estimate = self._estimator.estimate_alone(self._front_end.measure_alone(frame))
        self.update = self.last
        return estimate

    def would_hold_on(self, grid: Grid) -> bool:
        """Whether there is a trusted pose, from which another map looks the same."""
        base_in_map, own = self._estimator.trusted()[0], self._estimator.table.grid
        return base_in_map is not None and grid.looks_like(own, base_in_map.pose)

    def on_another_map(self, table: RayTable) -> Localizer:
        successor = Localizer(table, self._predictor, self._settings)
        if self.would_hold_on(table.grid):
            successor.reset(*self._estimator.trusted())
        return successor

    def _mention(self, trouble: Trouble | None, stamp_s: float) -> None:
        """Logs a trouble when it begins."""
        if trouble is None or trouble is Trouble.SEARCHING:
            return
        if abs(stamp_s - self._last_seen_s.get(trouble, math.inf)) > _FORGOTTEN_S:
            _log.warning("%s", trouble.value)
        self._last_seen_s[trouble] = stamp_s
