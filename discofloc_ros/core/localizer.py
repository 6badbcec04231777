"""The localizer: frames in, poses out. It knows neither ROS nor files."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.pose import Pose, UncertainPose
from discofloc_ros.core.matching.disambiguation import Candidates, Disambiguator
from discofloc_ros.core.matching.grid import Grid
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.matching.scores import match_places
from discofloc_ros.core.matching.search import search
from discofloc_ros.core.matching.single_image import dafpm_alone
from discofloc_ros.core.matching.volume import Volume
from discofloc_ros.core.perception.parallax import Parallax, triangulate
from discofloc_ros.core.perception.prediction import Prediction, Predictor
from discofloc_ros.core.perception.rays import Rays, fuse
from discofloc_ros.core.perception.tracks import Tracks
from discofloc_ros.core.settings import Settings
from discofloc_ros.core.timing import stage
from discofloc_ros.core.tracking.belief import belief_around, moved
from discofloc_ros.core.tracking.motion import (
    MAX_STEP_M,
    camera_step,
    novelty,
    odometry_leapt,
    odometry_step,
)
from discofloc_ros.core.tracking.refinement import Sighting
from discofloc_ros.core.tracking.tracker import Tracker

_MIN_INITIAL_SPREAD = np.diag([0.1, 0.1, 0.05]) ** 2
_NO_STEP = UncertainPose(Pose(), np.zeros((3, 3)))
# Powers of the rays' mean likelihood and of the DPM. An image in a row counts for less than one
# alone, because its neighbours repeat its errors.
_RAYS_IN_A_ROW = 1.5
_DPM_ALONE, _DPM_IN_A_ROW = 1.2, 0.16
_log = logging.getLogger(__name__)


class Estimate(NamedTuple):
    base_in_map: UncertainPose
    localized: bool


@dataclass(frozen=True)
class Update:
    """What one costly step found. The volumes are of the camera's pose in the plan frame."""

    frame: Frame
    camera_in_plan: UncertainPose
    localized: bool
    belief: Volume
    candidates: Candidates | None
    sighting: Sighting
    parallax: Parallax
    make_dafpm: Callable[[], Volume]

    @cached_property
    def base_in_map(self) -> UncertainPose:
        camera_in_map = self.camera_in_plan.seen_from(self.belief.grid.plan.plan_in_map)
        return camera_in_map.then(self.frame.mount.camera_in_base.inverse())

    @cached_property
    def dafpm(self) -> Volume:
        """Where these rays alone put the camera. The filter needs none, so it is made on demand."""
        return self.make_dafpm()


