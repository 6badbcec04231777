"""The localizer: frames in, poses out. It knows neither ROS nor files."""

from __future__ import annotations

import logging
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from discofloc_ros.errors import InputError
from discofloc_ros.frame import Frame
from discofloc_ros.geometry.pose import Pose, UncertainPose
from discofloc_ros.matching import single_image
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
from discofloc_ros.tracking.motion import (
    MAX_STEP_M,
    camera_step,
    novelty,
    odometry_leapt,
    odometry_step,
)
from discofloc_ros.tracking.tracker import Tracker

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
    base_in_map: UncertainPose
    localized: bool
    belief: Volume
    rays: Rays | None
    scores: torch.Tensor
    candidates: Candidates | None
    sighting: Sighting | None = None
    parallax: Parallax = field(default_factory=Parallax)

    @cached_property
    def dafpm(self) -> Volume:
        """Where these rays alone put the camera."""
        return single_image.dafpm(self.belief.grid, self.scores, self.belief.first_heading)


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

    def on_another_map(self, table: RayTable) -> Localizer:
        """A localizer that keeps the trusted pose only if the new map looks the same from there."""
        successor = Localizer(table, self._predictor, self._settings)
        base_in_map, base_in_odom = self._given, self._given_in_odom
        if self._tracker is not None:
            base_in_map = self.last.base_in_map if self.last.localized else None
            base_in_odom = self.last.frame.base_in_odom
        if base_in_map is not None and table.looks_like(self._table, base_in_map.pose):
            successor.reset(base_in_map, base_in_odom)
        return successor

    def process(self, frame: Frame) -> Estimate:
        """The pose at this frame, carried by odometry between updates."""
        self.follow(frame)
        if self.is_due(frame):
            self.update(frame)
        step = odometry_step(self.last.frame.base_in_odom, frame.base_in_odom, self._settings)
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
        prediction = self._predictor.predict(frame) if self._predictor else None
        self._tracks.keep_as_keyframe()
        parallax = triangulate(self._tracks)
        rays = self._rays(prediction, parallax)
        if self._tracker is None:
            (belief, tracker), step, weight = self._start(frame), _NO_STEP, 1.0
        else:
            step = camera_step(self.last.frame, frame, parallax, self._settings)
            belief, tracker, weight = moved(self.last.belief, step), self._tracker, novelty(step)
        belief, scores = self._match(belief, rays, weight * _RAYS_IN_A_ROW)
        belief, candidates = self._disambiguate(belief, prediction, weight * _DPM_IN_A_ROW)
        sighting = Sighting(step, rays, weight)
        camera_in_plan = tracker.update(belief, sighting)
        base_in_map, self._tracker = self._base_in_map(camera_in_plan, frame), tracker
        self.last = Update(
            frame,
            base_in_map,
            tracker.localized,
            belief,
            rays,
            scores,
            candidates,
            sighting,
            parallax,
        )
        return self.last

    def locate_alone(self, frame: Frame) -> Estimate:
        """The paper's method: one image, no odometry and no memory."""
        prediction = self._predictor.predict(frame) if self._predictor else None
        rays, (belief, scores, candidates) = (
            self._rays(prediction, Parallax()),
            self.believe_alone(prediction),
        )
        base_in_map = self._base_in_map(belief.with_rivals(belief.densest()), frame)
        self.last = Update(frame, base_in_map, False, belief, rays, scores, candidates)
        self._tracker = None
        return Estimate(base_in_map, False)

    def believe_alone(
        self, prediction: Prediction | None
    ) -> tuple[Volume, torch.Tensor, Candidates | None]:
        """Where one image puts the camera, its rays' scores, and the places that were compared."""
        scores = torch.zeros_like(Volume.uniform(self._table.grid).probability)
        if prediction is not None:
            scores = single_image.match(self._table, prediction)
        dafpm = single_image.dafpm(self._table.grid, scores)
        belief, candidates = self._disambiguate(dafpm, prediction, _DPM_ALONE)
        return belief, scores, candidates

    def _rays(self, prediction: Prediction | None, parallax: Parallax) -> Rays | None:
        if prediction is not None:
            return fuse(prediction.view, prediction, parallax)
        return fuse(self._tracks.view, None, parallax) if len(parallax.points) else None

    def _match(
        self, belief: Volume, rays: Rays | None, weight: float
    ) -> tuple[Volume, torch.Tensor]:
        """The belief after these rays, and their scores."""
        if rays is None:
            return belief, torch.zeros_like(belief.probability)
        scores = match_grid(self._table, rays, belief.first_heading)
        return belief.times((weight * scores).exp()), scores

    def _disambiguate(
        self, belief: Volume, prediction: Prediction | None, weight: float
    ) -> tuple[Volume, Candidates | None]:
        count, trust = self._settings.candidates, self._settings.disambiguation_weight
        if prediction is None or self._disambiguator is None or trust == 0:
            return belief, None
        candidates = self._disambiguator.compare(belief, prediction.embedding, count)
        return candidates.fused_with(belief, weight * trust), candidates

    def _start(self, frame: Frame) -> tuple[Volume, Tracker]:
        if self._given is None:
            return Volume.uniform(self._table.grid), Tracker(self._table)
        base_in_map = UncertainPose(self._given.pose, self._given.covariance + _MIN_INITIAL_SPREAD)
        if self._given_in_odom is not None:
            since = odometry_step(self._given_in_odom, frame.base_in_odom, self._settings)
            if since.pose.distance_to(Pose()) > MAX_STEP_M:
                _log.warning("odometry went too far since the given pose: searching the whole map")
                return Volume.uniform(self._table.grid), Tracker(self._table)
            base_in_map = base_in_map.moved(since)
        camera_in_map = base_in_map.then(frame.mount.camera_in_base)
        camera_in_plan = camera_in_map.seen_from(self._plan.plan_in_map.inverse())
        return belief_around(self._table.grid, camera_in_plan), Tracker(self._table, camera_in_plan)

    def _base_in_map(self, camera_in_plan: UncertainPose, frame: Frame) -> UncertainPose:
        camera_in_map = camera_in_plan.seen_from(self._plan.plan_in_map)
        return camera_in_map.then(frame.mount.camera_in_base.inverse())
