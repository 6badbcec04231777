"""Runs many localizers over one pass of a recording, so that each image is encoded once."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch

from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.pose import Pose, UncertainPose
from discofloc_ros.core.localizer import Estimate, Localizer
from discofloc_ros.core.perception.prediction import Prediction, Predictor
from discofloc_ros.io.recordings.recording import Shot


class SharedPredictor:
    """Remembers its prediction for the last image."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor, self.config = predictor, predictor.config
        self._last: tuple[np.ndarray, Prediction] | None = None

    def predict(self, frame: Frame) -> Prediction:
        if self._last is None or self._last[0] is not frame.image:
            self._last = frame.image, self._predictor.predict(frame)
        return self._last[1]

    def embed_crops(self, crops: torch.Tensor) -> torch.Tensor:
        return self._predictor.embed_crops(crops)


@dataclass
class Trial:
    """One localizer on some of the images, from `start` or from no prior.

    At the image `carried_to`, odometry goes on as if the robot had not moved since the one before.
    """

    numbers: Sequence[int]
    make_localizer: Callable[[], Localizer]
    start: Pose | None = None
    alone: bool = False
    carried_to: int | None = None
    estimates: list[Estimate] = field(default_factory=list)
    _localizer: Localizer | None = None
    _odom_shift: Pose = Pose()
    _last_in_odom: Pose = Pose()

    def offer(self, shot: Shot) -> None:
        done = len(self.estimates)
        if done == len(self.numbers) or shot.number != self.numbers[done]:
            return
        if self._localizer is None:
            self._localizer = self.make_localizer()
            if self.start is not None:
                self._localizer.reset(UncertainPose(self.start, np.zeros((3, 3))))
        frame = shot.frame
        if shot.number == self.carried_to:
            self._odom_shift = self._last_in_odom @ frame.base_in_odom.inverse()
        self._last_in_odom = self._odom_shift @ frame.base_in_odom
        frame = replace(frame, base_in_odom=self._last_in_odom)
        if self.alone:
            self.estimates.append(self._localizer.locate_alone(frame))
        else:
            self.estimates.append(self._localizer.process(frame))
        if done + 1 == len(self.numbers):
            self._localizer = None


def run(trials: Sequence[Trial], shots: Iterable[Shot]) -> None:
    for shot in shots:
        for trial in trials:
            trial.offer(shot)
