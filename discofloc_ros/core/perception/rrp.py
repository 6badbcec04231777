"""The ray regression predictor: from backbone tokens to the depth of the wall in each column."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

from discofloc_ros.core.perception import depth_bins
from discofloc_ros.core.perception.constants import keep
from discofloc_ros.core.perception.model_config import ModelConfig

RAYS = 40
# A plan that shows walls only, and a laser map that shows furniture too.
MAP_KINDS = 2
# Each component of a ray's mixture starts from a depth in its column: the farthest, for a wall
# behind furniture; any; and the nearest, for the frame of a wall of glass.
_LEANINGS = 4.0, 0.0, -2.0
_COMPONENTS = len(_LEANINGS)


class RayOutput(NamedTuple):
    """One image's depths share one error of scale, so the rays leave it out and state its sigma.

    depth_probability (batch, MAP_KINDS, RAYS, bins): of depth along the axis, left to right.
    scale_sigma (batch,): of the logarithm of the shared factor.
    log_depth (batch, rows, columns): of whatever is visible, at the same scale as the rays.
    on_map_logit (batch, MAP_KINDS, rows, columns): that what is visible is where its ray ends.
    outer_logit (batch, RAYS): that the ray ends on an outer wall of the building.
    features (batch, patches + RAYS, channels): the tokens as the head has digested them.
    """

    depth_probability: torch.Tensor
    scale_sigma: torch.Tensor
    log_depth: torch.Tensor
    on_map_logit: torch.Tensor
    outer_logit: torch.Tensor
    features: torch.Tensor


def make_head(config: ModelConfig) -> nn.Module:
    return PaperHead(config) if config.head == "paper" else GeometricHead(config)


class GeometricHead(nn.Module):
    """Knows the camera's lens, horizon and height, and gives a distribution per ray."""

    _leanings: torch.Tensor
    _positions: torch.Tensor

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self._grid, width = config.patch_grid, config.head_channels
        self.reduce = nn.Linear(config.token_channels, width)
        self.summary = nn.Linear(config.token_channels, width)
        self.norm = nn.LayerNorm(width)
        self.geometry = nn.Sequential(nn.Linear(8, width), nn.GELU(), nn.Linear(width, width))
        layer = {"dropout": 0.0, "activation": "gelu", "batch_first": True, "norm_first": True}
        self.patches = nn.Sequential(
            _Neighbourhood(width, self._grid),
            nn.TransformerEncoderLayer(width, 4, 2 * width, **layer),  # type: ignore[arg-type]
            _Neighbourhood(width, self._grid),
            nn.LayerNorm(width),
        )
        self.dense = nn.Linear(width, 4 * (1 + MAP_KINDS + _COMPONENTS))
        self.scale_spread = nn.Linear(width, 1)  # Stored weights go by this name.
        self.columns = _ColumnPooling(width, self._grid)
        self.ray_position = nn.Parameter(0.3 * torch.randn(RAYS, width))
        self.guesses = nn.Conv1d(_COMPONENTS, width, 5, padding=2, padding_mode="replicate")
        self.rays = nn.TransformerDecoder(
            nn.TransformerDecoderLayer(width, 4, 2 * width, **layer),  # type: ignore[arg-type]
            num_layers=2,
            norm=nn.LayerNorm(width),
        )
        self.mixture = nn.Linear(width, MAP_KINDS * 3 * _COMPONENTS)
        self.outer = nn.Linear(width, 1)
        self.logistics = depth_bins.Logistics()
        keep(self, _leanings=torch.tensor(_LEANINGS), _positions=_patch_positions(self._grid))

    def forward(self, tokens: torch.Tensor, extent: torch.Tensor) -> RayOutput:
        """`tokens` is (batch, 1 + patches, channels); `extent` is (batch, 4), see `View.extent`."""
        patches = self.norm(self.reduce(tokens)[:, 1:] + 0.5 * self.summary(tokens[:, :1]))
        patches = self.patches(patches + self.geometry(self._patch_geometry(extent)))
        dense = self.dense(patches).float().transpose(1, 2).unflatten(2, self._grid)
        dense = functional.pixel_shuffle(dense, 2)
        log_depth, on_map, emphasis = dense.split((1, MAP_KINDS, _COMPONENTS), 1)
        emphasis = emphasis + log_depth * self._leanings[:, None, None]
        guesses = functional.interpolate(
            (log_depth * emphasis.softmax(2)).sum(2), RAYS, mode="linear"
        )

        rays = self.columns(patches) + self.ray_position + self.guesses(guesses).transpose(1, 2)
        rays = self.rays(rays, patches)
        mixture = self.mixture(rays).float().unflatten(2, (MAP_KINDS, 3, _COMPONENTS))
        weight, offset, log_width = mixture.transpose(1, 2).unbind(3)
        probability = self.logistics(
            weight.softmax(3),
            1 + guesses.transpose(1, 2)[:, None] + 0.3 * offset,
            0.008 + 0.1 * log_width.clamp(max=3).exp(),
        )
        log_spread = self.scale_spread(patches.mean(1))[:, 0].float()
        scale_sigma = 0.03 + 0.15 * log_spread.clamp(max=3).exp()
        outer, features = self.outer(rays)[..., 0].float(), torch.cat([patches, rays], 1)
        return RayOutput(probability, scale_sigma, log_depth[:, 0] + 1, on_map, outer, features)

    def _patch_geometry(self, extent: torch.Tensor) -> torch.Tensor:
        """(batch, patches, 8): where each patch looks, and how near floor or ceiling would be."""
        half_width, top, bottom, height_m = extent[:, :, None].unbind(1)
        across, down = self._positions.unbind(1)
        right, below = (2 * across - 1) * half_width, top + down * (bottom - top)
        floor, ceiling = below / height_m, -below / (2.8 - height_m).clamp(min=0.3)
        parts = right, below, floor.clamp(min=0.04).log() + 2, ceiling.clamp(min=0.04).log() + 2
        whole = 2 * half_width.log() + 1, height_m.log(), 4 * across - 2, 4 * down - 2
        return torch.stack(torch.broadcast_tensors(*parts, *whole), 2)


