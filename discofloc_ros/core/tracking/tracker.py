"""Follows one place of the belief smoothly, and changes place only when the belief does."""

from __future__ import annotations

from collections import deque

from discofloc_ros.core.constants import FITTED, Constants
from discofloc_ros.core.geometry.pose import Pose, UncertainPose
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.matching.volume import Volume
from discofloc_ros.core.tracking.hypothesis import Hypothesis, Observation, leading_to
from discofloc_ros.core.tracking.trust import Trust


class Tracker:
    def __init__(
        self, table: RayTable, constants: Constants = FITTED, given: UncertainPose | None = None
    ) -> None:
        """`given` is an initial pose of the camera in the plan, trusted until contradicted."""
        self._table, self._constants, self._rules = table, constants, constants.tracker
        self._recent: deque[Observation] = deque(maxlen=self._rules.recent_updates)
        self._hypothesis = Hypothesis.starting_at(given, constants) if given else None
        self.trust = Trust.given(constants.trust) if given else Trust(constants.trust)

    @property
    def trusted_pose(self) -> Pose | None:
        """Of the camera in the plan."""
        return self._hypothesis.pose if self._hypothesis and self.trust.localized else None

    def update(
        self, belief: Volume, observation: Observation, peak: Pose | None = None
    ) -> UncertainPose:
        """The camera in the plan, whose covariance spans the rival places until it is trusted."""
        self._recent.append(observation)
        rules, (best, best_mass) = self._rules, belief.best(peak)
        tracked = self._hypothesis and self._hypothesis.after(observation, self._table)
        near_mass = belief.around(tracked.pose)[1] if tracked else 0.0
        if tracked is None or near_mass < rules.overtaken_share * best_mass:
            tracked = self._change_place(best, best_mass)
        else:
            self.trust.note(tracked.log_ratio)
            self.trust.judge(tracked, belief.around(tracked.pose, rules.same_place_m)[1], near_mass)
        self._hypothesis = tracked
        place = tracked.camera_in_plan.widened(rules.systematic_sigma_m, rules.systematic_sigma_rad)
        return place if self.trust.localized else belief.with_rivals(place)

    def _change_place(self, best: UncertainPose, mass: float) -> Hypothesis:
        self.trust = self.trust.for_another_place()
        if mass <= self._rules.refine_again_mass:
            return Hypothesis.starting_at(best, self._constants)
        history = leading_to(best, self._recent, self._table, self._constants)
        for hypothesis in history:
            self.trust.note(hypothesis.log_ratio)
        return history[-1]
