"""Which keyframes an image resembles, and where each of them would put the camera."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from discofloc_ros.core.constants import RecallRules
from discofloc_ros.core.geometry.pose import NO_STEP, Pose, UncertainPose
from discofloc_ros.core.measurement import Depths
from discofloc_ros.core.memory.keyframe import Keyframe
from discofloc_ros.core.memory.memory import Memory
from discofloc_ros.core.memory.placing import Placing, place

_SHORTLIST, _PLACES, _PER_PLACE = 60, 4, 2
_NEARBY_SPACINGS, _LEAST_SIMILARITY = 3.0, 0.15
# All of a keyframe's depths may be off by this share together.
_DEPTH_ERROR = 0.05


class Sighting(NamedTuple):
    """`placing` is None where only the embedding speaks. `score` says how alike the views are."""

    keyframe: Keyframe
    placing: Placing | None
    camera_in_plan: UncertainPose
    similarity: float
    score: float


def sightings(
    memory: Memory, depths: Depths, expected: Pose | None, anywhere: bool, rules: RecallRules
) -> list[Sighting]:
    """Best first: from keyframes near the `expected` pose, and from the likest `anywhere`."""
    prediction, corners = depths.prediction, depths.corners
    if prediction is None or corners is None or not len(memory):
        return []
    rows: list[int] = []
    if expected is not None:
        near = np.flatnonzero(memory.spacings_from(expected) < _NEARBY_SPACINGS)
        rows += near[np.argsort(-memory.similarity(prediction.place, near))][:_PER_PLACE].tolist()
    if anywhere:
        rows += _likest(memory, memory.similarity(prediction.place))
    found, rows = [], list(dict.fromkeys(rows))
    similarities = memory.similarity(prediction.place, np.array(rows, int)).tolist()
    for row, similarity in zip(rows, similarities, strict=True):
        if similarity > _LEAST_SIMILARITY and (keyframe := memory.keyframe(row)):
            placing = place(corners, prediction.view, keyframe)
            found.append(_sighting(keyframe, placing, similarity, rules))
    return sorted(found, key=lambda sighting: -sighting.score)


def _likest(memory: Memory, similarity: np.ndarray) -> list[int]:
    """A few rows from each of a few places, so that a look-alike place is heard too."""
    shortlist = np.argpartition(-similarity, min(_SHORTLIST, len(memory)) - 1)[:_SHORTLIST]
    places: dict[Pose, list[int]] = {}
    for row in shortlist[np.argsort(-similarity[shortlist])].tolist():
        camera = Pose(*memory.records["camera"][row].tolist())
        places.setdefault(next(filter(camera.is_near, places), camera), []).append(row)
    best, *others = list(places.values())[:_PLACES]
    return best[:_PER_PLACE] + [rows[0] for rows in others]


def _sighting(
    keyframe: Keyframe, placing: Placing | None, similarity: float, rules: RecallRules
) -> Sighting:
    score = rules.score_per_patch * rules.patches_of_an_embedding
    if placing:
        score = max(score, _score_of(placing, rules))
        sigma_m = rules.keyframe_sigma_m + _DEPTH_ERROR * placing.step.pose.distance_to(Pose())
        step = placing.step.widened(sigma_m, rules.keyframe_sigma_rad)
    else:
        step = NO_STEP.widened(rules.embedding_sigma_m, rules.embedding_sigma_rad)
    score += rules.score_per_similarity * similarity
    score = score if keyframe.passes else min(score, rules.least_score)
    return Sighting(keyframe, placing, keyframe.camera_in_plan.propagated(step), similarity, score)


def _score_of(placing: Placing, rules: RecallRules) -> float:
    return (
        rules.score_per_patch * placing.patches
        + rules.score_per_relief * min(placing.relief, rules.most_relief)
        + rules.score_per_log_close_up * math.log(min(placing.depth_m / rules.close_up_m, 1))
    )
