"""The paper's contrastive model: an image and the square of plan around it come out alike."""

from __future__ import annotations

import torch
from torch import nn
from torch.nn import functional

from discofloc_ros.core.perception.model_config import ModelConfig

EMBEDDING = 128
_TEMPERATURE = 0.1
_QUERIES = 4


class Gist(nn.Module):
    """The CLS token asks the digested tokens what they saw."""

    def __init__(self, config: ModelConfig, outputs: int) -> None:
        super().__init__()
        width, self._cls_weight = config.head_channels, 0.2 * config.cls_query
        self.ask = nn.Sequential(nn.Dropout(0.3), nn.Linear(config.token_channels, width))
        self.questions = nn.Parameter(torch.randn(_QUERIES, width))
        self.attention = nn.MultiheadAttention(width, 4, batch_first=True)
        self.project = nn.Sequential(
            nn.Linear(_QUERIES * width, 256), nn.GELU(), nn.Linear(256, outputs)
        )

    def forward(self, cls_token: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
        """(batch, channels) and `RayOutput.features` to (batch, outputs)."""
        queries = self.questions + self._cls_weight * self.ask(cls_token)[:, None]
        return self.project(
            self.attention(queries, features, features, need_weights=False)[0].flatten(1)
        )


class ImageEncoder(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.gist = Gist(config, EMBEDDING)

    def forward(
        self, cls_token: torch.Tensor, features: torch.Tensor, extent: torch.Tensor
    ) -> torch.Tensor:
        """(batch, EMBEDDING), whose product with a crop's is their cosine over the temperature."""
        return functional.normalize(self.gist(cls_token, features), dim=1) / _TEMPERATURE


class CropEncoder(nn.Module):
    """ResNet-18 on one channel. Its last map is pooled to 2x2, since where a wall is matters."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width = config.resnet_width
        layers: list[nn.Module] = [_convolution(1, width, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
        for stage in range(4):
            wider = config.resnet_width << stage
            layers += [_BasicBlock(width, wider), _BasicBlock(wider, wider)]
            width = wider
        layers += [nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(4 * width, EMBEDDING)]
        self.layers = nn.Sequential(*layers)

    def forward(self, crops: torch.Tensor) -> torch.Tensor:
        """(batch, side, side) to unit vectors (batch, EMBEDDING)."""
        images = crops[..., None].permute(0, 3, 1, 2)  # Channels last is faster on a CPU.
        return functional.normalize(self.layers(images), dim=1)


def _convolution(inputs: int, outputs: int, side: int, stride: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False), nn.BatchNorm2d(outputs)
    )


class _BasicBlock(nn.Module):
    """Halves the resolution where it widens."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = 1 if inputs == outputs else 2
        self.residual = nn.Sequential(
            _convolution(inputs, outputs, 3, stride),
            nn.ReLU(),
            _convolution(outputs, outputs, 3, 1),
        )
        self.shortcut = nn.Identity() if stride == 1 else _convolution(inputs, outputs, 1, stride)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return torch.relu(self.residual(images) + self.shortcut(images))
