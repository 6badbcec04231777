"""Whether a robot may act on the tracked place.

Winning the belief is not enough: on another building's map some place wins too. The images must
also fit that place about as well as they would fit the right one.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from discofloc_ros.core.constants import FITTED, TrustRules
from discofloc_ros.core.geometry.pose import UncertainPose
from discofloc_ros.core.tracking.hypothesis import LogRatio


@dataclass
class Trust:
    """The record of one place, for as long as it is tracked."""

    rules: TrustRules = FITTED.trust
    localized: bool = False
    suspicion: float = 1.0
    cusum_nats: float = 0.0
    _evidence_nats: float = 0.0
    _recent: LogRatio = LogRatio()
    _has_led: bool = False

    def note(self, ratio: LogRatio) -> None:
        rules, (observed, expected) = self.rules, ratio
        kept = math.exp(-expected / rules.agreement_memory_nats)
        self._recent = LogRatio(
            kept * self._recent.observed + observed, kept * self._recent.expected + expected
        )
        self._evidence_nats += expected
        cusum_nats = self.cusum_nats + rules.poor_agreement * expected - observed
        self.cusum_nats = min(max(0, cusum_nats), rules.cusum_limit_nats)

    def judge(self, place: UncertainPose, mass: float, near_mass: float) -> None:
        """`mass` is the belief's probability around the place, and `near_mass` that within 1 m."""
        rules, sigma_m = self.rules, place.sigma_m
        lasted = self._evidence_nats / (rules.evidence_needed_nats * self.suspicion)
        self._has_led |= (
            mass > rules.leading_mass and self._evidence_nats > rules.evidence_needed_nats / 2
        )
        if self.localized:
            holds = mass > rules.lost_mass and sigma_m < rules.vague_sigma_m
            self.localized = holds and self.cusum_nats < rules.cusum_limit_nats
            if self.localized and lasted > 3:
                self.suspicion = 1.0
            return
        needed = np.interp(lasted, (1, 3), (rules.agreement_needed, rules.agreement_needed_later))
        agrees = self._recent.observed > needed * self._recent.expected and self.cusum_nats < 1
        wins = mass > rules.winning_mass and near_mass > rules.winning_near_mass
        self.localized = bool(wins and sigma_m < rules.sharp_sigma_m and lasted > 1 and agrees)

    def for_another_place(self) -> Trust:
        step = self.rules.suspicion_step if self._has_led else 1
        return Trust(self.rules, suspicion=min(self.suspicion * step, self.rules.most_suspicion))
