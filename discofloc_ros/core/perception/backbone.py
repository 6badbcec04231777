"""The image encoder: DINOv2, plain or as Depth Anything tuned it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import nn

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.perception.adapters import Adapters
from discofloc_ros.core.perception.constants import keep

PATCH_PX = 14
_IMAGENET_MEAN = (0.485, 0.456, 0.406)
_IMAGENET_STD = (0.229, 0.224, 0.225)


class Backbone(nn.Module):
    _mean: torch.Tensor
    _std: torch.Tensor

    def __init__(self, name: str, layers: Sequence[int]) -> None:
        """`name` is a Hugging Face model or a folder; `layers` count from 1."""
        super().__init__()
        self.encoder = _load_encoder(name).eval().requires_grad_(False)
        self.layers = tuple(layers)
        config = self.encoder.config
        if config.patch_size != PATCH_PX or max(layers) > config.num_hidden_layers:
            raise InputError(
                f"the backbone {name} lacks {PATCH_PX} px patches or layer {max(layers)}"
            )
        del self.encoder.encoder.layer[max(layers) :]
        self.channels: int = config.hidden_size * len(layers)
        keep(self, _mean=255 * torch.tensor(_IMAGENET_MEAN), _std=255 * torch.tensor(_IMAGENET_STD))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        """RGB bytes (batch, height, width, 3) to tokens (batch, CLS and patches, channels)."""
        pixels = (images.to(self._mean.dtype) - self._mean) / self._std
        states = self.encoder(pixels.permute(0, 3, 1, 2), output_hidden_states=True).hidden_states
        tokens = [self.encoder.layernorm(states[layer]) for layer in self.layers]
        return torch.cat(tokens, -1).float()

    def through(self, adapters: Adapters, images: torch.Tensor) -> torch.Tensor:
        """`forward` as it would be after `merge`, with gradients for the adapters."""
        return torch.func.functional_call(self, self._adapted(adapters), images)

    @torch.no_grad()
    def merge(self, adapters: Adapters) -> None:
        """Adds the adapters to the weights for good, after which they cost no time."""
        for name, weight in self._adapted(adapters).items():
            self.get_parameter(name).copy_(weight)

    def _adapted(self, adapters: Adapters) -> dict[str, torch.Tensor]:
        # The matrices' names change between releases of transformers; their order does not.
        weights = {
            f"{name}.weight": module.weight
            for name, module in self.named_modules()
            if isinstance(module, nn.Linear)
        }
        changes = adapters.changes()
        if changes and [w.shape for w in weights.values()] != [c.shape for c in changes]:
            raise InputError("the backbone's layers are not the size of the model's adapters")
        return {
            name: weights[name] + change for name, change in zip(weights, changes, strict=False)
        }


def _load_encoder(name: str) -> Any:
    try:
        # The cache comes first, so that a robot without a network does not wait for one.
        return _from_pretrained(name, local_files_only=True)
    except OSError:
        pass
    try:
        return _from_pretrained(name, local_files_only=False)
    except OSError as error:
        raise InputError(
            f"the backbone {name} is not a model folder, is not cached and could not be "
            f"downloaded: {str(error).splitlines()[0]}"
        ) from error


def _from_pretrained(name: str, local_files_only: bool) -> Any:
    import transformers  # Takes seconds, which commands without a network need not pay.
    from safetensors import SafetensorError

    transformers.logging.disable_progress_bar()
    try:
        config = transformers.AutoConfig.from_pretrained(
            name, local_files_only=local_files_only, trust_remote_code=False
        )
        options = {"local_files_only": local_files_only, "use_safetensors": True}
        if config.model_type == "depth_anything":
            return transformers.DepthAnythingForDepthEstimation.from_pretrained(
                name, **options
            ).backbone
        if config.model_type == "dinov2":
            return transformers.Dinov2Model.from_pretrained(name, **options)
    except (ValueError, SafetensorError) as error:
        raise InputError(f"the backbone {name} is damaged: {str(error).splitlines()[0]}") from error
    raise InputError(f"the backbone {name} is a {config.model_type}, not DINOv2 or Depth Anything")
