"""The estimator: measurements in, poses out. It never sees a pixel."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from discofloc_ros.core.constants import FITTED, Constants
from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.pose import MAX_STEP_M, NO_STEP, Pose, UncertainPose
from discofloc_ros.core.matching.disambiguation import Candidates, Disambiguator
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.matching.rays import Rays, fuse
from discofloc_ros.core.matching.scores import match_places
from discofloc_ros.core.matching.search import search
from discofloc_ros.core.matching.single_image import dafpm_alone
from discofloc_ros.core.matching.volume import Volume
from discofloc_ros.core.measurement import Depths, Measurement
from discofloc_ros.core.perception.prediction import Prediction, Predictor
from discofloc_ros.core.settings import Settings
from discofloc_ros.core.timing import stage
from discofloc_ros.core.tracking.belief import belief_around, propagated
from discofloc_ros.core.tracking.hypothesis import Observation
from discofloc_ros.core.tracking.motion import camera_step, novelty, odometry_step
from discofloc_ros.core.tracking.tracker import Tracker

_log = logging.getLogger(__name__)


class Estimate(NamedTuple):
    """Where the robot's base is. A robot may act on the pose only while it is `localized`."""

    base_in_map: UncertainPose
    localized: bool


@dataclass(frozen=True)
class Update:
    """What one costly step found. The volumes are of the camera's pose in the plan frame.

    `continues` is false where the estimator began afresh.
    """

    measurement: Measurement
    continues: bool
    camera_in_plan: UncertainPose
    localized: bool
    belief: Volume
    candidates: Candidates | None
    observation: Observation
    make_dafpm: Callable[[], Volume]

    @cached_property
    def base_in_map(self) -> UncertainPose:
        camera_in_map = self.camera_in_plan.seen_from(self.belief.grid.plan.plan_in_map)
        return camera_in_map.then(self.measurement.camera_in_base.inverse())

    @cached_property
    def dafpm(self) -> Volume:
        """Where these rays alone put the camera. The filter needs none, so it is made on demand."""
        return self.make_dafpm()


