"""The estimator: measurements in, poses out. It never sees a pixel."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import torch

from discofloc_ros.core.constants import FITTED, Constants
from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.pose import NEAR_M, NEAR_RAD, NO_STEP, Pose, UncertainPose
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
from discofloc_ros.core.tracking.belief import belief_around, propagated, weighed, with_kidnapping
from discofloc_ros.core.tracking.claim import claimed_places
from discofloc_ros.core.tracking.hypothesis import Observation
from discofloc_ros.core.tracking.mirror import MirrorTest
from discofloc_ros.core.tracking.motion import base_step, camera_step, novelty
from discofloc_ros.core.tracking.tracker import Tracker
from discofloc_ros.core.trouble import Trouble

# While these last, nothing ties the pose to odometry.
_VOIDING = Trouble.VIEW_CHANGED, Trouble.MISTIMED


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
        self._disambiguator = (
            Disambiguator(table.grid, predictor)
            if predictor and settings.disambiguation_weight
            else None
        )
        self.reset()

    def reset(
        self, base_in_map: UncertainPose | None = None, base_in_odom: Pose | None = None
    ) -> None:
        if base_in_map is not None and not self.table.grid.reaches(base_in_map.pose):
            x, y, _ = base_in_map.pose
            raise InputError(f"the initial pose ({x:g}, {y:g}) is not on the map's floor")
        self._trusted = base_in_map, base_in_odom
        self._tracker: Tracker | None = None
        self._mirror: MirrorTest | None = None

    def trusted(self) -> tuple[UncertainPose | None, Pose | None]:
        """The base in the map, if that can be trusted, and what odometry read there."""
        return self._trusted

    def estimate(self, measurement: Measurement) -> Estimate:
        """The pose at this measurement, carried by dead reckoning between updates."""
        if measurement.depths is not None:
            self.last = self._update(measurement, measurement.depths)
        step = base_step(self.last.measurement, measurement, self._settings, self._constants.motion)
        base_in_map = self.last.base_in_map.propagated(
            step if self.last.measurement is not measurement else NO_STEP
        )
        if (why_not := self._why_not_localized(base_in_map, measurement)) is None:
            self._trusted = base_in_map, measurement.base_in_odom
            return Estimate(base_in_map, True, measurement.trouble)
        self._trusted = None, None
        # The covariance must not say that a pose is good while `localized` says that it is not.
        return Estimate(base_in_map.widened(NEAR_M / 2, NEAR_RAD / 2), False, why_not)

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
        dpm_power = constants.evidence.dpm_alone * self._settings.disambiguation_weight
        belief, candidates = self._disambiguate(dafpm, prediction, dpm_power)
        return belief, dafpm, candidates

    def _update(self, measurement: Measurement, depths: Depths) -> Update:
        rays, evidence = self._rays(depths), self._constants.evidence
        continues = self._tracker is not None and not measurement.doubt.cut
        if self._tracker is None:
            observation, weight = Observation(NO_STEP, rays, 1.0), evidence.first_view
            self._tracker, belief, scores = self._begin(measurement, rays)
        else:
            belief, observation = self._propagate(self._tracker, measurement, rays)
            scores, weight = self._match(belief, rays), observation.weight
        power, log_evidence = weight * evidence.rays_in_sequence, torch.zeros(())
        if scores is not None:
            belief, log_evidence = weighed(belief, scores, power)
        if self._mirror is not None:
            with stage("mirror"):
                self._mirror.update(observation, power, float(log_evidence))
            self._tracker.trust.mirror_lead_nats = self._mirror.lead_nats
        dpm_power = weight * evidence.dpm_in_sequence * self._settings.disambiguation_weight
        belief, candidates = self._disambiguate(belief, depths.prediction, dpm_power)
        with stage("fit"):
            peak = candidates.likeliest(dpm_power) if candidates else None
            camera_in_plan = self._tracker.update(belief, observation, peak)
        localized = self._tracker.trust.localized
        if localized and self._mirror and self._mirror.is_over:
            self._mirror, self._tracker.trust.mirror_lead_nats = None, 0.0
        outcome = camera_in_plan, localized, belief, candidates, observation
        return Update(measurement, continues, *outcome, lambda: self._dafpm(rays))

    @stage("motion")
    def _propagate(
        self, tracker: Tracker, measurement: Measurement, rays: Rays | None
    ) -> tuple[Volume, Observation]:
        motion, cut = self._constants.motion, measurement.doubt.cut
        step = camera_step(self.last.measurement, measurement, self._settings, motion)
        if cut:
            tracker.trust.interrupt()
        belief = propagated(self.last.belief, step, tracker.trusted_pose, motion)
        if cut:
            belief = with_kidnapping(belief, motion.kidnap_chance_after_a_cut)
        return belief, Observation(step, rays, novelty(step.pose, self._constants.evidence))

    def _begin(
        self, measurement: Measurement, rays: Rays | None
    ) -> tuple[Tracker, Volume, torch.Tensor | None]:
        """A new tracker, the belief before the first image counts, and that image's scores."""
        claims = claimed_places(*self._trusted, measurement, self._settings, self._constants)
        if not claims:
            self._mirror = MirrorTest(self.table, self._constants)
            places, scores = search(self.table, rays)
            return Tracker(self.table, self._constants), Volume.uniform(places), scores
        map_in_plan = self.table.grid.plan.plan_in_map.inverse()
        (_, given), *rivals = [(chance, place.seen_from(map_in_plan)) for chance, place in claims]
        belief = belief_around(self.table.grid, given, rivals)
        belief = with_kidnapping(belief, self._constants.claim.elsewhere_chance)
        return Tracker(self.table, self._constants, given), belief, self._match(belief, rays)

    def _why_not_localized(self, pose: UncertainPose, measurement: Measurement) -> Trouble | None:
        assert self._tracker is not None
        rules, trouble = self._constants.trust, measurement.trouble
        if trouble in _VOIDING or measurement.blind_m > rules.most_blind_m:
            return trouble
        if pose.sigma_m > rules.most_sigma_m or pose.sigma_rad > rules.most_sigma_rad:
            return trouble or self._tracker.trust.trouble or Trouble.VAGUE
        return self._tracker.trust.trouble and (trouble or self._tracker.trust.trouble)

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
        self, belief: Volume, prediction: Prediction | None, power: float
    ) -> tuple[Volume, Candidates | None]:
        if prediction is None or self._disambiguator is None:
            return belief, None
        candidates = self._disambiguator.compare(
            belief.modes(self._settings.candidates), prediction.embedding
        )
        return candidates.fused_with(belief, power), candidates
