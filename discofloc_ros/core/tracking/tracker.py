"""Follows one place of the belief smoothly, and changes place only when the belief does."""

from __future__ import annotations

from collections import deque

import numpy as np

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
        self._trust = Trust(constants.trust, localized=given is not None)

    @property
    def localized(self) -> bool:
        return self._trust.localized

    @property
    def trusted_pose(self) -> Pose | None:
        """Of the camera in the plan."""
        return self._hypothesis.pose if self._hypothesis and self.localized else None

    def update(self, belief: Volume, observation: Observation) -> UncertainPose:
        """The camera in the plan, with a covariance that spans the rival places too."""
        self._recent.append(observation)
        rules, (best, best_mass) = self._rules, belief.best()
        tracked = self._hypothesis and self._hypothesis.after(observation, self._table)
        share = rules.overtaken_share_while_localized if self.localized else rules.overtaken_share
        near_mass = belief.around(tracked.pose)[1] if tracked else 0.0
        if tracked is None or near_mass < share * best_mass:
            tracked = self._change_place(best, best_mass)
        else:
            self._trust.note(tracked.log_ratio)
            mass = belief.around(tracked.pose, rules.same_place_m)[1]
            self._trust.judge(tracked.camera_in_plan, mass, near_mass)
        self._hypothesis = tracked
        pose, covariance = belief.with_rivals(tracked.camera_in_plan, rules.same_place_m)
        systematic = np.diag([rules.systematic_sigma_m] * 2 + [rules.systematic_sigma_rad]) ** 2
        return UncertainPose(pose, covariance + systematic)

    def _change_place(self, best: UncertainPose, mass: float) -> Hypothesis:
        self._trust = self._trust.for_another_place()
        if mass <= self._rules.refine_again_mass:
            return Hypothesis.starting_at(best, self._constants)
        history = leading_to(best, self._recent, self._table, self._constants)
        for hypothesis in history:
            self._trust.note(hypothesis.log_ratio)
        return history[-1]
