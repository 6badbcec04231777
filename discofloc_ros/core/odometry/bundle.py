"""A bundle adjustment over a few keyframes, in which the network's depths count as sightings.

Each keyframe has seven unknowns: the camera's x, y, z, roll, pitch and yaw as a `Mount` has them,
and the log factor by which the network's depths in that image are too short. Each corner has its
direction and inverse depth from the last keyframe that sees it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.spatial.transform import Rotation

from discofloc_ros.core.geometry.camera import OPTICAL_IN_BODY
from discofloc_ros.core.odometry.keyframe import ANGLES, LOG_SCALE, UNKNOWNS, Keyframe, prior_of

_USUAL_INVERSE_DEPTH, _INVERSE_DEPTHS = 0.3, (0.01, 10.0)
# Keeps a corner whose depth nothing tells from wandering. It pulls towards no value.
_DAMPING, _FOCAL_DAMPING = np.diag([1e-6, 1e-6, 4.0]), 0.1**-2
_INLIER_SIGMAS = 3.0
# Corners share their errors, so against what was expected they count for only this share.
USUAL_SHARE = 0.03


class Vote(NamedTuple):
    value: float
    sigma: float


def consensus(votes: Sequence[Vote]) -> Vote:
    """The weighted median, and its sigma if the votes' errors are independent."""
    values, sigmas = np.array(sorted(votes)).T
    weights = sigmas**-2
    value = np.interp(weights.sum() / 2, weights.cumsum() - weights / 2, values)
    scatter = max(1.0, 1.5 * np.median(np.abs(values - value) / sigmas))
    return Vote(float(value), float(1.25 * scatter / np.sqrt(weights.sum())))


