"""One image in a `Bundle`: its corners, and what is known of its pose before they count."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from discofloc_ros.core.geometry.camera import Mount
from discofloc_ros.core.geometry.pose import Pose

X, Y, Z, ROLL, PITCH, YAW, LOG_SCALE = range(UNKNOWNS := 7)
PLANAR, TILT, ANGLES = [X, Y, YAW], slice(ROLL, YAW), slice(ROLL, LOG_SCALE)
FIXED = 1e-5
_PIXEL_SIGMA_PX, _SURPRISE_SIGMAS = 0.5, 3.0


@dataclass
class Keyframe:
    """`sightings` (n, 3) are the tangents to the right and down of the corners `ids` (n,), and the
    log of their depth by the network, all in the camera's own optical frame. `sigmas` (n, 3) is
    infinite where there is no such depth. `depth_m` (n,) is the best estimate so far, or NaN.

    `state`, `expected` and `expected_sigma` are (UNKNOWNS,). At PLANAR, the last two describe the
    base's step from the keyframe before: forward, to the left, and its turn. `mount` is the
    camera's place on that base. The yaw of `state` is never wrapped.
    """

    ids: np.ndarray
    sightings: np.ndarray
    sigmas: np.ndarray
    depth_m: np.ndarray
    mount: Mount
    state: np.ndarray
    expected: np.ndarray
    expected_sigma: np.ndarray

    @classmethod
    def of_corners(
        cls, ids: np.ndarray, level_tangents: np.ndarray, focal_px: float, mount: Mount
    ) -> Keyframe:
        """From tangents (n, 2) in the upright view that this mount gives. It expects that mount."""
        rays = np.c_[level_tangents, np.ones(len(ids))] @ mount.optical_in_level
        sightings = np.c_[rays[:, :2] / rays[:, 2:], np.zeros(len(ids))]
        sigmas = np.tile([_PIXEL_SIGMA_PX / focal_px] * 2 + [np.inf], (len(ids), 1))
        state = np.array([0, 0, mount.z, mount.roll, mount.pitch, 0, 0])
        unknown = np.full(len(ids), np.nan)
        return cls(ids, sightings, sigmas, unknown, mount, state, state.copy(), np.ones(UNKNOWNS))

    @property
    def camera(self) -> Pose:
        return Pose() @ Pose(*self.state[PLANAR].tolist())

    def step_from(self, before: Keyframe) -> np.ndarray:
        """(3,): the base's step, as `expected` has it."""
        slopes = _step_slopes(self.mount, before.state[YAW], self.state[YAW])
        return slopes @ (self.state - before.state)[PLANAR]

    def place_after(self, before: Keyframe, step: np.ndarray) -> None:
        slopes = _step_slopes(self.mount, before.state[YAW], before.state[YAW] + step[2])
        self.state[PLANAR] = before.state[PLANAR] + np.linalg.solve(slopes, step)


def prior_of(keyframes: Sequence[Keyframe], states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Its information (7k, 7k) and gradient (7k,). The first keyframe stays where it is."""
    count = len(keyframes)
    sigma = np.array([keyframe.expected_sigma for keyframe in keyframes])
    residual = states - [keyframe.expected for keyframe in keyframes]
    residual[0, PLANAR], sigma[0, PLANAR] = 0, FIXED
    jacobian = np.eye(count * UNKNOWNS)
    for index in range(1, count):
        before, now = states[index - 1], states[index]
        slopes = _step_slopes(keyframes[index].mount, before[YAW], now[YAW])
        step = slopes @ (now - before)[PLANAR]
        residual[index, PLANAR] = step - keyframes[index].expected[PLANAR]
        # A sudden start or a jittering stamp is no reason to doubt the corners.
        surprise = np.abs(residual[index, [X, YAW]]) / _SURPRISE_SIGMAS
        sigma[index, [X, YAW]] = np.maximum(sigma[index, [X, YAW]], surprise)
        by_heading = np.outer([step[1], -step[0], 0], [0, 0, 0.5])
        rows = np.add(PLANAR, index * UNKNOWNS)
        jacobian[np.ix_(rows, rows)] = by_heading + slopes
        jacobian[np.ix_(rows, rows - UNKNOWNS)] = by_heading - slopes
    jacobian /= sigma.reshape(-1, 1)
    return jacobian.T @ jacobian, jacobian.T @ (residual / sigma).ravel()


def _step_slopes(mount: Mount, yaw_before: float, yaw_after: float) -> np.ndarray:
    """(3, 3): from the change of the camera's x, y and yaw to the base's step along an arc."""
    heading = (yaw_before + yaw_after) / 2 - mount.yaw
    cos, sin = np.cos(heading), np.sin(heading)
    return np.array([[cos, sin, mount.y], [-sin, cos, -mount.x], [0, 0, 1]])
