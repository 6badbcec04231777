"""Runs the localizer over a drive, and keeps what smoothing and teaching need of each update."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import torch

from discofloc_ros.core.device import upload
from discofloc_ros.core.estimate import Update
from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.localizer import Localizer
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.measurement import Measurement
from discofloc_ros.core.memory.memory import Memory
from discofloc_ros.core.odometry.parallax import Parallax
from discofloc_ros.core.perception.model import Model
from discofloc_ros.core.perception.prediction import Prediction, network_input
from discofloc_ros.core.perception.upright import View
from discofloc_ros.core.settings import Settings
from discofloc_ros.core.tracking.smoothing import Filtered
from discofloc_ros.io.recordings.recording import Shot
from discofloc_ros.learning.training.tokens import PackedTokens

# Of a longer drive, every second update keeps its picture, then every fourth, and so on.
MAX_PICTURES = 1400


class Keyframe(NamedTuple):
    """An update without its volumes, and without what the networks said.

    `continues` is false where the localizer began afresh.
    """

    number: int
    measurement: Measurement
    localized: bool
    continues: bool
    filtered: Filtered

    @classmethod
    def of(cls, number: int, update: Update) -> Keyframe:
        assert update.filtered is not None
        assert update.measurement.depths is not None
        depths = replace(update.measurement.depths, prediction=None, corners=None)
        flags = update.localized, update.continues
        return cls(number, replace(update.measurement, depths=depths), *flags, update.filtered)


class Picture(NamedTuple):
    """`image` is the upright view."""

    image: np.ndarray
    view: View
    tokens: PackedTokens
    parallax: Parallax


@dataclass
class Survey:
    """`pictures` are found by the index of their keyframe."""

    keyframes: list[Keyframe] = field(default_factory=list)
    pictures: dict[int, Picture] = field(default_factory=dict)


class _KeepsTokens:
    """A predictor that remembers its last input and tokens, so that no image is encoded twice."""

    last: tuple[np.ndarray, View, PackedTokens]

    def __init__(self, model: Model) -> None:
        self._model, self.config = model, model.config
        self.device, self.runs_on = model.device, model.runs_on

    def predict(self, frame: Frame) -> Prediction:
        image, view = network_input(frame, self.config)
        tokens = self._model.backbone(upload(image[None], self.device))
        self.last = image, view, PackedTokens.of(tokens)
        return self._model.heads.predictions(tokens, [view])[0]

    def embed_crops(self, crops: torch.Tensor) -> torch.Tensor:
        return self._model.embed_crops(crops)


def survey(
    table: RayTable,
    model: Model,
    settings: Settings,
    shots: Iterable[Shot],
    start: Pose | None,
    memory: Memory | None = None,
) -> Survey:
    predictor, drive, stride = _KeepsTokens(model), Survey(), 1
    localizer = Localizer(
        table, predictor, settings.model_copy(update={"rest_when_sure": False}), memory
    )
    localizer.reset(start)
    for number, _, frame, _ in shots:
        localizer.process(frame)
        if not (update := localizer.update) or not (depths := update.measurement.depths):
            continue
        if depths.prediction and len(drive.keyframes) % stride == 0:
            drive.pictures[len(drive.keyframes)] = Picture(*predictor.last, depths.parallax)
        if len(drive.pictures) > MAX_PICTURES:
            stride *= 2
            drive.pictures = {i: p for i, p in drive.pictures.items() if i % stride == 0}
        drive.keyframes.append(Keyframe.of(number, update))
    return drive
