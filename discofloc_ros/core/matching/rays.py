"""Fuses the network's prediction and parallax into one likelihood of range per ray."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from discofloc_ros.core.constants import FITTED, Constants, RayModel
from discofloc_ros.core.geometry import range_bins
from discofloc_ros.core.matching.grid import Grid
from discofloc_ros.core.odometry.parallax import Parallax
from discofloc_ros.core.perception import depth_bins
from discofloc_ros.core.perception.prediction import Prediction
from discofloc_ros.core.perception.rrp import MAP_KINDS, RAYS
from discofloc_ros.core.perception.upright import View

_LOG_RANGE = range_bins.LOG_CENTRES
_USUAL_RANGE_M, _USUAL_SIGMA = 2.5, 0.9
_USUAL = np.exp(-0.5 * ((_LOG_RANGE - np.log(_USUAL_RANGE_M)) / _USUAL_SIGMA) ** 2) + 0.03
# (range bins,): the probability of each range before any image is seen.
USUAL_RANGES = _USUAL / _USUAL.sum()

# The factors that are tried for the network's scale.
_LOG_SCALES = np.linspace(-1.2, 1.2, 121)


@dataclass(frozen=True)
class Rays:
    """`angles` (RAYS,) run from left to right. `likelihood` (MAP_KINDS, RAYS, range bins) says how
    many times likelier the image makes each range than it is indoors at large.
    """

    angles: np.ndarray
    likelihood: np.ndarray
    outlier_share: float
    furniture_share: float = 0.5

    def on_the_map(self, values: np.ndarray) -> np.ndarray:
        """Mixes those (MAP_KINDS, ...) for a plan and for a laser map."""
        return values[0] + self.furniture_share * (values[-1] - values[0])

    def probability(self) -> np.ndarray:
        return _normalized(self.likelihood * USUAL_RANGES)

    def ranges_m(self) -> np.ndarray:
        """(RAYS,): the likeliest distance to the wall."""
        probability = self.probability()[0]
        near_peak = np.abs(np.arange(range_bins.COUNT) - probability.argmax(axis=1)[:, None]) <= 3
        return np.exp(_normalized(probability * near_peak) @ _LOG_RANGE)


def for_the_map(constants: Constants, grid: Grid, shows: str = "auto") -> Constants:
    """`shows` is the setting `map_shows`."""
    if shows == "walls" or (shows == "auto" and not grid.shows_furniture):
        return constants
    rays = replace(constants.rays, furniture_share=constants.rays.furniture_share_if_shown)
    return replace(constants, rays=rays)


def fuse(
    view: View, prediction: Prediction | None, parallax: Parallax, model: RayModel = FITTED.rays
) -> Rays:
    """Parallax sets the network's scale, and sharpens the rays in which it sees the wall itself."""
    angles = view.column_angles(RAYS)
    bearings = np.arctan2(-parallax.points[:, 0], parallax.points[:, 2])
    if prediction is None:
        probability = np.tile(USUAL_RANGES, (MAP_KINDS, RAYS, 1))
        above_floor_m = view.height_m - parallax.points[:, 1]
        on_map = np.tile(0.6 * ((above_floor_m > 0.15) & (above_floor_m < 2.3)), (MAP_KINDS, 1))
    else:
        probability, on_map = _rescaled(prediction, parallax, angles[:, None] - bearings, model)
    support = _support(parallax, on_map, angles[:, None] - bearings, model)
    return _rays(angles, _normalized(probability * support), model)


def up_to_scale(prediction: Prediction, model: RayModel) -> Rays:
    """The network's rays as sharp as it gives them, without the error of scale that they share."""
    angles, sigmas = (
        prediction.view.column_angles(RAYS),
        model.single_image_share * _network_sigmas(model),
    )
    probability = _over_ranges(prediction.depth_probability, angles, np.zeros(RAYS), sigmas)
    return _rays(angles, probability, model)


def _rays(angles: np.ndarray, probability: np.ndarray, model: RayModel) -> Rays:
    likelihood = probability / USUAL_RANGES.clip(1e-3)
    return Rays(angles, likelihood, model.outlier_share, model.furniture_share)


def _network_sigmas(model: RayModel) -> np.ndarray:
    return np.hypot(model.shape_sigma, model.sigma_per_m * np.exp(_LOG_RANGE))


