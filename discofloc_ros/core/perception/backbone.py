"""The image encoder: DINOv2's vision transformer (Oquab et al., 2023)."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import torch
from torch import nn
from torch.nn import functional

from discofloc_ros.core.device import CPU, has_bfloat16
from discofloc_ros.core.errors import InputError
from discofloc_ros.core.perception import int8
from discofloc_ros.core.perception.adapters import Adapters
from discofloc_ros.core.perception.constants import keep
from discofloc_ros.core.perception.model_config import PATCH_PX
from discofloc_ros.core.perception.pretrained import Layout, read_pretrained

_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_STD = (0.229, 0.224, 0.225)
_MATRICES = "qkv", "attended", "widen", "narrow"

Weights = Callable[[str], torch.Tensor]


class Backbone(nn.Module):
    _mean: torch.Tensor
    _std: torch.Tensor
    _first_token: torch.Tensor
    _positions: torch.Tensor

    def __init__(self, name: str, layers: Sequence[int], view_size: tuple[int, int]) -> None:
        """`name` is a Hugging Face model or a folder; `layers` count from 1."""
        super().__init__()
        layout, weights = read_pretrained(name)
        if layout.patch_size != PATCH_PX or max(layers) > layout.num_hidden_layers:
            raise InputError(
                f"the backbone {name} lacks {PATCH_PX} px patches or layer {max(layers)}"
            )
        self.layers, self.width = tuple(layers), layout.hidden_size

        def read(key: str) -> torch.Tensor:
            if key not in weights:
                raise InputError(f"the backbone {name} is damaged: it lacks {key}")
            return weights[key].float()

        self.patches = _linear(read, "embeddings.patch_embeddings.projection")
        self.blocks = nn.ModuleList(
            _Block(layout, _under(read, f"encoder.layer.{n}"), "mlp.fc1" not in "".join(weights))
            for n in range(max(layers))
        )
        self.norm = _norm(read, "layernorm", layout)
        positions = read("embeddings.position_embeddings")
        keep(
            self,
            _mean=255 * torch.tensor(_IMAGENET_MEAN),
            _std=255 * torch.tensor(_IMAGENET_STD),
            _first_token=read("embeddings.cls_token") + positions[:, :1],
            _positions=_resampled(positions[:, 1:], view_size),
        )
        self.requires_grad_(False)

    @property
    def channels(self) -> int:
        return self.width * len(self.layers)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        """RGB bytes (batch, height, width, 3) to tokens (batch, CLS and patches, channels)."""
        pixels = (images.to(self._mean.dtype) - self._mean) / self._std
        squares = pixels.unflatten(2, (-1, PATCH_PX)).unflatten(1, (-1, PATCH_PX))
        patches = self.patches(squares.permute(0, 1, 3, 5, 2, 4).flatten(3).flatten(1, 2))
        first = self._first_token.expand(len(images), -1, -1)
        states = [torch.cat([first, patches + self._positions], 1)]
        for block in self.blocks:
            states.append(block(states[-1]))
        return torch.cat([self.norm(states[layer]) for layer in self.layers], -1).float()

    def through(self, adapters: Adapters, images: torch.Tensor) -> torch.Tensor:
        """`forward` as it would be after `merge`, with gradients for the adapters."""
        return torch.func.functional_call(self, self._adapted(adapters), images)

    @torch.no_grad()
    def merge(self, adapters: Adapters) -> None:
        """Adds the adapters to the weights for good, after which they cost no time."""
        for name, weight in self._adapted(adapters).items():
            self.get_parameter(name).data = weight

    def round_to_int8(self, computing: bool) -> None:
        """For good. Only a CPU can be `computing` in bytes; floats then give nearly the same."""
        for block in self.blocks:
            assert isinstance(block, _Block)
            block.round_to_int8(computing)

    def _adapted(self, adapters: Adapters) -> dict[str, torch.Tensor]:
        changes = adapters.changes()
        names = [f"blocks.{n}.{m}.weight" for n in range(len(self.blocks)) for m in _MATRICES]
        weights = [self.get_parameter(name) for name in names] if changes else []
        if [weight.shape for weight in weights] != [change.shape for change in changes]:
            raise InputError("the backbone's layers are not the size of the model's adapters")
        return {name: w + change for name, w, change in zip(names, weights, changes, strict=False)}


class _Block(nn.Module):
    _attention_gain: torch.Tensor
    _mlp_gain: torch.Tensor

    def __init__(self, layout: Layout, read: Weights, gated: bool) -> None:
        """The largest DINOv2 has a `gated` MLP (SwiGLU)."""
        super().__init__()
        self._heads, self._gated = layout.num_attention_heads, gated
        self.norm1, self.norm2 = _norm(read, "norm1", layout), _norm(read, "norm2", layout)
        self.qkv = _linear(read, *(f"attention.attention.{m}" for m in ("query", "key", "value")))
        self.attend: Callable[..., torch.Tensor] = functional.scaled_dot_product_attention
        self.attended = _linear(read, "attention.output.dense")
        self.widen = _linear(read, "mlp.weights_in" if gated else "mlp.fc1")
        self.narrow = _linear(read, "mlp.weights_out" if gated else "mlp.fc2")
        keep(
            self,
            _attention_gain=read("layer_scale1.lambda1"),
            _mlp_gain=read("layer_scale2.lambda1"),
        )

    def round_to_int8(self, computing: bool) -> None:
        int8.even_out(self.norm1, self.qkv)
        int8.even_out(self.norm2, self.widen)
        for name in _MATRICES:
            linear = getattr(self, name)
            if computing:
                setattr(self, name, int8.Int8Linear(linear))
            else:
                linear.weight.data = torch.mul(*int8.rounded(linear.weight))
        if computing and has_bfloat16(CPU):
            self.attend = int8.attention_in_bfloat16

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        qkv = self.qkv(self.norm1(tokens)).unflatten(2, (3, self._heads, -1))
        attended = self.attend(*qkv.permute(2, 0, 3, 1, 4).unbind())
        tokens = tokens + self._attention_gain * self.attended(attended.transpose(1, 2).flatten(2))
        wide = self.widen(self.norm2(tokens))
        if self._gated:
            gate, wide = wide.chunk(2, -1)
            wide = functional.silu(gate) * wide
        else:
            wide = functional.gelu(wide)
        return tokens + self._mlp_gain * self.narrow(wide)


def _under(read: Weights, prefix: str) -> Weights:
    return lambda key: read(f"{prefix}.{key}")


def _linear(read: Weights, *names: str) -> nn.Linear:
    """One layer whose outputs are those of all these, in turn."""
    weight = torch.cat([read(f"{name}.weight").flatten(1) for name in names])
    bias = torch.cat([read(f"{name}.bias") for name in names])
    linear = nn.Linear(weight.shape[1], len(weight), device="meta")
    linear.weight, linear.bias = nn.Parameter(weight), nn.Parameter(bias)
    return linear


def _norm(read: Weights, name: str, layout: Layout) -> nn.LayerNorm:
    norm = nn.LayerNorm(layout.hidden_size, layout.layer_norm_eps)
    norm.load_state_dict({part: read(f"{name}.{part}") for part in ("weight", "bias")})
    return norm


def _resampled(positions: torch.Tensor, view_size: tuple[int, int]) -> torch.Tensor:
    """The embeddings (1, patches, width) of a square of patches, for a view's patches."""
    square = positions.mT.unflatten(2, (round(positions.shape[1] ** 0.5), -1))
    grid = view_size[1] // PATCH_PX, view_size[0] // PATCH_PX
    return functional.interpolate(square, grid, mode="bicubic").flatten(2).mT.contiguous()
