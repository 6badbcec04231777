"""Runs many front ends over one pass of a recording, so that each image is encoded once."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from discofloc_ros.core.frame import Frame
from discofloc_ros.core.front_end import FrontEnd
from discofloc_ros.core.measurement import Measurement
from discofloc_ros.core.perception.prediction import Prediction, Predictor
from discofloc_ros.core.settings import Settings
from discofloc_ros.io.recordings.recording import Shot
from discofloc_ros.tools.evaluation.faults import Fault, Staging


@dataclass(frozen=True)
class Run:
    """What one front end is shown. With `alone` each image stands alone; `blind` ignores them.

    The first image comes `parked` times, each with its own sensor noise.
    """

    numbers: range
    alone: bool = False
    blind: bool = False
    fault: Fault | None = None
    remembering: bool = False
    parked: int = 0


class Measured(NamedTuple):
    run: Run
    number: int
    measurement: Measurement


# Gives the measurements of each run in their order, from the images or from a cache.
Source = Callable[[Sequence[Run]], Iterable[Measured]]


class SharedPredictor:
    """Remembers its prediction for the last image."""

    def __init__(self, predictor: Predictor) -> None:
        self._predictor, self.config = predictor, predictor.config
        self.device, self.runs_on = predictor.device, predictor.runs_on
        self._last: tuple[np.ndarray, Prediction] | None = None

    def predict(self, frame: Frame) -> Prediction:
        if self._last is None or self._last[0] is not frame.image:
            self._last = frame.image, self._predictor.predict(frame)
        return self._last[1]

    def embed_crops(self, crops: torch.Tensor) -> torch.Tensor:
        return self._predictor.embed_crops(crops)


def measure(
    shots: Iterable[Shot], predictor: Predictor | None, settings: Settings, runs: Sequence[Run]
) -> Iterator[Measured]:
    """A `Source`, once its first three arguments are given."""
    shared = SharedPredictor(predictor) if predictor else None
    blind = settings.model_copy(
        update=dict.fromkeys(["use_parallax", "check_odometry", "visual_odometry"], False)
    )
    live: dict[Run, tuple[FrontEnd, Staging]] = {}
    for shot in shots:
        live = {
            run: live.get(run)
            or (
                FrontEnd(None, blind) if run.blind else FrontEnd(shared, settings, run.remembering),
                Staging(run.fault, run.parked),
            )
            for run in runs
            if shot.number in run.numbers
        }
        for run, (front_end, staging) in live.items():
            step = front_end.measure_alone if run.alone else front_end.measure
            for frame in staging(shot):
                yield Measured(run, shot.number, step(frame))
