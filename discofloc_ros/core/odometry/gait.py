"""How a camera is expected to move from one image to the next, before its corners count."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from discofloc_ros.core.odometry.keyframe import PLANAR, TILT, Keyframe, Z

# Stamps may be absent or far apart, and nothing can be foreseen for longer than this.
_SHORTEST_S, LONGEST_S = 0.01, 0.5


@dataclass(frozen=True)
class Gait:
    """Sigmas: of the tilt and the height about their means, and of how far the base's speeds
    (forward, sideways and of turning) are from those before.
    """

    tilt_rad: float
    height_m: float
    speeds: tuple[float, float, float]
    goes_sideways: bool = True

    def expect(self, keyframe: Keyframe, step: np.ndarray, elapsed_s: float) -> None:
        """`step` (3,) is the base's, had it kept its speeds over `elapsed_s`."""
        keyframe.expected[PLANAR] = step * (1, self.goes_sideways, 1)
        keyframe.expected_sigma[PLANAR] = np.multiply(self.speeds, elapsed_s)
        keyframe.expected_sigma[TILT], keyframe.expected_sigma[Z] = self.tilt_rad, self.height_m


DIFFERENTIAL = Gait(0.008, 0.005, (0.2, 0.03, 0.25), goes_sideways=False)
OMNI = Gait(0.008, 0.005, (0.2, 0.2, 0.25))
HAND_HELD = Gait(0.15, 0.05, (0.5, 0.4, 0.8))


def foreseeable_s(elapsed_s: float) -> float:
    return min(max(elapsed_s, _SHORTEST_S), LONGEST_S) if elapsed_s > 0 else LONGEST_S
