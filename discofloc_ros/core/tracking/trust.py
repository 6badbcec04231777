"""Whether a robot may act on the tracked place.

Winning the belief is not enough: on another building's map some place wins too. The images must
also fit that place about as well as they would fit the right one.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from discofloc_ros.core.constants import FITTED, RecallRules, TrustRules
from discofloc_ros.core.tracking.hypothesis import Hypothesis, LogRatio
from discofloc_ros.core.trouble import Trouble

_MOST_LEAD = 3.0


@dataclass
class Trust:
    """The record of one place, for as long as it is tracked. `trouble` is why it is not trusted.

    A place that has proven itself needs no second proof after a passing doubt. It is `confirmed`
    once the plan has borne it out, which an initial pose or a memory alone has not.
    """

    rules: TrustRules = FITTED.trust
    trouble: Trouble | None = Trouble.SEARCHING
    suspicion: float = 1.0
    cusum_nats: float = 0.0
    mirror_lead_nats: float = -math.inf
    confirmed: bool = False
    _recall_lead: float = -math.inf
    _evidence_nats: float = 0.0
    _recent: LogRatio = LogRatio()
    _has_led: bool = False
    _proven: bool = False
    _probation_nats: float = 0.0

    @classmethod
    def given(cls, rules: TrustRules = FITTED.trust) -> Trust:
        """Of a place that is believed until the images speak against it."""
        return cls(rules, None, cusum_nats=rules.cusum_head_start_nats, _proven=True)

    @property
    def localized(self) -> bool:
        return self.trouble is None

    @property
    def is_recalled(self) -> bool:
        return self._recall_lead >= 0

    def note_recall(self, score: float, novelty: float, rules: RecallRules) -> None:
        """One good sighting proves a place, and so does a run of fair ones."""
        gain = novelty * rules.score_per_view * max(score - rules.neutral_score, -_MOST_LEAD)
        self._recall_lead = min(
            max(score - rules.proving_score, self._recall_lead + gain), _MOST_LEAD
        )

    def note(self, ratio: LogRatio) -> None:
        rules, (observed, expected) = self.rules, ratio
        kept = math.exp(-expected / rules.agreement_memory_nats)
        self._recent = LogRatio(
            kept * self._recent.observed + observed, kept * self._recent.expected + expected
        )
        self._evidence_nats += expected
        self._probation_nats -= expected
        cusum_nats = self.cusum_nats + rules.poor_agreement * expected - observed
        self.cusum_nats = min(max(0, cusum_nats), rules.cusum_limit_nats)

    def interrupt(self) -> None:
        """The robot may have been carried, so the place must agree with some new images."""
        self.trouble, self._recent = Trouble.VIEW_CHANGED, LogRatio()
        self._probation_nats, self._recall_lead = self.rules.probation_nats, -math.inf
        self.confirmed = False

    def judge(self, hypothesis: Hypothesis, mass: float, near_mass: float) -> None:
        """`mass` is the belief's probability around the place, and `near_mass` that within 1 m."""
        rules = self.rules
        lasted = self._evidence_nats / (rules.evidence_needed_nats * self.suspicion)
        self._has_led |= (
            mass > rules.leading_mass and self._evidence_nats > rules.evidence_needed_nats / 2
        )
        needed = np.interp(lasted, (1, 3), (rules.agreement_needed, rules.agreement_needed_later))
        agrees = self._recent.observed > needed * self._recent.expected and self.cusum_nats < 1
        # On a wrong map, the map and its mirror image fit about equally well.
        is_long = lasted > np.interp(
            self.mirror_lead_nats,
            (-rules.mirror_beaten_nats, -rules.mirror_tied_nats),
            (1, rules.longer_in_a_tie),
        )
        wins = near_mass > rules.winning_near_mass
        most_scale_error = rules.scale_error_to_end if self._proven else rules.scale_error_to_begin
        most_lead = (
            rules.mirror_lead_to_end_nats if self.localized else rules.mirror_lead_to_begin_nats
        )
        if self.trouble is Trouble.MIRRORED:
            most_lead = rules.mirror_lead_once_ahead_nats
        is_to_scale = abs(hypothesis.log_scale_of_the_images) < rules.scale_error_of_the_images
        if self.mirror_lead_nats > most_lead:
            # Early in a search the lead wanders, and the user need not hear of it.
            is_clear = lasted > 1 or self.mirror_lead_nats > 2 * rules.mirror_lead_to_end_nats
            self.trouble = Trouble.MIRRORED if is_clear else self.trouble or Trouble.MIRRORED
        elif abs(hypothesis.log_scale) > most_scale_error:
            self.trouble, self._proven = Trouble.SCALE, False
        elif self.cusum_nats >= rules.cusum_limit_nats and self._proven:
            self.trouble, self._proven = Trouble.MISMATCH, False
        elif self.localized:
            holds = mass > rules.lost_mass and near_mass > rules.lost_near_mass
            self.trouble, self._proven = None if holds else Trouble.AMBIGUOUS, holds or lasted > 1
            self.suspicion = 1.0 if lasted > 3 else self.suspicion
        elif self.is_recalled and wins and self.cusum_nats < rules.cusum_limit_nats / 2:
            self.trouble, self._proven = None, True
        elif self._proven:
            leads = mass > rules.winning_near_mass and near_mass > rules.resuming_near_mass
            if (
                leads
                and self._probation_nats <= 0
                and (agrees or self.trouble is Trouble.AMBIGUOUS)
            ):
                self.trouble = None
        elif wins and agrees and is_long and is_to_scale and self._probation_nats <= 0:
            self.trouble, self._proven = None, True
        long_enough = lasted > rules.evidence_share_if_recalled if self.is_recalled else is_long
        is_borne_out = self.localized and wins and bool(agrees and long_enough)
        may_be_mirrored = self.trouble is Trouble.MIRRORED
        self.confirmed = self._proven and not may_be_mirrored and (self.confirmed or is_borne_out)

    def for_another_place(self) -> Trust:
        step = self.rules.suspicion_step if self._has_led else 1
        suspicion = min(self.suspicion * step, self.rules.most_suspicion)
        return Trust(self.rules, self.trouble or Trouble.AMBIGUOUS, suspicion)
