"""Follows the belief's best place, and decides whether a robot may act on it."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from discofloc_ros.geometry.pose import UncertainPose
from discofloc_ros.matching.ray_table import RayTable
from discofloc_ros.matching.volume import Volume
from discofloc_ros.tracking.fit import Fit, Sighting, refit

RECENT_UPDATES = 20
_WON, _LOST = 0.98, 0.2
_MIN_EVIDENCE = 12.0
_GOOD, _BAD, _SLACK = 0.75, 0.4, 3.0
_MAX_SPREAD_M = 0.7
_SYSTEMATIC = np.diag([0.05, 0.05, 0.015]) ** 2


class Tracker:
    def __init__(self, table: RayTable, given: UncertainPose | None = None) -> None:
        """`given` is an initial pose of the camera in the plan, trusted until contradicted."""
        self._table = table
        self._recent: deque[Sighting] = deque(maxlen=RECENT_UPDATES)
        self._fit = Fit.starting_at(given) if given else None
        self._agreements: deque[tuple[float, float]] = deque(maxlen=RECENT_UPDATES)
        self.localized = given is not None

    def update(self, belief: Volume, sighting: Sighting) -> UncertainPose:
        """The camera in the plan, with a covariance that spans the rival places too."""
        self._recent.append(sighting)
        best, best_mass = belief.best()
        mass = 0.0
        if self._fit is not None:
            self._fit = self._fit.after(sighting, self._table)
            self._agreements.append(self._fit.agreement)
            mass = belief.around(self._fit.pose)[1]
        if self._fit is None or mass < best_mass * (_LOST if self.localized else 0.7):
            self.localized = False
            recent = list(self._recent) if best_mass > 0.3 else []
            fits = refit(best, recent, self._table)
            self._fit = fits[-1] if fits else Fit.starting_at(best)
            self._agreements = deque((fit.agreement for fit in fits), RECENT_UPDATES)
            mass = belief.around(self._fit.pose)[1]
        else:
            self._judge(mass, self._fit)
        pose, covariance = self._fit.camera_in_plan
        self.mass = mass
        return UncertainPose(pose, mass * covariance + belief.scatter_beyond(pose) + _SYSTEMATIC)

    def _judge(self, mass: float, fit: Fit) -> None:
        found, due = np.sum(self._agreements, axis=0)
        sharp = math.sqrt(np.linalg.eigvalsh(fit.covariance[:2, :2])[-1]) < _MAX_SPREAD_M
        if self.localized:
            self.localized = bool(mass > _LOST and found > _BAD * due - _SLACK and sharp)
        else:
            self.localized = bool(
                mass > _WON and found > _GOOD * due and due > _MIN_EVIDENCE and sharp
            )
