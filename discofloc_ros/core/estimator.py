"""The estimator: measurements in, poses out. It never sees a pixel."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial

import torch

from discofloc_ros.core.constants import FITTED, Constants
from discofloc_ros.core.errors import InputError
from discofloc_ros.core.estimate import Estimate, Update
from discofloc_ros.core.geometry.pose import NEAR_M, NEAR_RAD, NO_STEP, Pose, UncertainPose
from discofloc_ros.core.matching.disambiguation import Candidates, Disambiguator
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.matching.rays import Rays, for_the_map, fuse
from discofloc_ros.core.matching.scores import match_places
from discofloc_ros.core.matching.search import search
from discofloc_ros.core.matching.single_image import dafpm_alone
from discofloc_ros.core.matching.volume import Volume
from discofloc_ros.core.measurement import Depths, Measurement
from discofloc_ros.core.memory.learning import Learner, Moment
from discofloc_ros.core.memory.memory import Memory
from discofloc_ros.core.memory.recall import Recall
from discofloc_ros.core.perception.prediction import Prediction, Predictor
from discofloc_ros.core.settings import Settings
from discofloc_ros.core.timing import stage
from discofloc_ros.core.tracking.belief import belief_around, propagated, weighed, with_kidnapping
from discofloc_ros.core.tracking.claim import claimed_places
from discofloc_ros.core.tracking.hypothesis import Observation
from discofloc_ros.core.tracking.mirror import MirrorTest
from discofloc_ros.core.tracking.motion import base_step, camera_step, novelty
from discofloc_ros.core.tracking.rest import Rest
from discofloc_ros.core.tracking.tracker import Tracker
from discofloc_ros.core.trouble import Trouble

# While these last, nothing ties the pose to odometry.
_VOIDING = Trouble.VIEW_CHANGED, Trouble.MISTIMED
# A trusted robot watches only its surroundings, unless it recalls a place as far away as this.
_FAR_M = 5.0


class Estimator:
    last: Update
    last_seen: Update

    def __init__(
        self,
        table: RayTable,
        predictor: Predictor | None,
        settings: Settings,
        constants: Constants = FITTED,
        memory: Memory | None = None,
    ) -> None:
        """Of the `predictor`, only the half that looks at the plan is used."""
        constants = for_the_map(constants, table.grid, settings.map_shows)
        self.table, self._settings, self._constants = table, settings, constants
        self._disambiguator = (
            Disambiguator(table.grid, predictor)
            if predictor and settings.disambiguation_weight
            else None
        )
        self._recall = None if memory is None else Recall(memory, table, constants.recall)
        self.learner: Learner | None = None
        if memory is not None and memory.learn:
            self.learner = Learner(memory, table, constants.recall)
        self._trusted: tuple[UncertainPose | None, Pose | None] = None, None
        self.reset()

    def reset(
        self, base_in_map: UncertainPose | None = None, base_in_odom: Pose | None = None
    ) -> None:
        if base_in_map is not None and not self.table.grid.reaches(base_in_map.pose):
            x, y, _ = base_in_map.pose
            raise InputError(f"the initial pose ({x:g}, {y:g}) is not on the map's floor")
        if self.learner:
            ours, there = self._trusted
            if base_in_map and ours:
                since = there.inverse() @ base_in_odom if there and base_in_odom else Pose()
                self.learner.note_initial_pose(base_in_map.pose, ours.pose @ since)
            self.learner.finish()
        self._trusted = base_in_map, base_in_odom
        self._tracker: Tracker | None = None
        self._mirror: MirrorTest | None = None
        self._rest = Rest(self._constants.rest)

    @property
    def may_rest(self) -> bool:
        """Whether the next update will ignore the networks, where they are optional."""
        return self._rest.is_allowed and self._mirror is None and self._trusted[0] is not None

    def trusted(self) -> tuple[UncertainPose | None, Pose | None]:
        """The base in the map, if that can be trusted, and what odometry read there."""
        return self._trusted

    def estimate(self, measurement: Measurement) -> Estimate:
        """The pose at this measurement, carried by dead reckoning between updates."""
        depths = measurement.depths
        if depths is not None and depths.optional and self.may_rest:
            self.last = self._rested(measurement, Depths(None, depths.parallax, None, None, True))
        elif depths is not None:
            self.last = self.last_seen = self._update(measurement, depths)
        base_in_map, updated = self.last.base_in_map, self.last.measurement
        if updated is not measurement:
            step = base_step(updated, measurement, self._settings, self._constants.motion)
            base_in_map = base_in_map.propagated(step)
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
        self.last = self.last_seen = Update(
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
                dafpm_alone(self.table, prediction, constants)
                if prediction
                else _dafpm(self.table, None, constants)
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
            if focus := self._ask_memory(self._tracker, depths, NO_STEP, continues):
                belief = propagated(belief, NO_STEP, None, self._constants.motion, focus)
                scores = self._match(belief, rays)
        else:
            belief, observation = self._propagate(self._tracker, measurement, depths, rays)
            scores, weight = self._match(belief, rays), observation.weight
        power, log_evidence = weight * evidence.rays_in_sequence, torch.zeros(())
        if scores is not None:
            belief, log_evidence = weighed(belief, scores, power)
        if self._mirror is not None:
            with stage("mirror"):
                self._mirror.update(observation, power, float(log_evidence))
            self._tracker.trust.mirror_lead_nats = self._mirror.lead_nats
        if self._recall:
            with stage("weighing the recall"):
                belief, recalled = self._recall.weigh(belief, observation.weight)
            observation = replace(observation, recalled=recalled)
        dpm_power = weight * evidence.dpm_in_sequence * self._settings.disambiguation_weight
        belief, candidates = self._disambiguate(belief, depths.prediction, dpm_power)
        with stage("fit"):
            peak = candidates.likeliest(dpm_power) if candidates else None
            camera_in_plan = self._tracker.update(belief, observation, peak)
        localized = self._tracker.trust.localized
        if localized and self._mirror and self._mirror.is_over:
            self._mirror, self._tracker.trust.mirror_lead_nats = None, -math.inf
        if self.learner and self._recall:
            with stage("learning"):
                moment = Moment(self._tracker.last, depths, self._recall.sightings)
                self.learner.note(moment, self._tracker.trust, continues)
        self._rest.note(self._tracker, False, self.learner is not None)
        # No method of ours: that cycle would keep an old map's table alive until a full collection.
        make_dafpm = partial(_dafpm, self.table, rays, self._constants)
        outcome = camera_in_plan, localized, belief, candidates, observation
        return Update(measurement, continues, *outcome, make_dafpm, self._tracker.last)

    def _rested(self, measurement: Measurement, depths: Depths) -> Update:
        """Only the tracked pose moves on. The belief catches up at the next update."""
        tracker, last = self._tracker, self.last
        assert tracker is not None
        step = camera_step(last.measurement, measurement, self._settings, self._constants.motion)
        camera_in_plan = tracker.carry(observation := Observation(step, None, 0.0))
        if self.learner:
            self.learner.note(Moment(tracker.last, depths, []), tracker.trust, True)
        is_learning = self.learner and self.learner.lacks_the_view_from(camera_in_plan.pose)
        self._rest.note(tracker, True, bool(is_learning))
        outcome = camera_in_plan, True, last.belief, None, observation, last.make_dafpm
        return Update(replace(measurement, depths=depths), True, *outcome, tracker.last, True)

    def _propagate(
        self, tracker: Tracker, measurement: Measurement, depths: Depths, rays: Rays | None
    ) -> tuple[Volume, Observation]:
        motion, cut = self._constants.motion, measurement.doubt.cut
        step = camera_step(self.last.measurement, measurement, self._settings, motion)
        if cut:
            tracker.trust.interrupt()
        focus, tracked = self._ask_memory(tracker, depths, step, not cut), tracker.trusted_pose
        if tracked and any(tracked.distance_to(place) > _FAR_M for place in focus):
            tracked = None
        unseen = self._rest.step.propagated(step)
        with stage("motion"):
            tracked = tracked and tracked @ self._rest.step.pose.inverse()
            belief = propagated(self.last.belief, unseen, tracked, motion, focus)
            if cut:
                belief = with_kidnapping(belief, motion.kidnap_chance_after_a_cut)
        return belief, Observation(step, rays, novelty(unseen.pose, self._constants.evidence))

    def _ask_memory(
        self, tracker: Tracker, depths: Depths, step: UncertainPose, continues: bool
    ) -> list[Pose]:
        """The places that it raises. A look-alike elsewhere must not unseat a confirmed fix."""
        if self._recall is None:
            return []
        if not continues:
            self._recall.begin_afresh()
        expected = tracker.hypothesis.pose @ step.pose if tracker.hypothesis else None
        with stage("recall"):
            self._recall.ask(
                depths, expected, not (tracker.trust.localized and tracker.trust.confirmed)
            )
        return self._recall.focus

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


def _dafpm(table: RayTable, rays: Rays | None, constants: Constants) -> Volume:
    return search(table, rays).dafpm(constants.evidence.rays_alone)
