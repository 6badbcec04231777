"""The camera's angles, focal length and delay, from a survey. It needs no map.

Edges tell the tilt and the focal length. A bundle adjustment of each short stretch tells the
camera's own steps, and holding those against the wheels' tells the yaw and the delay.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import least_squares

from discofloc_ros.core.geometry.camera import Mount
from discofloc_ros.core.geometry.pose import Pose, wrap
from discofloc_ros.core.odometry.bundle import Bundle, Vote, consensus
from discofloc_ros.core.odometry.keyframe import PLANAR, TILT, Keyframe, Z
from discofloc_ros.core.odometry.vanishing import Edges
from discofloc_ros.tools.checking.survey import Survey

_STRETCH, _STRETCHES, _SCALES = 8, (20, 70), (40.0, 15.0, 6.0, 3.0, 2.0, 2.0)
_FEWEST_CORNERS, _LEAST_SHARE, _FEWEST_VOTES = 15, 0.6, 5
_TILT_SIGMAS_RAD, _LEAST_TILT_SIGMA_RAD, _LEAST_FOCAL_SIGMA = (0.2, 0.08, 0.03), 0.01, 0.02
_MOST_IMAGES, _LEAST_SEEN_SHARE = 80, 0.35
_DELAYS_S = np.linspace(-3, 3, 121)
_TURN_SIGMA_RAD, _WORST_TURN_RAD, _SIDE_SIGMA_M = 0.008, 0.05, 0.008
UNKNOWN = math.inf
_NO_ERROR = Vote(0.0, UNKNOWN)


@dataclass(frozen=True)
class Calibration:
    """The true angles; the log factors for the focal length and for the wheels' turns; and how
    late the images' stamps are. What the drive does not tell is as stated, with an UNKNOWN sigma.
    """

    roll: Vote
    pitch: Vote
    yaw: Vote
    log_focal: Vote = _NO_ERROR
    log_turn: Vote = _NO_ERROR
    delay_s: Vote = _NO_ERROR

    @classmethod
    def as_stated(cls, mount: Mount) -> Calibration:
        return cls(*(Vote(angle, UNKNOWN) for angle in (mount.roll, mount.pitch, mount.yaw)))

    def applied_to(self, mount: Mount) -> Mount:
        roll, yaw = wrap(self.roll.value), wrap(self.yaw.value)
        return replace(mount, roll=roll, pitch=self.pitch.value, yaw=yaw)


class _Stretch(NamedTuple):
    """`seen` (keyframes - 1,) says which of its steps the corners have shown, and
    `cameras` (keyframes, 3) has their x, y and yaw.
    """

    stamps_s: np.ndarray
    bundle: Bundle
    seen: np.ndarray
    cameras: np.ndarray


def calibrated(survey: Survey) -> Calibration:
    found = Calibration.as_stated(survey.mount)
    if survey.mount_moves:
        return found
    found = by_edges(found, survey.edges)
    if not survey.has_stamps or len(survey.keyframes) < 2 * _STRETCH:
        return found
    quarters = (Vote(survey.mount.yaw + turn * math.pi / 2, UNKNOWN) for turn in range(4))
    found = max(
        (replace(found, yaw=yaw) for yaw in quarters),
        key=lambda guess: sum(s.bundle.fits.sum() for s in _stretches(survey, guess, 5)),
    )
    for count in _STRETCHES:
        stretches = _stretches(survey, found, count)
        found = _against_the_wheels(found, survey, stretches)
    # Tracks lean towards the focal length by which they were sought, so they understate its error.
    # But they need no square walls, and so can refute the edges.
    turning = sorted(stretches, key=lambda s: -np.ptp(s.cameras[:, 2]) * s.seen.all())
    votes = [s.bundle.solve(_SCALES[2:], True).focal_vote for s in turning[: _STRETCHES[0]]]
    by_corners, by_lines = _agreed(votes, _LEAST_FOCAL_SIGMA), found.log_focal
    if by_corners is None or by_corners.sigma > _LEAST_FOCAL_SIGMA:
        return found
    seen, claimed = by_corners.value * np.sign(by_lines.value), abs(by_lines.value)
    if (
        by_lines.sigma < UNKNOWN
        and _LEAST_SEEN_SHARE * claimed < seen < claimed + _LEAST_FOCAL_SIGMA
    ):
        return found
    found = replace(found, log_focal=by_corners)
    if abs(by_corners.value - by_lines.value) < _LEAST_FOCAL_SIGMA:
        return found
    found = by_edges(found, survey.edges, free_focal=False)
    return _against_the_wheels(found, survey, _stretches(survey, found, _STRETCHES[-1]))


def by_edges(found: Calibration, images: list[Edges], free_focal: bool = True) -> Calibration:
    """With the tilt and the focal length, each of which the other depends on."""
    images = images[:: 1 + len(images) // _MOST_IMAGES]
    for sigma_rad in _TILT_SIGMAS_RAD:
        guess = np.array([found.roll.value, found.pitch.value])
        focal = math.exp(found.log_focal.value)
        fits = [(edges, fit) for edges in images if (fit := edges.tilt(guess, sigma_rad, focal))]
        roll, pitch = (
            _agreed([Vote(t.angles[i], t.sigmas[i]) for _, t in fits], _LEAST_TILT_SIGMA_RAD)
            for i in (0, 1)
        )
        votes = [edges.focal_vote(fit, focal) for edges, fit in fits if free_focal]
        log_focal = _agreed(votes, _LEAST_FOCAL_SIGMA)
        if log_focal is None or log_focal.sigma > 2 * _LEAST_FOCAL_SIGMA:
            log_focal = found.log_focal
        found = replace(
            found, roll=roll or found.roll, pitch=pitch or found.pitch, log_focal=log_focal
        )
    return found


def _agreed(votes: list[Vote], least_sigma: float) -> Vote | None:
    widened = [Vote(value, math.hypot(sigma, least_sigma)) for value, sigma in votes]
    return consensus(widened) if len(votes) >= _FEWEST_VOTES else None


def _stretches(survey: Survey, found: Calibration, count: int) -> list[_Stretch]:
    """At most so many, from all over the drive."""
    mount, stretches = found.applied_to(survey.mount), []
    starts = len(survey.keyframes) - _STRETCH
    for first in range(0, starts, max(_STRETCH - 1, math.ceil(starts / count))):
        stamps_s = np.array(survey.stamps_s[first : first + _STRETCH])
        steps = _steps(survey.base_in_odom(stamps_s - found.delay_s.value))
        steps[:, 2] *= math.exp(found.log_turn.value)
        keyframes: list[Keyframe] = []
        for index, step in enumerate([np.zeros(3), *steps]):
            keyframes.append(_expecting(survey.keyframes[first + index], mount, step))
            if index:
                keyframes[-1].place_after(keyframes[-2], step)
        bundle = Bundle(keyframes, math.exp(found.log_focal.value)).solve(_SCALES)
        tracked, fitting = ((a[:, 1:] & a[:, :-1]).sum(axis=0) for a in (bundle.seen, bundle.fits))
        seen = fitting >= np.maximum(_FEWEST_CORNERS, _LEAST_SHARE * tracked)
        stretches.append(_Stretch(stamps_s, bundle, seen, bundle.states[:, PLANAR]))
    return stretches


def _expecting(keyframe: Keyframe, mount: Mount, step: np.ndarray) -> Keyframe:
    """Loosely enough that a wrong yaw or delay does not bend what the corners show."""
    state = np.array([0, 0, mount.z, mount.roll, mount.pitch, 0, 0])
    expected, sigma, length_m = state.copy(), np.ones(len(state)), math.hypot(*step[:2])
    expected[PLANAR], sigma[TILT], sigma[Z] = step, 0.02, 0.01
    sigma[PLANAR] = 0.02 + 0.1 * length_m, 0.02 + 0.3 * length_m, 0.1
    return replace(keyframe, mount=mount, state=state, expected=expected, expected_sigma=sigma)


def _steps(poses: np.ndarray) -> np.ndarray:
    """(..., k - 1, 3) between poses (..., k, 3): forward and left along the arc, and the turn."""
    x, y, turn = np.moveaxis(np.diff(poses, axis=-2), -1, 0)
    heading = poses[..., 1:, 2] - turn / 2
    cos, sin = np.cos(heading), np.sin(heading)
    return np.stack([cos * x + sin * y, cos * y - sin * x, turn], axis=-1)


def _against_the_wheels(
    found: Calibration, survey: Survey, stretches: list[_Stretch]
) -> Calibration:
    if sum(stretch.seen.sum() for stretch in stretches) < _FEWEST_VOTES * _STRETCH / 2:
        return replace(found, yaw=Vote(survey.mount.yaw, UNKNOWN))
    seen = np.concatenate([_steps(s.cameras)[s.seen] for s in stretches])
    stamps_s = np.concatenate([np.c_[s.stamps_s[:-1], s.stamps_s[1:]][s.seen] for s in stretches])
    directions = np.arctan2(seen[:, 1], seen[:, 0])

    def misses(unknowns: np.ndarray) -> np.ndarray:
        """In sigmas. The wheels' pull to one side and the camera's lever arm are free too."""
        yaw, log_turn, delay_s, pull_per_m, lever_m = unknowns
        forward, left, turn = _steps(survey.base_in_odom(stamps_s - delay_s))[:, 0].T
        turned = math.exp(log_turn) * turn + pull_per_m * forward - seen[:, 2]
        forward = forward - survey.mount.y * seen[:, 2]
        left = left + (survey.mount.x + lever_m) * seen[:, 2]
        aside_m = left * np.cos(directions + yaw) - forward * np.sin(directions + yaw)
        # Between its readings odometry is smoother, which must not pass for a better fit.
        turned = 2 * gaussian_filter1d(_WORST_TURN_RAD * np.tanh(turned / _WORST_TURN_RAD), 1.2)
        return np.r_[turned / _TURN_SIGMA_RAD, aside_m / _SIDE_SIGMA_M, lever_m / 0.1, log_turn]

    starts = [np.array([found.yaw.value, found.log_turn.value, d, 0, 0]) for d in _DELAYS_S]
    start = min(starts, key=lambda unknowns: np.log1p(misses(unknowns) ** 2 / 9).sum())
    fit = least_squares(misses, start, loss="cauchy", f_scale=2.0, x_scale=0.01)
    # Neighbouring steps share their errors.
    scatter = 2 * max(1.0, 1.5 * np.median(np.abs(fit.fun)))
    sigmas = scatter * np.sqrt(np.linalg.inv(fit.jac.T @ fit.jac + 1e-3 * np.eye(5)).diagonal())
    yaw, log_turn, delay_s = map(Vote, fit.x[:3].tolist(), sigmas.tolist())
    yaw = yaw._replace(value=(Pose() @ Pose(yaw=yaw.value)).yaw)
    return replace(found, yaw=yaw, log_turn=log_turn, delay_s=delay_s)