def _rescaled(
    prediction: Prediction, parallax: Parallax, apart: np.ndarray, model: RayModel
) -> tuple[np.ndarray, np.ndarray]:
    """The network's ranges at the corners' scale, and its `on_map` at each corner.

    `apart` (RAYS, corners) is the angle between each ray and each corner.
    """
    layers = [prediction.log_depth, *prediction.on_map]
    log_depth, *on_map = (prediction.view.sample(layer, parallax.points) for layer in layers)
    errors = np.log(parallax.points[:, 2]) - log_depth
    scale, sigma = _scale(errors, parallax.sigma, prediction.scale_sigma, model)
    nearness = np.exp(-0.5 * (apart / model.local_scale_rad) ** 2) * on_map[0]
    scales = scale + _local_scale(errors - scale, parallax.sigma, nearness, model)
    angles, usual = prediction.view.column_angles(RAYS), USUAL_RANGES
    sigmas = np.hypot(sigma, _network_sigmas(model))
    probability = _over_ranges(prediction.depth_probability, angles, scales, sigmas)
    probability = (
        1 - model.network_outlier_share
    ) * probability + model.network_outlier_share * usual
    return usual * (probability / usual) ** model.network_power, np.array(on_map)


def _normalized(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=-1, keepdims=True)


def _scale(
    errors: np.ndarray, sigmas: np.ndarray, prior_sigma: float, model: RayModel
) -> tuple[float, float]:
    """The log factor by which the network's depths are too short, and its sigma.

    The corners of one image share their errors, so however many there are they count as a few.
    """
    squared = (errors - _LOG_SCALES[:, None]) ** 2 / (sigmas**2 + model.dense_depth_sigma**2)
    support = -2 * np.log1p(squared / 3).sum(axis=1) / (1 + len(errors) / model.independent_corners)
    log_posterior = support - 2 * np.log1p((_LOG_SCALES / prior_sigma) ** 2 / 2)
    posterior = _normalized(np.exp(log_posterior - log_posterior.max()))
    mean = float(posterior @ _LOG_SCALES)
    return mean, float(np.sqrt(posterior @ (_LOG_SCALES - mean) ** 2))


def _local_scale(
    errors: np.ndarray, sigmas: np.ndarray, nearness: np.ndarray, model: RayModel
) -> np.ndarray:
    """(RAYS,): what remains of the error around each ray, shrunk where few corners show it."""
    variance = sigmas**2 + model.dense_depth_sigma**2
    weights = nearness * model.dense_depth_sigma**2 / variance / (1 + errors**2 / variance / 9)
    return weights @ errors / (weights.sum(axis=1) + model.local_scale_shrinkage)


def _over_ranges(
    depth_probability: np.ndarray, angles: np.ndarray, log_scales: np.ndarray, sigmas: np.ndarray
) -> np.ndarray:
    """From depth along the axis to rescaled range along each ray (MAP_KINDS, RAYS, range bins).

    Each range is blurred by its entry of `sigmas` (range bins,).
    """
    edges = (_LOG_RANGE[1:] + _LOG_RANGE[:-1]) / 2 + (np.log(np.cos(angles)) - log_scales)[:, None]
    depth_edges = depth_bins.INNER_EDGES_M.log().numpy()
    below = [
        [np.interp(at, depth_edges, ray, 0, 1) for at, ray in zip(edges, kind, strict=True)]
        for kind in depth_probability.cumsum(axis=2)[..., :-1]
    ]
    probability = np.diff(below, prepend=0, append=1).clip(0)
    apart = (_LOG_RANGE[:, None] - _LOG_RANGE) / sigmas[:, None]
    return probability @ _normalized(np.exp(-0.5 * apart**2))


def _support(
    parallax: Parallax, on_map: np.ndarray, apart: np.ndarray, model: RayModel
) -> np.ndarray:
    """(MAP_KINDS, RAYS, range bins): how well each range explains the corners near each ray.

    A corner lies on the wall, or anywhere before it, or less often behind it (glass, mirrors).
    """
    log_range = np.log(np.hypot(parallax.points[:, 0], parallax.points[:, 2]))[:, None]
    sigma = np.hypot(parallax.sigma, model.corner_sigma)[:, None]
    beyond = (_LOG_RANGE - log_range) / sigma
    on_wall = np.exp(-0.5 * beyond**2) / (np.sqrt(2 * np.pi) * sigma)
    off_wall = model.behind_the_wall + (1 - model.behind_the_wall) / (
        1 + np.exp(-beyond.clip(-30, 30))
    )
    share = np.interp(on_map, (0, 1), (model.least_on_wall, model.most_on_wall))[..., None]
    log_support = np.log(share * on_wall + (1 - share) * off_wall)
    nearness = np.exp(-0.5 * (apart / model.corner_reach_rad) ** 2)
    weights = nearness / (1 + nearness.sum(axis=1, keepdims=True) / model.corners_per_ray)
    return np.exp(weights @ log_support)
