"""The localizer: frames in, poses out. It knows neither ROS nor files."""

from __future__ import annotations

import logging
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from discofloc_ros.errors import InputError
from discofloc_ros.frame import Frame
from discofloc_ros.geometry.pose import Pose, UncertainPose
from discofloc_ros.matching.disambiguation import Candidates, Disambiguator
from discofloc_ros.matching.ray_table import RayTable
from discofloc_ros.matching.scores import match_grid
from discofloc_ros.matching.volume import Volume
from discofloc_ros.perception.model import Prediction, Predictor
from discofloc_ros.perception.parallax import Parallax, triangulate
from discofloc_ros.perception.rays import Rays, fuse
from discofloc_ros.perception.tracks import Tracks
from discofloc_ros.settings import Settings
from discofloc_ros.tracking.belief import belief_around, moved
from discofloc_ros.tracking.fit import Sighting
from discofloc_ros.tracking.motion import corrected_by_sight, odometry_leapt, odometry_step
from discofloc_ros.tracking.tracker import Tracker

_log = logging.getLogger(__name__)
_MIN_INITIAL_SPREAD = np.diag([0.1, 0.1, 0.05]) ** 2
_NEW_VIEW_M, _NEW_VIEW_RAD, _MAX_WEIGHT = 0.3, 0.4, 1.5
_WEIGHT = 1.0
_SINGLE_WEIGHT = 3.0
_DPM_SCALE = 0.3


class Estimate(NamedTuple):
    base_in_map: UncertainPose
    localized: bool


@dataclass(frozen=True)
class Update:
    """What one costly step found. The volumes are of the camera's pose in the plan frame."""

    base_in_map: UncertainPose
    localized: bool
    belief: Volume
    rays: Rays | None = None
    dafpm: Volume | None = None
    candidates: Candidates | None = None


