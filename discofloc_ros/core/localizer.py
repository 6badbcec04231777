"""The localizer: frames in, poses out. It knows neither ROS nor files."""

from __future__ import annotations

import logging
import math
import time

import numpy as np

from discofloc_ros.core.estimate import Estimate, Update
from discofloc_ros.core.estimator import Estimator
from discofloc_ros.core.frame import Frame
from discofloc_ros.core.front_end import FrontEnd
from discofloc_ros.core.geometry.camera import Mount
from discofloc_ros.core.geometry.pose import Pose, UncertainPose
from discofloc_ros.core.matching.grid import Grid
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.memory.memory import Memory
from discofloc_ros.core.memory.waking import Parking
from discofloc_ros.core.odometry.visual_constants import constants_for
from discofloc_ros.core.perception.prediction import Prediction, Predictor
from discofloc_ros.core.settings import Settings
from discofloc_ros.core.summary import Summary
from discofloc_ros.core.trouble import Trouble

_FORGOTTEN_S, _LEARNING_S, _ANOTHER_LOOK_S = 30.0, 30.0, 2.0
_REFUTING = Trouble.MISMATCH, Trouble.MIRRORED, Trouble.AMBIGUOUS, Trouble.SCALE
_log = logging.getLogger(__name__)


class Localizer:
    """Joins a front end to an estimator. Call `process` with every frame, in order."""

    def __init__(
        self,
        table: RayTable,
        predictor: Predictor | None,
        settings: Settings | None = None,
        memory: Memory | None = None,
    ) -> None:
        """With a `memory` of this map, call `close` at the end."""
        self._predictor, self._settings = predictor, settings or Settings()
        self._front_end = FrontEnd(predictor, self._settings, remembering=memory is not None)
        constants = constants_for(self._settings)
        self._estimator = Estimator(table, predictor, self._settings, constants, memory)
        self.memory, self._parking = memory, None if memory is None else Parking(memory)
        self.memory_advice = ""
        self._estimate: Estimate | None = None
        self._updated_s, self._learned_s = -math.inf, time.monotonic()
        self._last_seen_s: dict[Trouble, float] = {}
        self.summary = Summary()
        self.update: Update | None = None
        """The update that the last call of `process` made, if one was due."""

    @property
    def last(self) -> Update:
        """The newest update."""
        return self._estimator.last

    @property
    def last_seen(self) -> Update:
        """The newest update that did not rest."""
        return self._estimator.last_seen

    @property
    def frame(self) -> Frame:
        """The newest that was looked at. Visual odometry gives it its `base_in_odom`."""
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
        self.summary, self._estimate = Summary(), None
        if self._parking:
            self._parking.stop_waking()

    def wake(self) -> None:
        """Starts from the memory's saved pose, if the camera shows the view that was saved too."""
        if self._parking:
            self._parking.wake()

    def save_learning(self) -> None:
        """Call it often: twice a minute, it stores what a slow or parked robot has learned."""
        if self._estimator.learner and time.monotonic() - self._learned_s > _LEARNING_S:
            self._learned_s = time.monotonic()
            self._estimator.learner.learn()

    def save_pose(self) -> None:
        """For `wake`."""
        estimate = self._estimate
        if self._estimator.learner is None or self._parking is None or estimate is None:
            return
        if estimate.localized and (depths := self.last_seen.measurement.depths):
            map_in_plan = self._estimator.table.grid.plan.plan_in_map.inverse()
            camera = estimate.base_in_map.seen_from(map_in_plan).then(
                self.frame.mount.camera_in_base
            )
            updated = depths, self.last_seen.camera_in_plan
            self._parking.save(camera, updated, self._front_end.look_again)
        elif estimate.trouble in _REFUTING and not self._parking.is_waking:
            self.forget_pose()

    def forget_pose(self) -> None:
        """The one that was saved."""
        if self._parking and self._estimator.learner:
            self._parking.forget()

    def close(self) -> None:
        """Learns the last stretch, and closes the memory."""
        if self._estimator.learner:
            self._estimator.learner.finish()
        if self.memory is not None:
            self.memory.close()

    def process(self, frame: Frame) -> Estimate:
        """The pose at this frame. The networks run only if the robot has moved enough."""
        if self._is_worth_another_look(frame.stamp_s):
            self.request_update()
        measurement = self._front_end.measure(frame, self._estimator.may_rest)
        try:
            if self._parking and (camera := self._parking.woken(measurement)):
                in_map = camera.seen_from(self._estimator.table.grid.plan.plan_in_map)
                self._estimator.reset(in_map.then(measurement.camera_in_base.inverse()))
            estimate = self._estimate = self._estimator.estimate(measurement)
        except Exception:
            # Or the next frames would carry the old pose on, as if all were well.
            self._front_end.request_update()
            raise
        self.update = self.last if measurement.depths else None
        self._updated_s = frame.stamp_s if self.update else self._updated_s
        if self.memory is not None and measurement.depths and measurement.depths.prediction:
            self._advise_on_the_memory(self.memory, measurement.depths.prediction)
        self.summary.note(measurement.base_reckoned, estimate.localized, estimate.trouble)
        self._mention(estimate.trouble, frame.stamp_s)
        return estimate

    def follow(self, frame: Frame) -> None:
        """In place of `process`, to catch up with a camera: it is cheap, and gives no pose."""
        self._front_end.follow(frame)

    def passes_over(self, stamp_s: float, base_in_odom: Pose, mount: Mount) -> bool:
        """Whether such a frame's image would add nothing to the last, and can be left out."""
        return self._front_end.passes_over(stamp_s, base_in_odom, mount)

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

    def on_another_map(self, table: RayTable, memory: Memory | None = None) -> Localizer:
        successor = Localizer(table, self._predictor, self._settings, memory)
        if self.would_hold_on(table.grid):
            successor.reset(*self._estimator.trusted())
        return successor

    def _advise_on_the_memory(self, memory: Memory, prediction: Prediction) -> None:
        advice = memory.advice(prediction)
        if advice and advice != self.memory_advice:
            _log.warning("%s", advice)
        self.memory_advice = advice

    def _is_worth_another_look(self, stamp_s: float) -> bool:
        """At rest, the exposure may still be settling, or somebody may stand in the way."""
        can_recall = bool(self.memory) or (self._parking is not None and self._parking.is_waking)
        is_lost = self._estimate is not None and not self._estimate.localized
        return can_recall and is_lost and abs(stamp_s - self._updated_s) > _ANOTHER_LOOK_S

    def _mention(self, trouble: Trouble | None, stamp_s: float) -> None:
        """Logs a trouble when it begins."""
        if trouble is None or trouble is Trouble.SEARCHING:
            return
        if abs(stamp_s - self._last_seen_s.get(trouble, math.inf)) > _FORGOTTEN_S:
            _log.warning("%s", trouble.value)
        self._last_seen_s[trouble] = stamp_s
