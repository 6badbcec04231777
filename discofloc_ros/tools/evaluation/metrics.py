"""The measures of accuracy, from finished trials and the true poses."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from discofloc_ros.core.geometry.pose import NEAR_M, NEAR_RAD
from discofloc_ros.learning.share import Share
from discofloc_ros.tools.evaluation.trials import Trial

SETTLED_IMAGES = 20
_CHI_SQUARE_95 = 5.991

Metrics = dict[str, Share | float]


class Errors(NamedTuple):
    """Each (images,), for the images whose true pose is known. `image` counts from the run's
    first image, `chi_square` is the position's squared Mahalanobis distance, and `travel_m` is how
    far the robot really went since the image before.
    """

    image: np.ndarray
    metres: np.ndarray
    radians: np.ndarray
    localized: np.ndarray
    chi_square: np.ndarray
    travel_m: np.ndarray

    @classmethod
    def of(cls, trial: Trial) -> Errors:
        rows, truth, before = [], trial.subject.truth, -1
        for number, estimate in zip(trial.numbers, trial.estimates, strict=True):
            if (true := truth.get(number)) is not None:
                pose, covariance = estimate.base_in_map
                offset = np.subtract(pose, true)[:2]
                chi_square = offset @ np.linalg.solve(covariance[:2, :2], offset)
                off = math.hypot(*offset), pose.angle_to(true)
                travel_m = true.travel_to(truth.get(before, true)) if before == number - 1 else 0
                image = number - trial.run.numbers[0]
                rows.append((image, *off, estimate.localized, chi_square, travel_m))
            before = number
        errors = cls(*np.array(rows, float).reshape(-1, len(cls._fields)).T)
        return errors._replace(localized=errors.localized > 0)

    @property
    def near(self) -> np.ndarray:
        return (self.metres <= NEAR_M) & (self.radians <= NEAR_RAD)

    @property
    def wrong_m(self) -> float:
        return float(self.travel_m[self.localized & ~self.near].sum())

    def between(self, first: int, end: float = math.inf) -> Errors:
        return Errors(*(column[(first <= self.image) & (self.image < end)] for column in self))


def pooled(runs: Sequence[Metrics]) -> Metrics:
    """Counts add up, and the worst stays the worst; of the other metrics, the median run's."""
    names = dict.fromkeys(name for metrics in runs for name in metrics)
    columns = {name: [metrics[name] for metrics in runs if name in metrics] for name in names}
    return {
        name: Share(*np.sum(values, axis=0).tolist())
        if isinstance(values[0], Share)
        else float((np.max if "worst" in name else np.median)(values))
        for name, values in columns.items()
    }


def recall(errors: Errors) -> Metrics:
    metrics: Metrics = {f"recall_{m:g}m": Share.among(errors.metres <= m) for m in (0.1, 0.5, 1)}
    return metrics | {"recall_1m_30deg": Share.among(errors.near)}


def success(windows: Sequence[Errors], lengths: Sequence[int]) -> Metrics:
    """A shorter window is the start of a longer one. False fixes count once, in the longest."""
    metrics: Metrics = {}
    for length in lengths:
        whole = (window for window in windows if (window.image >= length - 1).any())
        ends = (window.between(length - SETTLED_IMAGES, length) for window in whole)
        known = [end for end in ends if len(end.image)]
        metrics[f"success@{length}"] = Share.among(end.near.all() for end in known)
        metrics[f"localized@{length}"] = Share.among(end.localized[-1] for end in known)
    return metrics | {"false_fixes": false_fixes(windows)}


def false_fixes(runs: Sequence[Errors]) -> Share:
    return Share.among(not near for run in runs for near in run.near[run.localized])


def tracking(errors: Errors) -> Metrics:
    return {
        "tracking_rmse_m": float(np.sqrt(np.mean(errors.metres**2))),
        "tracking_worst_m": float(errors.metres.max()),
        "availability": Share.among(errors.localized),
        "coverage": Share.among(errors.chi_square <= _CHI_SQUARE_95),
    }


def recovery(after_carrying: Sequence[Errors]) -> Metrics:
    """Found again is `localized` at the right place, for as long as a success must last."""
    runs = [np.convolve(e.near & e.localized, np.ones(SETTLED_IMAGES)) for e in after_carrying]
    return {
        "carried_noticed": Share.among(not errors.localized.all() for errors in after_carrying),
        "carried_found_again": Share.among(run.max() == SETTLED_IMAGES for run in runs),
    }