class Localizer:
    """Call `process` with every frame; or `follow` with every frame and `update` when it is due."""

    last: Update

    def __init__(self, table: RayTable, predictor: Predictor | None, settings: Settings) -> None:
        """Without a predictor and without parallax, the images are ignored."""
        self._table, self._predictor, self._settings = table, predictor, settings
        self._plan = table.grid.plan
        self._disambiguator = Disambiguator(self._plan, predictor) if predictor else None
        self._tracks = Tracks()
        self.reset()

    def reset(
        self, base_in_map: UncertainPose | None = None, base_in_odom: Pose | None = None
    ) -> None:
        """Starts afresh: from anywhere, or from a pose.

        The pose holds where odometry read `base_in_odom`, or else at the next update.
        """
        if base_in_map is not None:
            self._check_on_floor(base_in_map.pose)
        self._given, self._given_in_odom = base_in_map, base_in_odom
        self._followed: Frame | None = None
        self._updated: Frame | None = None
        self._tracks.clear()

    def on_another_map(self, table: RayTable) -> Localizer:
        """A localizer that keeps the trusted pose only if the new map looks the same from there."""
        successor = Localizer(table, self._predictor, self._settings)
        if self._updated is None:
            base_in_map, base_in_odom = self._given, self._given_in_odom
        else:
            base_in_map = self.last.base_in_map if self.last.localized else None
            base_in_odom = self._updated.base_in_odom
        if base_in_map is not None and table.looks_like(self._table, base_in_map.pose):
            successor.reset(base_in_map, base_in_odom)
        return successor

    def process(self, frame: Frame) -> Estimate:
        """The pose at this frame, carried by odometry between updates."""
        self.follow(frame)
        if self.is_due(frame):
            self.update(frame)
        assert self._updated is not None
        step = odometry_step(self._updated.base_in_odom, frame.base_in_odom, self._settings)
        return Estimate(self.last.base_in_map.moved(step), self.last.localized)

    def follow(self, frame: Frame) -> None:
        """The cheap step."""
        frame.camera.check_fits(frame.image)
        if not np.isfinite(frame.base_in_odom).all():
            raise InputError("the odometry is not finite")
        if self._followed and odometry_leapt(self._followed, frame):
            _log.warning("odometry leapt between two images: searching the whole map again")
            self.reset()
        if self._settings.use_parallax:
            self._tracks.follow(frame)
        self._followed = frame

    def is_due(self, frame: Frame) -> bool:
        """AMCL's rule, except that a panning camera turns too."""
        if self._updated is None:
            return True
        before, now = self._updated.base_in_odom, frame.base_in_odom
        turn = max(
            now.angle_to(before), frame.camera_in_odom.angle_to(self._updated.camera_in_odom)
        )
        return (
            max(abs(now.x - before.x), abs(now.y - before.y)) > self._settings.update_min_d
            or turn > self._settings.update_min_a
        )

    def update(self, frame: Frame) -> Update:
        """The costly step, on the frame that `follow` saw last."""
        prediction = self._predictor.predict(frame) if self._predictor else None
        self._tracks.keep_as_keyframe()
        parallax = triangulate(self._tracks)
        rays = self._rays(prediction, parallax)
        if self._updated is None:
            belief, sighting = (
                self._start(frame),
                Sighting(UncertainPose(Pose(), np.zeros((3, 3))), rays, 1.0),
            )
        else:
            step = self._camera_step(self._updated, frame, parallax)
            belief, sighting = (
                moved(self.last.belief, step),
                Sighting(step, rays, _novelty(step.pose)),
            )
        belief, dafpm, candidates = self._observe(
            belief, rays, prediction, _WEIGHT * sighting.weight, _DPM_SCALE * sighting.weight
        )
        base_in_map = self._base_in_map(self._tracker.update(belief, sighting), frame)
        self._updated = frame
        self.last = Update(base_in_map, self._tracker.localized, belief, rays, dafpm, candidates)
        return self.last

    def locate_alone(self, frame: Frame) -> Estimate:
        """The paper's method: one image, no odometry and no memory."""
        prediction = self._predictor.predict(frame) if self._predictor else None
        rays = fuse(prediction.view, prediction, Parallax()) if prediction else None
        belief, dafpm, candidates = self._observe(
            Volume.uniform(self._table.grid), rays, prediction, _SINGLE_WEIGHT, 1.0
        )
        (pose, covariance), mass = belief.best()
        camera_in_plan = UncertainPose(pose, mass * covariance + belief.scatter_beyond(pose))
        self.last = Update(
            self._base_in_map(camera_in_plan, frame), False, belief, rays, dafpm, candidates
        )
        return Estimate(self.last.base_in_map, False)

    def _rays(self, prediction: Prediction | None, parallax: Parallax) -> Rays | None:
        if prediction is not None:
            return fuse(prediction.view, prediction, parallax)
        return fuse(self._tracks.view, None, parallax) if len(parallax.points) else None

    def _observe(
        self,
        belief: Volume,
        rays: Rays | None,
        prediction: Prediction | None,
        ray_weight: float,
        dpm_weight: float,
    ) -> tuple[Volume, Volume | None, Candidates | None]:
        if rays is None:
            return belief, None, None
        scores = match_grid(self._table, rays, belief.first_heading)
        dafpm = Volume.of(
            belief.grid,
            (_SINGLE_WEIGHT * scores).exp() * belief.grid.prior[:, None],
            belief.first_heading,
        )
        belief = belief.times((ray_weight * scores).exp())
        dpm_weight *= self._settings.disambiguation_weight
        if prediction is None or self._disambiguator is None or dpm_weight == 0:
            return belief, dafpm, None
        candidates = self._disambiguator.compare(
            belief, prediction.embedding, self._settings.candidates
        )
        return candidates.fused_with(belief, dpm_weight), dafpm, candidates

    def _start(self, frame: Frame) -> Volume:
        if self._given is None:
            self._tracker = Tracker(self._table)
            return Volume.uniform(self._table.grid)
        base_in_map = UncertainPose(self._given.pose, self._given.covariance + _MIN_INITIAL_SPREAD)
        if self._given_in_odom is not None:
            since = odometry_step(self._given_in_odom, frame.base_in_odom, self._settings)
            base_in_map = base_in_map.moved(since)
        camera_in_map = base_in_map.then(frame.mount.camera_in_base)
        camera_in_plan = camera_in_map.seen_from(self._plan.plan_in_map.inverse())
        self._tracker = Tracker(self._table, camera_in_plan)
        return belief_around(self._table.grid, camera_in_plan)

    def _camera_step(self, before: Frame, now: Frame, parallax: Parallax) -> UncertainPose:
        step = odometry_step(before.base_in_odom, now.base_in_odom, self._settings)
        step = step.then(now.mount.camera_in_base).seen_from(before.mount.camera_in_base.inverse())
        seen = parallax.steps.get(before.camera_in_odom)
        return step if seen is None else corrected_by_sight(step, seen)

    def _base_in_map(self, camera_in_plan: UncertainPose, frame: Frame) -> UncertainPose:
        camera_in_map = camera_in_plan.seen_from(self._plan.plan_in_map)
        return camera_in_map.then(frame.mount.camera_in_base.inverse())

    def _check_on_floor(self, base_in_map: Pose) -> None:
        x, y, _ = self._plan.plan_in_map.inverse() @ base_in_map
        if not float((np.hypot(*(self._table.grid.xy.cpu().numpy() - (x, y)).T)).min()) < 1:
            raise InputError(
                f"the initial pose ({base_in_map.x:g}, {base_in_map.y:g}) is not on the map's floor"
            )


def _novelty(step: Pose) -> float:
    """How much a view counts after this step: the same view again says nothing new."""
    return min(
        math.hypot(math.hypot(step.x, step.y) / _NEW_VIEW_M, step.yaw / _NEW_VIEW_RAD), _MAX_WEIGHT
    )
