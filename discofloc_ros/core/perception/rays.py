"""Fuses the network's prediction and parallax into one likelihood of range per ray."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from discofloc_ros.core.geometry import range_bins
from discofloc_ros.core.perception import depth_bins
from discofloc_ros.core.perception.parallax import Parallax
from discofloc_ros.core.perception.prediction import Prediction
from discofloc_ros.core.perception.rrp import MAP_KINDS, RAYS
from discofloc_ros.core.perception.upright import View

_LOG_RANGE = range_bins.LOG_CENTRES
# Spreads are of the logarithm of a distance, so 0.1 is about 10%.
_USUAL_RANGE_M, _USUAL_SPREAD = 2.5, 0.9
_USUAL = np.exp(-0.5 * ((_LOG_RANGE - np.log(_USUAL_RANGE_M)) / _USUAL_SPREAD) ** 2) + 0.03
# (range bins,): the probability of each range before any image is seen.
USUAL_RANGES = _USUAL / _USUAL.sum()

# Fitting the network's scale: the values tried, the error of its dense depth, and how many
# independent corners one image is worth.
_LOG_SCALES = np.linspace(-1.2, 1.2, 121)
_DENSE_SPREAD, _INDEPENDENT_CORNERS = 0.12, 3.0
_LOCAL_SCALE_RAD, _LOCAL_SCALE_SHRINKAGE = 0.12, 1.5

# The network learnt on renderings, and is less right on photographs than it thinks: most of all
# far away, where it has seen few rays.
_SHAPE_SPREAD, _SPREAD_PER_M, _SHARP_SHARE = 0.06, 0.018, 0.3
_NETWORK_OUTLIERS, _NETWORK_POWER = 0.2, 0.65
_ON_MAP_SHARES = 0.18, 0.78

# A corner's reach across rays, the least spread of its range, and how many count in one ray.
_CORNER_RAD, _CORNER_SPREAD, _CORNERS_PER_RAY = 0.018, 0.03, 4.0
_BEHIND_THE_WALL = 0.35


@dataclass(frozen=True)
class Rays:
    """`angles` (RAYS,) run from left to right. `likelihood` (MAP_KINDS, RAYS, range bins) says how
    many times likelier the image makes each range than it is indoors at large.
    """

    angles: np.ndarray
    likelihood: np.ndarray

    def probability(self) -> np.ndarray:
        return _normalized(self.likelihood * USUAL_RANGES)

    def ranges_m(self) -> np.ndarray:
        """(RAYS,): the likeliest distance to the wall."""
        probability = self.probability()[0]
        near_peak = np.abs(np.arange(range_bins.COUNT) - probability.argmax(axis=1)[:, None]) <= 3
        return np.exp(_normalized(probability * near_peak) @ _LOG_RANGE)


def fuse(view: View, prediction: Prediction | None, parallax: Parallax) -> Rays:
    """Parallax sets the network's scale, and sharpens the rays in which it sees the wall itself."""
    angles = view.column_angles(RAYS)
    bearings = np.arctan2(-parallax.points[:, 0], parallax.points[:, 2])
    if prediction is None:
        probability = np.tile(USUAL_RANGES, (MAP_KINDS, RAYS, 1))
        above_floor_m = view.height_m - parallax.points[:, 1]
        on_map = np.tile(0.6 * ((above_floor_m > 0.15) & (above_floor_m < 2.3)), (MAP_KINDS, 1))
    else:
        probability, on_map = _rescaled(prediction, parallax, angles[:, None] - bearings)
    support = _support(parallax, on_map, angles[:, None] - bearings)
    return Rays(angles, _normalized(probability * support) / USUAL_RANGES.clip(1e-3))


def up_to_scale(prediction: Prediction) -> Rays:
    """The network's rays as sharp as it gives them, without the error of scale that they share."""
    angles, spreads = prediction.view.column_angles(RAYS), _SHARP_SHARE * _network_spreads()
    probability = _over_ranges(prediction.depth_probability, angles, np.zeros(RAYS), spreads)
    return Rays(angles, probability / USUAL_RANGES.clip(1e-3))


def _network_spreads() -> np.ndarray:
    return np.hypot(_SHAPE_SPREAD, _SPREAD_PER_M * np.exp(_LOG_RANGE))


