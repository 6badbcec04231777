"""Fuses the network's prediction and parallax into one likelihood of range per ray."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from discofloc_ros.geometry import range_bins
from discofloc_ros.perception import depth_bins
from discofloc_ros.perception.model import Prediction
from discofloc_ros.perception.parallax import Parallax
from discofloc_ros.perception.rrp import MAP_KINDS, RAYS
from discofloc_ros.perception.upright import View

_LOG_RANGE = range_bins.LOG_CENTRES
_SCALES = np.linspace(-1.2, 1.2, 121)
_DENSE_SPREAD = 0.08
_SCALE_POINTS = 6.0
_LOCAL_WIDTH = 0.12
_LOCAL_PRIOR = 3.0
_SHAPE_SPREAD = 0.04
_SINGLE_SPREAD = 1.0
_POINT_WIDTH = 0.025
_POINT_SPREAD = 0.03
_POINTS_PER_RAY = 1.0
_ON_MAP = 0.15, 0.7
_BEHIND = 0.4
_USUAL = 2.5, 0.9
_NET_FLOOR = 0.05
_PRIOR_POWER = 1.0


@dataclass(frozen=True)
class Rays:
    """`angles` (RAYS,) run from left to right. `likelihood` (MAP_KINDS, RAYS, range bins) says how
    many times likelier the image makes each range than it is indoors at large.
    """

    angles: np.ndarray
    likelihood: np.ndarray

    def probability(self) -> np.ndarray:
        return _normalized(self.likelihood * usual_ranges())

    def ranges_m(self) -> np.ndarray:
        """(RAYS,): the median distance to the wall."""
        return np.exp(_LOG_RANGE[(self.probability()[0].cumsum(axis=1) < 0.5).sum(axis=1)])


def fuse(view: View, prediction: Prediction | None, parallax: Parallax) -> Rays:
    """Parallax sets the network's scale, and sharpens the rays in which it sees the wall itself."""
    angles = view.column_angles(RAYS)
    right, down, forward = parallax.points.T
    bearings = np.arctan2(-right, forward)
    if prediction is None:
        probability = np.tile(usual_ranges(), (MAP_KINDS, RAYS, 1))
        above_floor_m = view.height_m - down
        on_map = np.tile(0.6 * ((above_floor_m > 0.15) & (above_floor_m < 2.3)), (MAP_KINDS, 1))
    else:
        log_depth, *on_maps = _at_points([prediction.log_depth, *prediction.on_map], view, parallax)
        on_map = np.array(on_maps)
        errors = np.log(forward) - log_depth
        scale, spread = _scale(errors, parallax.spread, prediction.scale_spread)
        apart = (angles[:, None] - bearings) / _LOCAL_WIDTH
        local = _local_scale(errors - scale, parallax.spread, np.exp(-0.5 * apart**2) * on_map[0])
        probability = _over_ranges(prediction.depth_probability, angles, scale + local, spread)
        probability = (1 - _NET_FLOOR) * probability + _NET_FLOOR * usual_ranges()
    if len(bearings):
        probability = _normalized(probability * _support(angles, bearings, parallax, on_map))
    return Rays(angles, probability / _normalized(usual_ranges() ** _PRIOR_POWER).clip(1e-3))


def _normalized(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=-1, keepdims=True)


def usual_ranges() -> np.ndarray:
    median_m, spread = _USUAL
    return _normalized(np.exp(-0.5 * ((_LOG_RANGE - np.log(median_m)) / spread) ** 2) + 0.03)


def _at_points(layers: list[np.ndarray], view: View, parallax: Parallax) -> list[np.ndarray]:
    """Each layer (rows, columns), which spans the view, where the corners (n,) appear in it."""
    if len(parallax.points) == 0:
        return [np.empty(0) for _ in layers]
    pixels = parallax.points @ view.matrix[:2].T / parallax.points[:, 2:]
    cells = (pixels + 0.5) / (view.width, view.height) * layers[0].shape[::-1] - 0.5
    x, y = cells.T[:, None].astype(np.float32)
    edge = cv2.BORDER_REPLICATE
    return [cv2.remap(layer, x, y, cv2.INTER_LINEAR, borderMode=edge)[0] for layer in layers]


