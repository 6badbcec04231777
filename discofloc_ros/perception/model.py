"""The backbone and the trained heads, from a frame to what the networks make of it."""

from __future__ import annotations

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import nn

from discofloc_ros.errors import InputError
from discofloc_ros.frame import Frame
from discofloc_ros.perception.backbone import Backbone
from discofloc_ros.perception.embedding import CropEncoder, ImageEncoder
from discofloc_ros.perception.fan_embedding import FanEncoder, FanImageEncoder
from discofloc_ros.perception.model_config import ModelConfig
from discofloc_ros.perception.rrp import make_head
from discofloc_ros.perception.upright import View, upright_warp

_LENS_SLACK_DEG = 3
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prediction:
    """One image's `RayOutput`, with `on_map` as probabilities, and its embedding."""

    view: View
    depth_probability: np.ndarray
    scale_spread: float
    log_depth: np.ndarray
    on_map: np.ndarray
    features: torch.Tensor
    embedding: torch.Tensor


class Predictor(Protocol):
    """What the localizer needs of a model."""

    config: ModelConfig

    def predict(self, frame: Frame) -> Prediction: ...

    def embed_crops(self, crops: torch.Tensor) -> torch.Tensor: ...


class Heads(nn.Module):
    """All that is trained, and that a model folder stores."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.rrp = make_head(config)
        self.image_encoder = (FanImageEncoder if config.crop == "fan" else ImageEncoder)(config)
        self.crop_encoder = FanEncoder() if config.crop == "fan" else CropEncoder(config)

    @torch.no_grad()
    def predictions(self, tokens: torch.Tensor, views: Sequence[View]) -> list[Prediction]:
        """`tokens` is (views, 1 + patches, channels)."""
        extent = tokens.new_tensor([view.extent for view in views])
        output = self.rrp(tokens, extent)
        columns = (
            output.depth_probability.cpu().numpy(),
            output.scale_spread.tolist(),
            output.log_depth.cpu().numpy(),
            output.on_map_logit.sigmoid().cpu().numpy(),
            output.features,
            self.image_encoder(tokens[:, 0], output.features, extent),
        )
        return [Prediction(*row) for row in zip(views, *columns, strict=True)]

    @torch.no_grad()
    def embed_crops(self, crops: torch.Tensor) -> torch.Tensor:
        return self.crop_encoder(crops.to(next(self.parameters()).device))


class Model:
    def __init__(
        self, config: ModelConfig, backbone: Backbone, heads: Heads, device: torch.device
    ) -> None:
        if backbone.channels != config.token_channels:
            raise InputError(
                f"the backbone gives {backbone.channels} channels, but the heads were trained on "
                f"{config.token_channels} ({config.backbone})"
            )
        self.config, self.device = config, device
        self.backbone, self.heads = backbone.to(device), heads.to(device).eval()
        self._warned_of_lens = False

    def predict(self, frame: Frame) -> Prediction:
        tokens, view = self.encode(frame)
        return self.heads.predictions(tokens, [view])[0]

    def encode(self, frame: Frame) -> tuple[torch.Tensor, View]:
        """The tokens (1, 1 + patches, channels) of the frame's upright view."""
        warp = upright_warp(frame.camera, frame.mount, self.config.view_size)
        self._check_lens(math.degrees(2 * math.atan(warp.view.extent[0])))
        return self.backbone(torch.from_numpy(warp(frame.image))[None].to(self.device)), warp.view

    def embed_crops(self, crops: torch.Tensor) -> torch.Tensor:
        return self.heads.embed_crops(crops)

    def _check_lens(self, lens_deg: float) -> None:
        narrowest, widest = self.config.lenses_deg
        if not (
            self._warned_of_lens
            or narrowest - _LENS_SLACK_DEG < lens_deg < widest + _LENS_SLACK_DEG
        ):
            self._warned_of_lens = True
            _log.warning(
                "the camera sees %.0f°, but the model was trained on %.0f° to %.0f°: "
                "its distances will be poorer, which `discofloc adapt` can mend",
                lens_deg,
                narrowest,
                widest,
            )
