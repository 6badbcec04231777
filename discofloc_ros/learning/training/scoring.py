"""How well a model does on labelled views, each alone."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch

from discofloc_ros.core.estimator import Estimator
from discofloc_ros.core.geometry.pose import NEAR_M, Pose
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.perception import depth_bins
from discofloc_ros.core.perception.model import Model
from discofloc_ros.core.settings import Settings
from discofloc_ros.learning.share import Share
from discofloc_ros.learning.training.dataset import Scene, predictions

_LEAST_PROBABILITY = 1e-3


class Score(NamedTuple):
    """`true_place` is the geometric mean of the probability put within 1 m and 30° of the truth.
    `ray_error` is the median, and `ray_coverage` the share of depths in their rays' middle 80%
    once each image's scale is put right.
    """

    recall: Share
    true_place: float
    ray_error: float
    ray_coverage: float

    def rows(self) -> dict[str, str]:
        hits, of = self.recall
        return {
            "Recall at 1 m": f"{hits / of:.1%} ({hits}/{of})",
            "Probability on the true place": f"{self.true_place:.1%}",
            "Median error of a ray": f"{self.ray_error:.1%}",
            "Depths in their ray's middle 80%": f"{self.ray_coverage:.1%}",
        }


def score(model: Model, scenes: Iterable[tuple[Scene, RayTable]], settings: Settings) -> Score:
    hits, masses, errors, covered = [], [], [], []
    for scene, table in scenes:
        estimator, labels = Estimator(table, model, settings), scene.labels
        for row, prediction in enumerate(predictions(model.heads, model.config, scene)):
            belief = estimator.believe_alone(prediction)[0]
            truth = Pose(*labels.camera_in_plan[row].tolist())
            hits.append(belief.densest().pose.distance_to(truth) <= NEAR_M)
            masses.append(belief.around(truth, NEAR_M)[1])
            below = torch.from_numpy(prediction.depth_probability[0]).cumsum(1)[..., None]
            bins = (below < torch.tensor([0.1, 0.5, 0.9])).sum(1).clamp(max=depth_bins.COUNT - 1)
            true_m = labels.ray_depth_m[row, 0].clamp(depth_bins.MIN_M, depth_bins.MAX_M)
            low, middle, high = (depth_bins.CENTRES_M[bins] / true_m[:, None]).log().T
            errors.append(middle.abs())
            scale_error = middle.median()
            covered.append((low <= scale_error) & (scale_error <= high))
    return Score(
        Share.among(hits),
        float(np.exp(np.log(np.maximum(masses, _LEAST_PROBABILITY)).mean())),
        float(torch.cat(errors).median().expm1()),
        float(torch.cat(covered).float().mean()),
    )
