"""Follows one place of the belief smoothly, and changes place only when the belief does."""

from __future__ import annotations

from collections import deque

from discofloc_ros.core.constants import FITTED, Constants
from discofloc_ros.core.geometry.pose import Pose, UncertainPose
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.matching.volume import Volume
from discofloc_ros.core.tracking.hypothesis import Hypothesis, Observation, leading_to
from discofloc_ros.core.tracking.smoothing import Filtered
from discofloc_ros.core.tracking.trust import Trust


class Tracker:
    last: Filtered

    def __init__(
        self, table: RayTable, constants: Constants = FITTED, given: UncertainPose | None = None
    ) -> None:
        """`given` is an initial pose of the camera in the plan, trusted until contradicted."""
        self._table, self._constants, self._rules = table, constants, constants.tracker
        self._recent: deque[Observation] = deque(maxlen=self._rules.recent_updates)
        self.hypothesis = Hypothesis.starting_at(given, constants) if given else None
        self.trust = Trust.given(constants.trust) if given else Trust(constants.trust)

    @property
    def trusted_pose(self) -> Pose | None:
        """Of the camera in the plan."""
        return self.hypothesis.pose if self.hypothesis and self.trust.localized else None

    def update(
        self, belief: Volume, observation: Observation, peak: Pose | None = None
    ) -> UncertainPose:
        """The camera in the plan, whose covariance spans the rival places until it is trusted."""
        self._recent.append(observation)
        rules, (best, best_mass) = self._rules, belief.best(peak)
        tracked = self.hypothesis and self.hypothesis.after(observation, self._table)
        near_mass = belief.around(tracked.pose)[1] if tracked else 0.0
        follows = tracked is not None and near_mass >= rules.overtaken_share * best_mass
        if tracked is None or not follows:
            tracked = self._change_place(best, best_mass)
            if self.trust.is_recalled:
                self._judge(tracked, belief, belief.around(tracked.pose)[1])
        else:
            self._note(tracked, observation)
            self._judge(tracked, belief, near_mass)
        self.hypothesis, self.last = tracked, Filtered(observation, tracked, follows)
        place = self._reported(tracked)
        return place if self.trust.localized else belief.with_rivals(place)

    def carry(self, observation: Observation) -> UncertainPose:
        """In place of `update`, for a trusted pose and a step without rays."""
        assert self.hypothesis is not None
        self._recent.append(observation)
        self.hypothesis = self.hypothesis.after(observation, self._table)
        self.last = Filtered(observation, self.hypothesis, True)
        return self._reported(self.hypothesis)

    def _reported(self, tracked: Hypothesis) -> UncertainPose:
        rules = self._rules
        return tracked.camera_in_plan.widened(rules.systematic_sigma_m, rules.systematic_sigma_rad)

    def _change_place(self, best: UncertainPose, mass: float) -> Hypothesis:
        self.trust = self.trust.for_another_place()
        if mass <= self._rules.refine_again_mass:
            return Hypothesis.starting_at(best, self._constants)
        history = leading_to(best, self._recent, self._table, self._constants)
        for hypothesis, observation in zip(history, self._recent, strict=True):
            self._note(hypothesis, observation)
        return history[-1]

    def _note(self, hypothesis: Hypothesis, observation: Observation) -> None:
        self.trust.note(hypothesis.log_ratio)
        if observation.rays is not None:
            score = max((one.score for one in hypothesis.fitting(observation.recalled)), default=0)
            self.trust.note_recall(score, observation.weight, self._constants.recall)

    def _judge(self, hypothesis: Hypothesis, belief: Volume, near_mass: float) -> None:
        mass = belief.around(hypothesis.pose, self._rules.same_place_m)[1]
        self.trust.judge(hypothesis, mass, near_mass)
