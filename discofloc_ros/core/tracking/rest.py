"""When a sure robot may do without the networks, and how much the next image then counts."""

from __future__ import annotations

from discofloc_ros.core.constants import Constants
from discofloc_ros.core.tracking.tracker import Tracker


class Rest:
    """`is_allowed` holds for the next update, and depends on nothing that comes after the last."""

    def __init__(self, constants: Constants) -> None:
        self._rules, self._most_novelty = constants.rest, constants.evidence.most_novelty
        self.is_allowed = False
        self._left, self._novelty = 0, 0.0

    def weight_after(self, novelty: float, rests: bool) -> float:
        """Neighbouring images repeat each other's errors, so one can stand for those left out."""
        total = self._novelty + novelty
        self._novelty = total if rests else 0.0
        return 0.0 if rests else min(total, self._most_novelty)

    def note(self, tracker: Tracker, rested: bool, is_learning: bool) -> None:
        """A robot that `is_learning` needs every view of a place that it does not remember."""
        rules, trust, (observation, place, _) = self._rules, tracker.trust, tracker.last
        if rested:
            self._left -= 1
        elif any(one.score > rules.remembered_score for one in place.fitting(observation.recalled)):
            self._left = rules.updates_if_remembered
        else:
            self._left = 0 if is_learning or observation.rays is None else rules.updates
        is_sure = trust.localized and trust.confirmed and trust.cusum_nats < rules.most_cusum_nats
        is_sharp = place.camera_in_plan.sigma_m < rules.most_sigma_m
        self.is_allowed = self._left > 0 and is_sure and is_sharp