class Bundle:
    """Gauss-Newton with the corners eliminated. `states` (keyframes, UNKNOWNS) is the solution.

    `ids` (corners,) are those seen twice, and `fits` (corners, keyframes) says which sightings
    agree with it. The true focal length is `focal_scale` times that of the keyframes' tangents.
    """

    def __init__(
        self, keyframes: Sequence[Keyframe], focal_scale: float = 1.0, share: float = USUAL_SHARE
    ) -> None:
        self._keyframes, self._focal_scale, self._share = keyframes, focal_scale, share
        self.states = np.array([keyframe.state for keyframe in keyframes])
        ids, counts = np.unique(np.concatenate([k.ids for k in keyframes]), return_counts=True)
        self.ids = ids[counts > 1]
        shape = len(self.ids), len(keyframes), 3
        self._observed, self._weight = np.zeros(shape), np.zeros(shape)
        self._corners = np.tile([0, 0, _USUAL_INVERSE_DEPTH], (len(self.ids), 1))
        anchors = np.zeros(len(self.ids), int)
        for index, keyframe in enumerate(keyframes):
            _, ours, theirs = np.intersect1d(self.ids, keyframe.ids, True, True)
            self._observed[ours, index] = keyframe.sightings[theirs]
            self._weight[ours, index] = 1 / keyframe.sigmas[theirs]
            known = np.isfinite(keyframe.depth_m[theirs])
            anchored = known | (self._weight[ours, :index, 0] == 0).all(axis=1)
            ours, theirs = ours[anchored], theirs[anchored]
            anchors[ours], self._corners[ours, :2] = index, keyframe.sightings[theirs, :2]
            self._corners[ours, 2] = np.nan_to_num(
                1 / keyframe.depth_m[theirs], nan=_USUAL_INVERSE_DEPTH
            )
        self._corners[:, :2] /= focal_scale
        self.seen = self._weight[..., 0] > 0
        self._anchor_axes = optical_axes(self.states)[anchors]
        self._anchor_xyz = self.states[anchors, :3]

    def solve(self, outlier_scales: Sequence[float], free_focal: bool = False) -> Bundle:
        """One step for each scale of the Cauchy loss, in sigmas."""
        for outlier_scale in outlier_scales:
            self._improve(outlier_scale, free_focal)
        return self

    @property
    def covariance(self) -> np.ndarray:
        """(UNKNOWNS, UNKNOWNS): of the last keyframe."""
        return np.linalg.inv(self._information[:-1, :-1])[-UNKNOWNS:, -UNKNOWNS:]

    @property
    def focal_vote(self) -> Vote:
        """The log of the focal scale that these keyframes ask for, once it has been free."""
        variance = np.linalg.inv(self._information)[-1, -1]
        return Vote(float(np.log(self._focal_scale)), float(variance**0.5))

    def depths(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """Each corner's depth along that keyframe's axis, and the sigma of its logarithm."""
        inverse_depth = self._corners[:, 2]
        forward = self._sights()[:, index] @ optical_axes(self.states)[index, :, 2]
        return forward.clip(0.05) / inverse_depth, self._inverse_depth_sigma / inverse_depth

    def _sights(self) -> np.ndarray:
        """(corners, keyframes, 3): from each camera to each corner, times its inverse depth."""
        rays = np.c_[self._corners[:, :2], np.ones(len(self.ids))]
        directions = (self._anchor_axes @ rays[..., None])[:, None, :, 0]
        return directions + self._corners[:, None, 2:] * self._baselines()

    def _baselines(self) -> np.ndarray:
        return self._anchor_xyz[:, None] - self.states[:, :3]

    def _improve(self, outlier_scale: float, free_focal: bool) -> None:
        residual, by_state, by_corner = self._linearize()
        squared = (residual[..., :2] ** 2).sum(axis=2)
        self.fits = self.seen & (squared < _INLIER_SIGMAS**2)
        # A track that fails in one image has probably slid along an edge in the others.
        worst = (squared + squared.max(axis=1, keepdims=True)) / 2
        losses = np.stack([worst, worst, residual[..., 2] ** 2], 2) / outlier_scale**2
        root_weight = (1 + losses) ** -0.5
        residual = residual * root_weight
        by_state, by_corner = by_state * root_weight[..., None], by_corner * root_weight[..., None]

        corners, keyframes = self.seen.shape
        size = keyframes * UNKNOWNS + 1
        information, gradient = np.zeros((size, size)), np.zeros(size)
        coupling, products = np.zeros((corners, 3, size)), by_corner.swapaxes(2, 3) @ by_state
        for k in range(keyframes):
            block = np.r_[k * UNKNOWNS : (k + 1) * UNKNOWNS, size - 1]
            jacobian = by_state[:, k].reshape(-1, UNKNOWNS + 1)
            information[np.ix_(block, block)] += jacobian.T @ jacobian
            gradient[block] += jacobian.T @ residual[:, k].ravel()
        coupling[..., :-1] = products[..., :-1].swapaxes(1, 2).reshape(corners, 3, size - 1)
        coupling[..., -1] = products[..., -1].sum(axis=1)
        stacked = by_corner.reshape(corners, 3 * keyframes, 3)
        own = np.linalg.inv(stacked.swapaxes(1, 2) @ stacked + _DAMPING)
        own_gradient = stacked.swapaxes(1, 2) @ residual.reshape(corners, 3 * keyframes, 1)
        gain = (own @ coupling).reshape(-1, size)
        self._information = self._share * (information - coupling.reshape(-1, size).T @ gain)
        gradient = self._share * (gradient - gain.T @ own_gradient.ravel())
        prior_information, prior_gradient = prior_of(self._keyframes, self.states)
        self._information += block_diag(prior_information, _FOCAL_DAMPING)
        gradient[:-1] += prior_gradient

        change, free = np.zeros(size), slice(size if free_focal else -1)
        change[free] = -np.linalg.solve(self._information[free, free], gradient[free])
        self.states += change[:-1].reshape(keyframes, UNKNOWNS)
        self._focal_scale *= np.exp(change[-1].clip(-0.2, 0.2))
        before = self._corners[:, 2].copy()
        self._corners -= (own @ own_gradient)[..., 0] + (gain @ change).reshape(-1, 3)
        self._corners[:, 2] = self._corners[:, 2].clip(before / 3).clip(*_INVERSE_DEPTHS)
        self._inverse_depth_sigma = np.sqrt(own[:, 2, 2])

    def _linearize(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """In sigmas: residuals (n, k, 3), and their slopes (n, k, 3, 8) and (n, k, 3, 3).

        The eighth slope is by the log of the focal scale.
        """
        axes, sights = optical_axes(self.states), self._sights()
        inverse_depth, focal = self._corners[:, None, 2:], self._focal_scale
        local = (sights.swapaxes(0, 1) @ axes).swapaxes(0, 1)
        forward = local[..., 2:].clip(0.05)
        tangents = local[..., :2] / forward
        log_depth = np.log(forward / inverse_depth) - self.states[:, LOG_SCALE, None]
        predicted = np.concatenate([focal * tangents, log_depth], 2)
        rows = axes.swapaxes(1, 2)
        by_sight = np.empty((*local.shape, 3))
        by_sight[..., :2, :] = focal * (rows[:, :2] - tangents[..., None] * rows[:, 2:])
        by_sight[..., 2, :] = rows[:, 2]
        by_sight *= (self._weight / forward)[..., None]

        by_state = np.zeros((*local.shape, UNKNOWNS + 1))
        by_state[..., :3] = -inverse_depth[..., None] * by_sight
        by_state[..., ANGLES] = np.cross(by_sight, sights[:, :, None]) @ _hinges(self.states)
        by_state[..., 2, LOG_SCALE] = -self._weight[..., 2]
        by_state[..., :2, -1] = focal * tangents * self._weight[..., :2]
        by_corner = by_sight @ self._anchor_axes[:, None]
        by_corner[..., 2] = (by_sight @ self._baselines()[..., None])[..., 0]
        by_corner[..., 2, 2] -= self._weight[..., 2] / inverse_depth[..., 0]
        return (predicted - self._observed) * self._weight, by_state, by_corner


def optical_axes(states: np.ndarray) -> np.ndarray:
    """(keyframes, 3, 3): each camera's optical frame in the world."""
    return Rotation.from_euler("xyz", states[:, ANGLES]).as_matrix() @ OPTICAL_IN_BODY


def _hinges(states: np.ndarray) -> np.ndarray:
    """(keyframes, 3, 3): as columns, the axes in the world about which roll, pitch and yaw turn."""
    _, pitch, yaw = states[:, ANGLES].T
    hinges = np.zeros((len(states), 3, 3))
    hinges[:, :, 0] = np.c_[
        np.cos(yaw) * np.cos(pitch), np.sin(yaw) * np.cos(pitch), -np.sin(pitch)
    ]
    hinges[:, 0, 1], hinges[:, 1, 1], hinges[:, 2, 2] = -np.sin(yaw), np.cos(yaw), 1
    return hinges
