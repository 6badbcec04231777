"""What the networks make of a frame, whichever library runs them."""

from __future__ import annotations

import functools
import logging
import math
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import torch

from discofloc_ros.core.frame import Frame
from discofloc_ros.core.perception.model_config import ModelConfig
from discofloc_ros.core.perception.upright import View, upright_warp

_LENS_SLACK_DEG = 3
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prediction:
    """One image's `RayOutput`, with `on_map` as probabilities, and its embedding for the DPM.

    `place` is its `PlaceEmbedding`. It is empty if the model was exported without one.
    """

    view: View
    depth_probability: np.ndarray
    scale_sigma: float
    log_depth: np.ndarray
    on_map: np.ndarray
    embedding: torch.Tensor
    place: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))

    @classmethod
    def of(cls, view: View, *outputs: np.ndarray) -> Prediction:
        """From one row of each of the heads' outputs."""
        depth_probability, scale_sigma, log_depth, on_map, embedding, *place = outputs
        depths = depth_probability, float(scale_sigma), log_depth
        return cls(view, *depths, on_map, torch.tensor(embedding), *place)


class Predictor(Protocol):
    """What the localizer needs of a model."""

    config: ModelConfig
    device: torch.device

    @property
    def runs_on(self) -> str:
        """For the log: the device, and the library unless it is torch."""

    def predict(self, frame: Frame) -> Prediction: ...

    def embed_crops(self, crops: torch.Tensor) -> torch.Tensor: ...


def network_input(frame: Frame, config: ModelConfig) -> tuple[np.ndarray, View]:
    """The upright image, as RGB bytes (height, width, 3), and its view."""
    warp = upright_warp(frame.camera, frame.mount, config.view_size)
    _check_lens_once(round(math.degrees(2 * math.atan(warp.view.extent[0]))), *config.lenses_deg)
    return warp(frame.image), warp.view


@functools.cache
def _check_lens_once(lens_deg: int, narrowest: float, widest: float) -> None:
    if not narrowest - _LENS_SLACK_DEG < lens_deg < widest + _LENS_SLACK_DEG:
        _log.warning(
            "the camera sees %d°, but the model was trained on %.0f° to %.0f°: "
            "its distances will be poorer, which `discofloc adapt` can mend",
            lens_deg,
            narrowest,
            widest,
        )