class PaperHead(nn.Module):
    """The paper's head: one attention layer, one camera, and one depth per ray."""

    _ASSUMED_SIGMA = 0.12
    _centres_m: torch.Tensor
    _positions: torch.Tensor

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self._grid, width = config.patch_grid, config.head_channels
        self.reduce = nn.Conv2d(config.token_channels, width, 3, padding=1)
        self.columns = _ColumnPooling(width, self._grid)
        self.ray_position = nn.Sequential(nn.Linear(1, width), nn.Tanh(), nn.Linear(width, width))
        self.patch_position = nn.Sequential(nn.Linear(2, width), nn.Tanh(), nn.Linear(width, width))
        self.attention = nn.MultiheadAttention(width, 8, batch_first=True)
        self.bins = nn.Linear(width, depth_bins.COUNT)
        self.logistics = depth_bins.Logistics()
        keep(self, _centres_m=depth_bins.CENTRES_M, _positions=_patch_positions(self._grid))

    def forward(self, tokens: torch.Tensor, extent: torch.Tensor) -> RayOutput:
        image = tokens[:, 1:].transpose(1, 2).unflatten(2, self._grid)
        patches = self.reduce(image).relu().flatten(2).transpose(1, 2)
        across = torch.linspace(-1, 1, RAYS, device=tokens.device)[:, None]
        queries = self.columns(patches) + self.ray_position(across)
        keys = patches + self.patch_position(2 * self._positions - 1)
        rays = queries + self.attention(queries, keys, keys, need_weights=False)[0]
        log_depth = (self.bins(rays).softmax(2) @ self._centres_m).log()[:, None]

        middle = log_depth.expand(-1, MAP_KINDS, -1)[..., None]
        ones = torch.ones_like(middle)
        probability = self.logistics(ones, middle, self._ASSUMED_SIGMA * ones)
        scale_sigma = torch.full_like(log_depth[:, 0, 0], 2 * self._ASSUMED_SIGMA)
        undecided = torch.zeros_like(middle).transpose(2, 3)
        features = torch.cat([patches, rays], 1)
        return RayOutput(
            probability, scale_sigma, log_depth, undecided, undecided[:, 0, 0], features
        )


def _patch_positions(grid: tuple[int, int]) -> torch.Tensor:
    """(patches, 2): each patch's centre as a share of the image's width and height."""
    down, across = ((torch.arange(count) + 0.5) / count for count in grid)
    return torch.cartesian_prod(down, across).flip(1)


class _Neighbourhood(nn.Module):
    """A ConvNeXt block on tokens (batch, patches, width)."""

    def __init__(self, width: int, grid: tuple[int, int]) -> None:
        super().__init__()
        self._grid = grid
        self.spatial = nn.Conv2d(width, width, 3, padding=1, groups=width)
        self.mix = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )

    def forward(self, patches: torch.Tensor) -> torch.Tensor:
        around = self.spatial(patches.unflatten(1, self._grid).permute(0, 3, 1, 2))
        return patches + self.mix(patches + around.flatten(2).transpose(1, 2))


class _ColumnPooling(nn.Module):
    """A weighted sum down each column: (batch, patches, width) to (batch, RAYS, width)."""

    def __init__(self, width: int, grid: tuple[int, int]) -> None:
        super().__init__()
        self._grid = grid
        self.importance = nn.Linear(width, 1)

    def forward(self, patches: torch.Tensor) -> torch.Tensor:
        image = patches.unflatten(1, self._grid)
        columns = (image * self.importance(image).softmax(1)).sum(1).transpose(1, 2)
        return functional.interpolate(columns, RAYS, mode="linear").transpose(1, 2)