def _scale(errors: np.ndarray, spreads: np.ndarray, prior_spread: float) -> tuple[float, float]:
    """The log factor by which the network's depths are too short, and its spread.

    The corners of one image share their errors, so however many there are they count as a few.
    """
    misfit = (errors - _SCALES[:, None]) ** 2 / (spreads**2 + _DENSE_SPREAD**2)
    support = -2 * np.log1p(misfit / 3).sum(axis=1) / (1 + len(errors) / _SCALE_POINTS)
    log_posterior = support - 2 * np.log1p((_SCALES / prior_spread / _SINGLE_SPREAD) ** 2 / 2)
    posterior = _normalized(np.exp(log_posterior - log_posterior.max()))
    mean = float(posterior @ _SCALES)
    return mean, float(np.sqrt(posterior @ (_SCALES - mean) ** 2))


def _local_scale(errors: np.ndarray, spreads: np.ndarray, nearness: np.ndarray) -> np.ndarray:
    """(RAYS,): what remains of the error around each ray, shrunk where few corners show it."""
    variance = spreads**2 + _DENSE_SPREAD**2
    weights = nearness * _DENSE_SPREAD**2 / variance / (1 + errors**2 / variance / 9)
    return weights @ errors / (weights.sum(axis=1) + _LOCAL_PRIOR)


def _over_ranges(
    depth_probability: np.ndarray, angles: np.ndarray, log_scales: np.ndarray, spread: float
) -> np.ndarray:
    """From depth along the axis to rescaled range along each ray (MAP_KINDS, RAYS, range bins)."""
    edges = (_LOG_RANGE[1:] + _LOG_RANGE[:-1]) / 2 + (np.log(np.cos(angles)) - log_scales)[:, None]
    depth_edges = depth_bins.INNER_EDGES_M.log().numpy()
    below = [
        [np.interp(at, depth_edges, ray, 0, 1) for at, ray in zip(edges, kind, strict=True)]
        for kind in depth_probability.cumsum(axis=2)[..., :-1]
    ]
    probability = np.diff(below, prepend=0, append=1).clip(0)
    apart = (_LOG_RANGE[:, None] - _LOG_RANGE) / np.hypot(spread, _SHAPE_SPREAD)
    return probability @ _normalized(np.exp(-0.5 * apart**2))


def _support(
    angles: np.ndarray, bearings: np.ndarray, parallax: Parallax, on_map: np.ndarray
) -> np.ndarray:
    """(MAP_KINDS, RAYS, range bins): how well each range explains the corners near each ray.

    A corner lies on the wall, or anywhere before it, or less often behind it (glass, mirrors).
    """
    log_range = np.log(np.hypot(parallax.points[:, 0], parallax.points[:, 2]))[:, None]
    spread = np.hypot(parallax.spread, _POINT_SPREAD)[:, None]
    beyond = (_LOG_RANGE - log_range) / spread
    on_wall = np.exp(-0.5 * beyond**2) / (np.sqrt(2 * np.pi) * spread)
    off_wall = _BEHIND + (1 - _BEHIND) / (1 + np.exp(-beyond.clip(-30, 30)))
    share = np.interp(on_map, (0, 1), _ON_MAP)[..., None]
    log_support = np.log(share * on_wall + (1 - share) * off_wall)
    nearness = np.exp(-0.5 * ((angles[:, None] - bearings) / _POINT_WIDTH) ** 2)
    weights = nearness / (1 + nearness.sum(axis=1, keepdims=True) / _POINTS_PER_RAY)
    return np.exp(weights @ log_support)
