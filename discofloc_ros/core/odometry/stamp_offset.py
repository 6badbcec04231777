"""Finds out whether the images' stamps and odometry's come from clocks that are out of step."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from discofloc_ros.core.geometry.pose import Pose

_OFFSETS_S = np.linspace(-3, 3, 61)
_HISTORY_S, _STEPS, _FEWEST_STEPS = 30.0, 16, 5
# What a seen step may differ by from the wheels', when all is well.
_SIGMA_M, _SIGMA_RAD, _OUTLIER = 0.08, 0.03, 9.0
# Below this, the error in TF is that of an ordinary camera driver.
_HARMLESS_S = 0.35


class StampOffset:
    """Slides the wheels' history against the steps that the images showed."""

    def __init__(self) -> None:
        self.offset_s = 0.0
        self._wheels: deque[tuple[float, float, float, float]] = deque()
        self._steps: deque[tuple[float, float, float, float]] = deque(maxlen=_STEPS)

    @property
    def is_harmful(self) -> bool:
        return abs(self.offset_s) > _HARMLESS_S

    def note_wheels(self, stamp_s: float, camera_in_odom: Pose) -> None:
        if self._wheels and stamp_s <= self._wheels[-1][0]:
            self._wheels.clear()
        self._wheels.append((stamp_s, *camera_in_odom))
        while self._wheels[0][0] < stamp_s - _HISTORY_S:
            self._wheels.popleft()

    def note_seen(self, from_s: float, to_s: float, step: Pose) -> None:
        self._steps.append((from_s, to_s, math.hypot(step.x, step.y), step.yaw))
        stamps, x, y, yaw = np.array(self._wheels).T
        steps = np.array(self._steps)
        at = steps[:, :2] + _OFFSETS_S[:, None, None]
        dx, dy, turn = (
            np.diff(np.interp(at, stamps, values, np.nan, np.nan))[..., 0]
            for values in (x, y, np.unwrap(yaw))
        )
        errors = (np.hypot(dx, dy) - steps[:, 2]) / _SIGMA_M, (turn - steps[:, 3]) / _SIGMA_RAD
        cost = np.minimum(errors[0] ** 2 + errors[1] ** 2, _OUTLIER)
        present = cost[np.abs(_OFFSETS_S - self.offset_s).argmin()]
        known = np.isfinite(cost + present)
        theirs, ours = (np.where(known, costs, 0).sum(axis=1) for costs in (cost, present))
        # Another offset must explain several steps that the present one cannot, and all the rest.
        explains = (known.sum(axis=1) >= _FEWEST_STEPS) & (theirs < 0.3 * ours)
        gain = np.where(explains, ours - theirs, 0)
        if gain.max() > 3 * _OUTLIER:
            self.offset_s = float(_OFFSETS_S[gain.argmax()])
