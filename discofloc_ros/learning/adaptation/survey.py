"""Runs the localizer over a drive, and keeps what smoothing and teaching need of each update."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch

from discofloc_ros.core.device import upload
from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.pose import Pose, UncertainPose
from discofloc_ros.core.localizer import Localizer
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.perception.model import Model
from discofloc_ros.core.perception.parallax import Parallax
from discofloc_ros.core.perception.prediction import Prediction, network_input
from discofloc_ros.core.perception.upright import View
from discofloc_ros.core.settings import Settings
from discofloc_ros.core.tracking.refinement import Sighting
from discofloc_ros.io.recordings.recording import Shot
from discofloc_ros.learning.training.tokens import PackedTokens

# Of a longer drive, every second update keeps its picture, then every fourth, and so on.
MAX_PICTURES = 1400
# Tracks gain nothing from a fast camera's images in between.
_FOLLOWED_M, _FOLLOWED_RAD = 0.03, 0.03


class Stop(NamedTuple):
    """One update. `follows` is false where the localizer began afresh."""

    number: int
    camera_in_base: Pose
    camera_in_plan: UncertainPose
    localized: bool
    follows: bool
    sighting: Sighting


class Picture(NamedTuple):
    """`image` is the upright view."""

    image: np.ndarray
    view: View
    tokens: PackedTokens
    parallax: Parallax


@dataclass
class Survey:
    """`pictures` are found by the index of their stop."""

    stops: list[Stop] = field(default_factory=list)
    pictures: dict[int, Picture] = field(default_factory=dict)


class _KeepsTokens:
    """A predictor that remembers its last input and tokens, so that no image is encoded twice."""

    last: tuple[np.ndarray, View, PackedTokens]

    def __init__(self, model: Model) -> None:
        self._model, self.config = model, model.config

    def predict(self, frame: Frame) -> Prediction:
        image, view = network_input(frame, self.config)
        tokens = self._model.backbone(upload(image[None], self._model.device))
        self.last = image, view, PackedTokens.of(tokens)
        return self._model.heads.predictions(tokens, [view])[0]

    def embed_crops(self, crops: torch.Tensor) -> torch.Tensor:
        return self._model.embed_crops(crops)


def survey(
    table: RayTable, model: Model, settings: Settings, shots: Iterable[Shot], start: Pose | None
) -> Survey:
    predictor, found, stride = _KeepsTokens(model), Survey(), 1
    localizer, followed = Localizer(table, predictor, settings), None
    localizer.reset(UncertainPose(start, np.zeros((3, 3))) if start else None)
    for number, _, frame in shots:
        at = frame.camera_in_odom
        if (
            followed
            and at.distance_to(followed) < _FOLLOWED_M
            and at.angle_to(followed) < _FOLLOWED_RAD
        ):
            continue
        followed = at
        localizer.follow(frame)
        if not localizer.is_due(frame):
            continue
        follows, update = localizer.is_under_way, localizer.update(frame)
        if len(found.stops) % stride == 0:
            found.pictures[len(found.stops)] = Picture(*predictor.last, update.parallax)
        if len(found.pictures) > MAX_PICTURES:
            stride *= 2
            found.pictures = {i: p for i, p in found.pictures.items() if i % stride == 0}
        lever, camera = frame.mount.camera_in_base, update.camera_in_plan
        found.stops.append(Stop(number, lever, camera, update.localized, follows, update.sighting))
    return found