def _rescaled(
    prediction: Prediction, parallax: Parallax, apart: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The network's ranges at the corners' scale, and its `on_map` at each corner.

    `apart` (RAYS, corners) is the angle between each ray and each corner.
    """
    layers = [prediction.log_depth, *prediction.on_map]
    log_depth, *on_map = _at_points(layers, prediction.view, parallax)
    errors = np.log(parallax.points[:, 2]) - log_depth
    scale, spread = _scale(errors, parallax.spread, prediction.scale_spread)
    nearness = np.exp(-0.5 * (apart / _LOCAL_SCALE_RAD) ** 2) * on_map[0]
    scales = scale + _local_scale(errors - scale, parallax.spread, nearness)
    angles, usual = prediction.view.column_angles(RAYS), USUAL_RANGES
    spreads = np.hypot(spread, _network_spreads())
    probability = _over_ranges(prediction.depth_probability, angles, scales, spreads)
    probability = (1 - _NETWORK_OUTLIERS) * probability + _NETWORK_OUTLIERS * usual
    return usual * (probability / usual) ** _NETWORK_POWER, np.array(on_map)


def _normalized(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=-1, keepdims=True)


def _at_points(layers: list[np.ndarray], view: View, parallax: Parallax) -> list[np.ndarray]:
    """Each layer (rows, columns), which spans the view, where the corners (n,) appear in it."""
    if len(parallax.points) == 0:
        return [np.empty(0) for _ in layers]
    cells = view.shares_of(parallax.points) * layers[0].shape[::-1] - 0.5
    x, y = cells.T[:, None].astype(np.float32)
    edge = cv2.BORDER_REPLICATE
    return [cv2.remap(layer, x, y, cv2.INTER_LINEAR, borderMode=edge)[0] for layer in layers]


def _scale(errors: np.ndarray, spreads: np.ndarray, prior_spread: float) -> tuple[float, float]:
    """The log factor by which the network's depths are too short, and its spread.

    The corners of one image share their errors, so however many there are they count as a few.
    """
    misfit = (errors - _LOG_SCALES[:, None]) ** 2 / (spreads**2 + _DENSE_SPREAD**2)
    support = -2 * np.log1p(misfit / 3).sum(axis=1) / (1 + len(errors) / _INDEPENDENT_CORNERS)
    log_posterior = support - 2 * np.log1p((_LOG_SCALES / prior_spread) ** 2 / 2)
    posterior = _normalized(np.exp(log_posterior - log_posterior.max()))
    mean = float(posterior @ _LOG_SCALES)
    return mean, float(np.sqrt(posterior @ (_LOG_SCALES - mean) ** 2))


def _local_scale(errors: np.ndarray, spreads: np.ndarray, nearness: np.ndarray) -> np.ndarray:
    """(RAYS,): what remains of the error around each ray, shrunk where few corners show it."""
    variance = spreads**2 + _DENSE_SPREAD**2
    weights = nearness * _DENSE_SPREAD**2 / variance / (1 + errors**2 / variance / 9)
    return weights @ errors / (weights.sum(axis=1) + _LOCAL_SCALE_SHRINKAGE)


def _over_ranges(
    depth_probability: np.ndarray, angles: np.ndarray, log_scales: np.ndarray, spreads: np.ndarray
) -> np.ndarray:
    """From depth along the axis to rescaled range along each ray (MAP_KINDS, RAYS, range bins).

    Each range is blurred by its entry of `spreads` (range bins,).
    """
    edges = (_LOG_RANGE[1:] + _LOG_RANGE[:-1]) / 2 + (np.log(np.cos(angles)) - log_scales)[:, None]
    depth_edges = depth_bins.INNER_EDGES_M.log().numpy()
    below = [
        [np.interp(at, depth_edges, ray, 0, 1) for at, ray in zip(edges, kind, strict=True)]
        for kind in depth_probability.cumsum(axis=2)[..., :-1]
    ]
    probability = np.diff(below, prepend=0, append=1).clip(0)
    apart = (_LOG_RANGE[:, None] - _LOG_RANGE) / spreads[:, None]
    return probability @ _normalized(np.exp(-0.5 * apart**2))


def _support(parallax: Parallax, on_map: np.ndarray, apart: np.ndarray) -> np.ndarray:
    """(MAP_KINDS, RAYS, range bins): how well each range explains the corners near each ray.

    A corner lies on the wall, or anywhere before it, or less often behind it (glass, mirrors).
    """
    log_range = np.log(np.hypot(parallax.points[:, 0], parallax.points[:, 2]))[:, None]
    spread = np.hypot(parallax.spread, _CORNER_SPREAD)[:, None]
    beyond = (_LOG_RANGE - log_range) / spread
    on_wall = np.exp(-0.5 * beyond**2) / (np.sqrt(2 * np.pi) * spread)
    off_wall = _BEHIND_THE_WALL + (1 - _BEHIND_THE_WALL) / (1 + np.exp(-beyond.clip(-30, 30)))
    share = np.interp(on_map, (0, 1), _ON_MAP_SHARES)[..., None]
    log_support = np.log(share * on_wall + (1 - share) * off_wall)
    nearness = np.exp(-0.5 * (apart / _CORNER_RAD) ** 2)
    weights = nearness / (1 + nearness.sum(axis=1, keepdims=True) / _CORNERS_PER_RAY)
    return np.exp(weights @ log_support)