class Localizer:
    """Call `process` with every frame; or `follow` with every frame and `update` when it is due."""

    last: Update

    def __init__(self, table: RayTable, predictor: Predictor | None, settings: Settings) -> None:
        """Without a predictor and without parallax, the images are ignored."""
        self._table, self._predictor, self._settings = table, predictor, settings
        self._disambiguator = Disambiguator(table.grid, predictor) if predictor else None
        self._tracks = Tracks()
        self.reset()

    @property
    def is_under_way(self) -> bool:
        """Whether the next update follows on from the last."""
        return self._tracker is not None

    def reset(
        self, base_in_map: UncertainPose | None = None, base_in_odom: Pose | None = None
    ) -> None:
        """Starts afresh: from anywhere, or from a pose.

        The pose holds where odometry read `base_in_odom`, or else at the next update.
        """
        if base_in_map is not None and not self._table.grid.reaches(base_in_map.pose):
            x, y, _ = base_in_map.pose
            raise InputError(f"the initial pose ({x:g}, {y:g}) is not on the map's floor")
        self._given, self._given_in_odom = base_in_map, base_in_odom
        self._followed: Frame | None = None
        self._tracker: Tracker | None = None
        self._tracks.clear()

    def would_hold_on(self, grid: Grid) -> bool:
        """Whether there is a trusted pose, from which another map looks the same."""
        base_in_map = self._trusted()[0]
        return base_in_map is not None and grid.looks_like(self._table.grid, base_in_map.pose)

    def on_another_map(self, table: RayTable) -> Localizer:
        successor = Localizer(table, self._predictor, self._settings)
        if self.would_hold_on(table.grid):
            successor.reset(*self._trusted())
        return successor

    def process(self, frame: Frame) -> Estimate:
        """The pose at this frame, carried by odometry between updates."""
        self.follow(frame)
        if self.is_due(frame):
            self.update(frame)
        step = odometry_step(self.last.frame.base_in_odom, frame.base_in_odom, self._settings)
        return Estimate(self.last.base_in_map.moved(step), self.last.localized)

    @stage("tracks")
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
        if self._tracker is None:
            return True
        before, now = self.last.frame.base_in_odom, frame.base_in_odom
        pan = frame.camera_in_odom.angle_to(self.last.frame.camera_in_odom)
        return (
            max(abs(now.x - before.x), abs(now.y - before.y)) > self._settings.update_min_d
            or max(now.angle_to(before), pan) > self._settings.update_min_a
        )

    def update(self, frame: Frame) -> Update:
        """The costly step, on the frame that `follow` saw last."""
        prediction, parallax = self._predict(frame), self._triangulate()
        rays = self._rays(prediction, parallax)
        belief, tracker, sighting = self._move(frame, parallax, rays)
        belief = self._match(belief, rays, sighting.weight * _RAYS_IN_A_ROW)
        belief, candidates = self._disambiguate(belief, prediction, sighting.weight * _DPM_IN_A_ROW)
        with stage("fit"):
            camera_in_plan, self._tracker = tracker.update(belief, sighting), tracker
        found = camera_in_plan, tracker.localized, belief, candidates, sighting, parallax
        self.last = Update(frame, *found, lambda: search(self._table, rays).dafpm())
        return self.last

    def locate_alone(self, frame: Frame) -> Estimate:
        """The paper's method: one image, no odometry and no memory."""
        prediction, parallax = self._predict(frame), Parallax()
        sighting = Sighting(_NO_STEP, self._rays(prediction, parallax), 1.0)
        belief, dafpm, candidates = self.believe_alone(prediction)
        with stage("fit"):
            camera_in_plan, self._tracker = belief.with_rivals(belief.densest()), None
        found = camera_in_plan, False, belief, candidates, sighting, parallax
        self.last = Update(frame, *found, lambda: dafpm)
        return Estimate(self.last.base_in_map, False)

    def believe_alone(
        self, prediction: Prediction | None
    ) -> tuple[Volume, Volume, Candidates | None]:
        """Where one image puts the camera, its DAFPM, and the places that were compared."""
        with stage("matching"):
            table = self._table
            dafpm = dafpm_alone(table, prediction) if prediction else search(table, None).dafpm()
        belief, candidates = self._disambiguate(dafpm, prediction, _DPM_ALONE)
        return belief, dafpm, candidates

    @stage("networks")
    def _predict(self, frame: Frame) -> Prediction | None:
        return self._predictor.predict(frame) if self._predictor else None

    @stage("parallax")
    def _triangulate(self) -> Parallax:
        self._tracks.keep_as_keyframe()
        return triangulate(self._tracks)

    @stage("rays")
    def _rays(self, prediction: Prediction | None, parallax: Parallax) -> Rays | None:
        if prediction is not None:
            return fuse(prediction.view, prediction, parallax)
        return fuse(self._tracks.view, None, parallax) if len(parallax.points) else None

    @stage("motion")
    def _move(
        self, frame: Frame, parallax: Parallax, rays: Rays | None
    ) -> tuple[Volume, Tracker, Sighting]:
        """The belief before this image counts."""
        if self._tracker is not None:
            step = camera_step(self.last.frame, frame, parallax, self._settings)
            belief = moved(self.last.belief, step, self._tracker.trusted_pose)
            return belief, self._tracker, Sighting(step, rays, novelty(step))
        if given := self._given_camera_in_plan(frame):
            belief = belief_around(self._table.grid, given)
        else:
            belief = Volume.uniform(search(self._table, rays).places)
        return belief, Tracker(self._table, given), Sighting(_NO_STEP, rays, 1.0)

    @stage("matching")
    def _match(self, belief: Volume, rays: Rays | None, weight: float) -> Volume:
        if rays is None:
            return belief
        scores = match_places(self._table, belief.places, rays, belief.first_heading)
        return belief.times(scores.mul_(weight).exp_())

    @stage("disambiguation")
    def _disambiguate(
        self, belief: Volume, prediction: Prediction | None, weight: float
    ) -> tuple[Volume, Candidates | None]:
        count, trust = self._settings.candidates, self._settings.disambiguation_weight
        if prediction is None or self._disambiguator is None or trust == 0:
            return belief, None
        candidates = self._disambiguator.compare(belief.modes(count), prediction.embedding)
        return candidates.fused_with(belief, weight * trust), candidates

    def _trusted(self) -> tuple[UncertainPose | None, Pose | None]:
        """The base in the map, if that can be trusted, and what odometry read there."""
        if self._tracker is None:
            return self._given, self._given_in_odom
        return self.last.base_in_map if self.last.localized else None, self.last.frame.base_in_odom

    def _given_camera_in_plan(self, frame: Frame) -> UncertainPose | None:
        if self._given is None:
            return None
        base_in_map = UncertainPose(self._given.pose, self._given.covariance + _MIN_INITIAL_SPREAD)
        if self._given_in_odom is not None:
            since = odometry_step(self._given_in_odom, frame.base_in_odom, self._settings)
            if since.pose.distance_to(Pose()) > MAX_STEP_M:
                _log.warning("odometry went too far since the given pose: searching the whole map")
                return None
            base_in_map = base_in_map.moved(since)
        camera_in_map = base_in_map.then(frame.mount.camera_in_base)
        return camera_in_map.seen_from(self._table.grid.plan.plan_in_map.inverse())
