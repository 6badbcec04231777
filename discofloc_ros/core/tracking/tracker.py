"""Follows one place of the belief smoothly, and changes place only when the belief does."""

from __future__ import annotations

from collections import deque

import numpy as np

from discofloc_ros.core.geometry.pose import Pose, UncertainPose
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.matching.volume import Volume
from discofloc_ros.core.tracking.refinement import Fit, Sighting, refit
from discofloc_ros.core.tracking.trust import Trust

_UPDATES_REFITTED = 12
# A rival takes over once the tracked place has less than this share of its probability.
_OVERTAKEN, _OVERTAKEN_WHILE_LOCALIZED = 0.6, 0.25
_WORTH_REFITTING = 0.3
# Probability within this distance is not a rival, but doubt that the fit itself states.
_SAME_PLACE_M = 2.5
# Errors of the map and the calibration, which no number of images averages away.
_SYSTEMATIC = np.diag([0.055, 0.055, 0.02]) ** 2


class Tracker:
    def __init__(self, table: RayTable, given: UncertainPose | None = None) -> None:
        """`given` is an initial pose of the camera in the plan, trusted until contradicted."""
        self._table = table
        self._recent: deque[Sighting] = deque(maxlen=_UPDATES_REFITTED)
        self._fit = Fit.starting_at(given) if given else None
        self._trust = Trust(localized=given is not None)

    @property
    def localized(self) -> bool:
        return self._trust.localized

    @property
    def trusted_pose(self) -> Pose | None:
        """Of the camera in the plan."""
        return self._fit.pose if self._fit and self.localized else None

    def update(self, belief: Volume, sighting: Sighting) -> UncertainPose:
        """The camera in the plan, with a covariance that spans the rival places too."""
        self._recent.append(sighting)
        best, best_mass = belief.best()
        fit = self._fit and self._fit.after(sighting, self._table)
        share = _OVERTAKEN_WHILE_LOCALIZED if self.localized else _OVERTAKEN
        close_mass = belief.around(fit.pose)[1] if fit else 0.0
        if fit is None or close_mass < share * best_mass:
            fit = self._change_place(best, best_mass)
        else:
            self._trust.note(fit)
            self._trust.judge(fit, belief.around(fit.pose, _SAME_PLACE_M)[1], close_mass)
        self._fit = fit
        pose, covariance = belief.with_rivals(fit.camera_in_plan, _SAME_PLACE_M)
        return UncertainPose(pose, covariance + _SYSTEMATIC)

    def _change_place(self, best: UncertainPose, mass: float) -> Fit:
        self._trust = self._trust.for_another_place()
        fits = refit(best, self._recent, self._table) if mass > _WORTH_REFITTING else []
        for fit in fits:
            self._trust.note(fit)
        return fits[-1] if fits else Fit.starting_at(best)
