"""The published weights of a DINOv2, plain or as Depth Anything tuned it."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import huggingface_hub
import safetensors.torch
import torch
from pydantic import BaseModel, Field
from safetensors import SafetensorError

from discofloc_ros.core.errors import InputError

_FILES = ["config.json", "*.safetensors"]
_USUAL_FILES = "config.json", "model.safetensors"


class Layout(BaseModel):
    """What is read of a Hugging Face `config.json`, with that format's defaults."""

    model_type: str
    hidden_size: int = Field(768, gt=0)
    num_attention_heads: int = Field(12, gt=0)
    num_hidden_layers: int = 12
    patch_size: int = 14
    layer_norm_eps: float = 1e-6
    backbone_config: Layout | None = None


class Pretrained(NamedTuple):
    """The weights are mapped from the disk, and named as in a plain DINOv2's file."""

    layout: Layout
    weights: dict[str, torch.Tensor]


def read_pretrained(name: str) -> Pretrained:
    """`name` is a Hugging Face model or a folder."""
    folder = Path(name) if Path(name).is_dir() else _fetched(name)
    try:
        layout = Layout.model_validate_json((folder / "config.json").read_bytes())
        files = [safetensors.torch.load_file(file) for file in folder.glob("*.safetensors")]
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(f"the backbone {name} is damaged: {str(error).splitlines()[0]}") from error
    encoder = layout.backbone_config or layout
    if encoder.model_type != "dinov2":
        raise InputError(
            f"the backbone {name} is a {layout.model_type}, not DINOv2 or Depth Anything"
        )
    if not files:
        raise InputError(f"the backbone {name} has no .safetensors file; pickles are not loaded")
    weights = {
        key.removeprefix("backbone.").removeprefix("dinov2."): tensor
        for file in files
        for key, tensor in file.items()
    }
    if weights.get("layernorm.bias", torch.empty(0)).shape != (encoder.hidden_size,):
        raise InputError(f"the backbone {name} is damaged: its weights do not fit its config.json")
    return Pretrained(encoder, weights)


def _fetched(name: str) -> Path:
    """The cache comes first, so that a robot without a network does not wait for one."""
    try:
        cached = [huggingface_hub.try_to_load_from_cache(name, file) for file in _USUAL_FILES]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        return Path(huggingface_hub.snapshot_download(name, allow_patterns=_FILES))
    except (OSError, ValueError) as error:
        raise InputError(
            f"the backbone {name} is not a model folder, is not cached and could not be "
            f"downloaded: {str(error).splitlines()[0]}"
        ) from error
