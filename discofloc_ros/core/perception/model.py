"""The backbone and the trained heads, run by torch."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import nn
from torch.nn import functional

from discofloc_ros.core.device import upload
from discofloc_ros.core.errors import InputError
from discofloc_ros.core.frame import Frame
from discofloc_ros.core.perception.adapters import Adapters
from discofloc_ros.core.perception.backbone import Backbone
from discofloc_ros.core.perception.cuda_graph import Graphed, Pure
from discofloc_ros.core.perception.embedding import CropEncoder, ImageEncoder
from discofloc_ros.core.perception.int8 import runs_int8
from discofloc_ros.core.perception.model_config import ModelConfig
from discofloc_ros.core.perception.place_embedding import PlaceEmbedding
from discofloc_ros.core.perception.prediction import Prediction, network_input
from discofloc_ros.core.perception.rrp import RayOutput, make_head
from discofloc_ros.core.perception.scan_embedding import ScanEncoder, ScanImageEncoder
from discofloc_ros.core.perception.upright import View

# A graph has one shape, so crops are padded to a multiple of this.
_CROPS_PER_GRAPH = 128


class Heads(nn.Module):
    """All that is trained, and that a model folder stores."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.rrp = make_head(config)
        self.image_encoder = (ScanImageEncoder if config.crop == "fan" else ImageEncoder)(config)
        self.crop_encoder = ScanEncoder() if config.crop == "fan" else CropEncoder(config)
        self.place = PlaceEmbedding(config)
        layers = max(config.backbone_layers)
        self.adapters = Adapters(layers, config.layer_channels, config.adapter_rank)

    def forward(
        self, tokens: torch.Tensor, extent: torch.Tensor, rays: RayOutput | None = None
    ) -> tuple[torch.Tensor, ...]:
        """For tokens (views, 1 + patches, channels), the fields of each view's `Prediction`.

        `rays` are the RRP's output for them, if the caller has it already.
        """
        rays = rays or self.rrp(tokens, extent)
        embedding = self.image_encoder(tokens[:, 0], rays.features, extent)
        on_map = rays.on_map_logit.sigmoid()
        depths = rays.depth_probability, rays.scale_sigma, rays.log_depth
        return *depths, on_map, embedding, self.place(tokens)

    @torch.no_grad()
    def predictions(
        self, tokens: torch.Tensor, views: Sequence[View], rays: RayOutput | None = None
    ) -> list[Prediction]:
        extent = tokens.new_tensor([view.extent for view in views])
        return _downloaded(self(tokens, extent, rays), views)


class ImageNetwork(nn.Module):
    """From an image to the heads' outputs, in one piece for a CUDA graph or for ONNX."""

    def __init__(self, backbone: Backbone, heads: Heads) -> None:
        super().__init__()
        self.backbone, self.heads = backbone, heads

    def forward(self, pixels: torch.Tensor, extent: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return self.heads(self.backbone(pixels), extent)


def backbone_for(
    config: ModelConfig, heads: Heads, name: str, device: torch.device, in_floats: bool = False
) -> Backbone:
    """As these heads know it. An int8 model computes in bytes where it can, unless `in_floats`."""
    backbone = Backbone(name, config.backbone_layers, config.view_size)
    backbone.merge(heads.adapters)
    if config.int8:
        backbone.round_to_int8(computing=device.type == "cpu" and runs_int8() and not in_floats)
    return backbone


class Model:
    def __init__(
        self,
        config: ModelConfig,
        backbone: Backbone,
        heads: Heads,
        device: torch.device,
        cuda_graphs: bool = False,
    ) -> None:
        """`backbone` has the heads' adapters merged already."""
        if backbone.channels != config.token_channels:
            raise InputError(
                f"the backbone gives {backbone.channels} channels, but the heads were trained on "
                f"{config.token_channels} ({config.backbone})"
            )
        self.config, self.device = config, device
        self.backbone, self.heads = backbone.to(device), heads.to(device).eval()
        self._see: Pure = ImageNetwork(self.backbone, self.heads)
        self._embed: Pure | None = None
        if cuda_graphs:
            self._see, self._embed = Graphed(self._see), Graphed(self.heads.crop_encoder)

    @property
    def runs_on(self) -> str:
        return str(self.device)

    @torch.no_grad()
    def predict(self, frame: Frame) -> Prediction:
        image, view = network_input(frame, self.config)
        inputs = upload(image[None], self.device), upload(torch.tensor([view.extent]), self.device)
        return _downloaded(self._see(*inputs), [view])[0]

    @torch.no_grad()
    def embed_crops(self, crops: torch.Tensor) -> torch.Tensor:
        crops = upload(crops, self.device)
        if self._embed is None:
            return self.heads.crop_encoder(crops)
        padded = functional.pad(crops, (0, 0, 0, 0, 0, -len(crops) % _CROPS_PER_GRAPH))
        return self._embed(padded)[: len(crops)].clone()


def _downloaded(outputs: Sequence[torch.Tensor], views: Sequence[View]) -> list[Prediction]:
    """In one copy, since each copy waits for the device."""
    parts = torch.cat([output.flatten() for output in outputs]).cpu()
    pairs = zip(parts.split([output.numel() for output in outputs]), outputs, strict=True)
    columns = [part.view(output.shape).numpy() for part, output in pairs]
    return [Prediction.of(*row) for row in zip(views, *columns, strict=True)]
