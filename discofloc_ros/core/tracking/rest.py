"""When a sure robot may do without the networks, and how far it has come without them."""

from __future__ import annotations

from discofloc_ros.core.constants import RestRules
from discofloc_ros.core.geometry.pose import NO_STEP
from discofloc_ros.core.tracking.tracker import Tracker


class Rest:
    """`is_allowed` holds for the next update, and depends on nothing that comes after the last.

    `step` is the camera's since the last update that did not rest.
    """

    def __init__(self, rules: RestRules) -> None:
        self._rules, self._left = rules, 0
        self.is_allowed, self.step = False, NO_STEP

    def note(self, tracker: Tracker, rested: bool, is_learning: bool) -> None:
        """One that `is_learning` needs every view, unless a remembered one bears the pose out."""
        rules, trust, (observation, place, _) = self._rules, tracker.trust, tracker.last
        self.step = self.step.propagated(observation.step) if rested else NO_STEP
        if rested:
            self._left = 0 if is_learning else self._left - 1
        elif any(one.score > rules.remembered_score for one in place.fitting(observation.recalled)):
            self._left = rules.updates_if_remembered
        else:
            self._left = 0 if is_learning or observation.rays is None else rules.updates
        is_sure = trust.localized and trust.confirmed and trust.cusum_nats < rules.most_cusum_nats
        is_sharp = place.camera_in_plan.sigma_m < rules.most_sigma_m
        self.is_allowed = self._left > 0 and is_sure and is_sharp
