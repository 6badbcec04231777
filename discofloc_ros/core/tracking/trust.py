"""Whether a robot may act on the tracked place.

Winning the belief is not enough: on another building's map some place wins too. The images must
also fit that place about as well as they would fit the right one. Both are in units of the rays'
mean log likelihood, of which one update with a clear view is due about 1.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from discofloc_ros.core.tracking.refinement import Fit

_WON, _LEADING, _LOST = 0.998, 0.8, 0.2
_CLOSE, _SHARP_M, _VAGUE_M = 0.995, 0.5, 1.0
_EVIDENCE_NEEDED = 45.0
# The share of its due that a place must reach; less once it has lasted three times as long.
_AGREEMENT_NEEDED = 0.92, 0.77
_AGREEMENT_MEMORY = 60.0
# Misfit adds up while less than this share is reached, and ends a fix at the limit.
_POOR_AGREEMENT, _MISFIT_LIMIT = 0.42, 5.0
# Each leader that falls makes the map more suspect, and the next place must last longer.
_SUSPICION_STEP, _MAX_SUSPICION = 1.5, 2.5


@dataclass
class Trust:
    """The record of one place, for as long as it is tracked."""

    localized: bool = False
    suspicion: float = 1.0
    _evidence: float = 0.0
    _found: float = 0.0
    _due: float = 0.0
    misfit: float = 0.0
    _has_led: bool = False

    def note(self, fit: Fit) -> None:
        found, due = fit.agreement
        kept = math.exp(-due / _AGREEMENT_MEMORY)
        self._found, self._due = kept * self._found + found, kept * self._due + due
        self._evidence += due
        self.misfit = min(max(0, self.misfit + _POOR_AGREEMENT * due - found), _MISFIT_LIMIT)

    def judge(self, fit: Fit, mass: float, close_mass: float) -> None:
        """`mass` is the belief's probability around the fit, and `close_mass` that within 1 m."""
        spread_m = math.sqrt(np.linalg.eigvalsh(fit.covariance[:2, :2])[-1])
        lasted = self._evidence / (_EVIDENCE_NEEDED * self.suspicion)
        self._has_led |= mass > _LEADING and self._evidence > _EVIDENCE_NEEDED / 2
        if self.localized:
            self.localized = mass > _LOST and spread_m < _VAGUE_M and self.misfit < _MISFIT_LIMIT
            if self.localized and lasted > 3:
                self.suspicion = 1.0
        else:
            agrees = self._found > np.interp(lasted, (1, 3), _AGREEMENT_NEEDED) * self._due
            won = mass > _WON and close_mass > _CLOSE and spread_m < _SHARP_M
            self.localized = bool(won and lasted > 1 and agrees and self.misfit < 1)

    def for_another_place(self) -> Trust:
        step = _SUSPICION_STEP if self._has_led else 1
        return Trust(suspicion=min(self.suspicion * step, _MAX_SUSPICION))
