"""The measures of accuracy, from finished trials and the true poses."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from discofloc_ros.core.geometry.pose import NEAR_M, NEAR_RAD, Pose
from discofloc_ros.learning.share import Share
from discofloc_ros.tools.evaluation.trials import Trial

SETTLED_IMAGES = 20
_CHI_SQUARE_95 = 5.991

Truth = Mapping[int, Pose]


Figures = dict[str, Share | float]


class Errors(NamedTuple):
    """Each (images,)."""

    metres: np.ndarray
    radians: np.ndarray
    localized: np.ndarray
    covered: np.ndarray

    @classmethod
    def of(cls, trial: Trial, truth: Truth) -> Errors:
        rows = []
        for number, ((pose, covariance), localized) in zip(
            trial.numbers, trial.estimates, strict=True
        ):
            offset = np.subtract(pose, truth[number])[:2]
            covered = offset @ np.linalg.solve(covariance[:2, :2], offset) <= _CHI_SQUARE_95
            rows.append((math.hypot(*offset), pose.angle_to(truth[number]), localized, covered))
        return cls(*(np.array(column) for column in zip(*rows, strict=True)))

    @property
    def near(self) -> np.ndarray:
        return (self.metres <= NEAR_M) & (self.radians <= NEAR_RAD)


def pooled(runs: Sequence[Figures]) -> Figures:
    """Counts add up; of the other figures, the median run's."""
    columns = {name: [figures[name] for figures in runs] for name in runs[0]}
    return {
        name: Share(*np.sum(values, axis=0).tolist())
        if isinstance(values[0], Share)
        else float(np.median(values))
        for name, values in columns.items()
    }


def recall(errors: Errors) -> Figures:
    figures: Figures = {f"recall_{m:g}m": Share.among(errors.metres <= m) for m in (0.1, 0.5, 1)}
    return figures | {"recall_1m_30deg": Share.among(errors.near)}


def success(windows: Sequence[Errors], lengths: Sequence[int]) -> Figures:
    """A shorter window is the start of a longer one. False fixes count once, in the longest."""
    figures: Figures = {}
    for length in lengths:
        whole = [window for window in windows if len(window.metres) >= length]
        settled = (window.near[length - SETTLED_IMAGES : length].all() for window in whole)
        figures[f"success@{length}"] = Share.among(settled)
        figures[f"localized@{length}"] = Share.among(
            window.localized[length - 1] for window in whole
        )
    marked = (metres for window in windows for metres in window.metres[window.localized])
    return figures | {"false_fixes": Share.among(metres > NEAR_M for metres in marked)}


def tracking(errors: Errors) -> Figures:
    return {
        "tracking_rmse_m": float(np.sqrt(np.mean(errors.metres**2))),
        "tracking_worst_m": float(errors.metres.max()),
        "tracking_localized": Share.among(errors.localized),
        "coverage": Share.among(errors.covered),
    }


def recovery(after_carrying: Sequence[Errors]) -> Figures:
    """Found again is `localized` at the right place, for as long as a success must last."""
    runs = [np.convolve(e.near & e.localized, np.ones(SETTLED_IMAGES)) for e in after_carrying]
    return {
        "carried_noticed": Share.among(not errors.localized.all() for errors in after_carrying),
        "carried_found_again": Share.among(run.max() == SETTLED_IMAGES for run in runs),
    }
