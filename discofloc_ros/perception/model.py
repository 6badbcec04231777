"""The backbone and the trained heads, from a frame to what the networks make of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import nn

from discofloc_ros.errors import InputError
from discofloc_ros.frame import Frame
from discofloc_ros.perception.backbone import Backbone
from discofloc_ros.perception.embedding import CropEncoder, ImageEncoder
from discofloc_ros.perception.model_config import ModelConfig
from discofloc_ros.perception.rrp import make_head
from discofloc_ros.perception.upright import View, upright_warp


@dataclass(frozen=True)
class Prediction:
    """One image's `RayOutput`, with `on_map` as probabilities, and its embedding."""

    view: View
    depth_probability: np.ndarray
    scale_spread: float
    log_depth: np.ndarray
    on_map: np.ndarray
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
        self.image_encoder = ImageEncoder(config)
        self.crop_encoder = CropEncoder(config)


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

    @torch.no_grad()
    def predict(self, frame: Frame) -> Prediction:
        warp = upright_warp(frame.camera, frame.mount, self.config.view_size)
        tokens = self.backbone(torch.from_numpy(warp(frame.image))[None].to(self.device))
        output = self.heads.rrp(tokens, tokens.new_tensor([warp.view.extent]))
        return Prediction(
            warp.view,
            output.depth_probability[0].cpu().numpy(),
            float(output.scale_spread),
            output.log_depth[0].cpu().numpy(),
            output.on_map_logit[0].sigmoid().cpu().numpy(),
            self.heads.image_encoder(tokens[:, 0], output.features)[0],
        )

    @torch.no_grad()
    def embed_crops(self, crops: torch.Tensor) -> torch.Tensor:
        return self.heads.crop_encoder(crops.to(self.device))