class Estimator:
    last: Update

    def __init__(
        self,
        table: RayTable,
        predictor: Predictor | None,
        settings: Settings,
        constants: Constants = FITTED,
    ) -> None:
        """Of the `predictor`, only the half that looks at the plan is used."""
        self.table, self._settings, self._constants = table, settings, constants
        self._disambiguator = Disambiguator(table.grid, predictor) if predictor else None
        self.reset()

    def reset(
        self, base_in_map: UncertainPose | None = None, base_in_odom: Pose | None = None
    ) -> None:
        if base_in_map is not None and not self.table.grid.reaches(base_in_map.pose):
            x, y, _ = base_in_map.pose
            raise InputError(f"the initial pose ({x:g}, {y:g}) is not on the map's floor")
        self._given, self._given_in_odom = base_in_map, base_in_odom
        self._tracker: Tracker | None = None

    def trusted(self) -> tuple[UncertainPose | None, Pose | None]:
        """The base in the map, if that can be trusted, and what odometry read there."""
        if self._tracker is None:
            return self._given, self._given_in_odom
        last = self.last
        return last.base_in_map if last.localized else None, last.measurement.base_in_odom

    def estimate(self, measurement: Measurement) -> Estimate:
        """The pose at this measurement, carried by odometry between updates."""
        if not measurement.continues:
            self.reset()
        if measurement.depths is not None:
            self.last = self._update(measurement, measurement.depths)
        step = self._odometry_step(self.last.measurement.base_in_odom, measurement)
        return Estimate(self.last.base_in_map.propagated(step), self.last.localized)

    def estimate_alone(self, measurement: Measurement) -> Estimate:
        """The paper's method: one image, no odometry and no memory."""
        assert measurement.depths is not None
        self.reset()
        observation = Observation(NO_STEP, self._rays(measurement.depths), 1.0)
        belief, dafpm, candidates = self.believe_alone(measurement.depths.prediction)
        with stage("fit"):
            pose = belief.with_rivals(belief.densest())
        self.last = Update(
            measurement, False, pose, False, belief, candidates, observation, lambda: dafpm
        )
        return Estimate(self.last.base_in_map, False)

    def believe_alone(
        self, prediction: Prediction | None
    ) -> tuple[Volume, Volume, Candidates | None]:
        """Where one image puts the camera, its DAFPM, and the places that were compared."""
        constants = self._constants
        with stage("matching"):
            dafpm = (
                dafpm_alone(self.table, prediction, constants) if prediction else self._dafpm(None)
            )
        belief, candidates = self._disambiguate(dafpm, prediction, constants.evidence.dpm_alone)
        return belief, dafpm, candidates

    def _update(self, measurement: Measurement, depths: Depths) -> Update:
        rays, evidence = self._rays(depths), self._constants.evidence
        continues = self._tracker is not None
        if self._tracker is None:
            observation = Observation(NO_STEP, rays, 1.0)
            self._tracker, belief, scores = self._begin(measurement, rays)
        else:
            with stage("motion"):
                motion = self._constants.motion
                step = camera_step(self.last.measurement, measurement, self._settings, motion)
                observation = Observation(step, rays, novelty(step.pose, evidence))
                belief = propagated(self.last.belief, step, self._tracker.trusted_pose, motion)
            scores = self._match(belief, rays)
        if scores is not None:
            belief = belief.times(
                scores.mul_(observation.weight * evidence.rays_in_sequence).exp_()
            )
        belief, candidates = self._disambiguate(
            belief, depths.prediction, observation.weight * evidence.dpm_in_sequence
        )
        with stage("fit"):
            camera_in_plan = self._tracker.update(belief, observation)
        outcome = camera_in_plan, self._tracker.localized, belief, candidates, observation
        return Update(measurement, continues, *outcome, lambda: self._dafpm(rays))

    def _begin(
        self, measurement: Measurement, rays: Rays | None
    ) -> tuple[Tracker, Volume, torch.Tensor | None]:
        """A new tracker, the belief before the first image counts, and that image's scores."""
        given = self._given_camera_in_plan(measurement)
        tracker = Tracker(self.table, self._constants, given)
        if given is None:
            places, scores = search(self.table, rays)
            return tracker, Volume.uniform(places), scores
        belief = belief_around(self.table.grid, given, self._constants.motion)
        return tracker, belief, self._match(belief, rays)

    @stage("rays")
    def _rays(self, depths: Depths) -> Rays | None:
        prediction, parallax, model = depths.prediction, depths.parallax, self._constants.rays
        if prediction is not None:
            return fuse(prediction.view, prediction, parallax, model)
        return fuse(depths.view, None, parallax, model) if depths.view and parallax else None

    @stage("matching")
    def _match(self, belief: Volume, rays: Rays | None) -> torch.Tensor | None:
        if rays is None:
            return None
        return match_places(self.table, belief.places, rays, belief.first_heading)

    def _dafpm(self, rays: Rays | None) -> Volume:
        return search(self.table, rays).dafpm(self._constants.evidence.rays_alone)

    @stage("disambiguation")
    def _disambiguate(
        self, belief: Volume, prediction: Prediction | None, weight: float
    ) -> tuple[Volume, Candidates | None]:
        count, trust = self._settings.candidates, self._settings.disambiguation_weight
        if prediction is None or self._disambiguator is None or trust == 0:
            return belief, None
        candidates = self._disambiguator.compare(belief.modes(count), prediction.embedding)
        return candidates.fused_with(belief, weight * trust), candidates

    def _odometry_step(self, before_in_odom: Pose, now: Measurement) -> UncertainPose:
        motion = self._constants.motion
        return odometry_step(before_in_odom, now.base_in_odom, self._settings, motion)

    def _given_camera_in_plan(self, measurement: Measurement) -> UncertainPose | None:
        if self._given is None:
            return None
        rules = self._constants.tracker
        least = np.diag([rules.initial_sigma_m] * 2 + [rules.initial_sigma_rad]) ** 2
        base_in_map = UncertainPose(self._given.pose, self._given.covariance + least)
        if self._given_in_odom is not None:
            since = self._odometry_step(self._given_in_odom, measurement)
            if since.pose.distance_to(Pose()) > MAX_STEP_M:
                _log.warning("odometry went too far since the given pose: searching the whole map")
                return None
            base_in_map = base_in_map.propagated(since)
        camera_in_map = base_in_map.then(measurement.camera_in_base)
        return camera_in_map.seen_from(self.table.grid.plan.plan_in_map.inverse())
