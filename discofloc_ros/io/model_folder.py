"""A model on disk: `config.yaml`, `heads.safetensors` and a card."""

from __future__ import annotations

import os
from pathlib import Path

import safetensors.torch
import yaml
from pydantic import BaseModel
from torch import nn

from discofloc_ros.core.device import choose_device, limit_threads
from discofloc_ros.core.errors import InputError
from discofloc_ros.core.perception.model import Heads, Model, backbone_for
from discofloc_ros.core.perception.model_config import FORMAT_VERSION, ModelConfig
from discofloc_ros.core.perception.onnx_model import IMAGE_FILE, OnnxModel, providers_for
from discofloc_ros.core.settings import ModelSettings
from discofloc_ros.io.atomic import creating, write_atomically
from discofloc_ros.io.cache import cache_folder
from discofloc_ros.io.documents import read_yaml, reading

SHIPPED_MODEL = Path(__file__).parents[1] / "data" / "model"
CONFIG, WEIGHTS, CARD = "config.yaml", "heads.safetensors", "README.md"
# For each format version, the fields that its config lacks.
_IMPLIED: dict[int, dict[str, int]] = {1: {"adapter_rank": 0, "int8": False}, FORMAT_VERSION: {}}


class _Versioned(BaseModel):
    format_version: int


def read_predictor(settings: ModelSettings) -> Model | OnnxModel:
    """A folder that `discofloc export` wrote runs on ONNX Runtime, and any other on torch."""
    folder = Path(settings.model or SHIPPED_MODEL)
    if not (folder / IMAGE_FILE).exists():
        return read_model(settings)
    limit_threads(settings.threads)
    device = choose_device(settings.device)
    providers = providers_for(settings.device, settings.half_precision, cache_folder())
    return OnnxModel(read_heads(folder)[0], folder, providers, device)


def read_model(settings: ModelSettings, in_floats: bool = False) -> Model:
    """`in_floats` keeps a CPU from computing in bytes, which cannot be exported."""
    limit_threads(settings.threads)
    device = choose_device(settings.device)
    config, heads = read_heads(Path(settings.model or SHIPPED_MODEL))
    backbone = backbone_for(config, heads, settings.backbone or config.backbone, device, in_floats)
    on_a_gpu = device.type == "cuda"
    if on_a_gpu and settings.half_precision:
        backbone.half()
    return Model(config, backbone, heads, device, on_a_gpu and settings.cuda_graphs)


def read_card(settings: ModelSettings) -> str:
    """Empty if the folder has none."""
    path = Path(settings.model or SHIPPED_MODEL) / CARD
    return path.read_text("utf-8", errors="replace") if path.is_file() else ""


def read_heads(folder: Path) -> tuple[ModelConfig, Heads]:
    version = read_yaml(folder / CONFIG, _Versioned).format_version
    if version not in _IMPLIED:
        raise InputError(
            f"{folder / CONFIG}: format version {version}; this release reads 1 to {FORMAT_VERSION}"
        )
    implied = {**_IMPLIED[version], "format_version": FORMAT_VERSION}
    config = read_yaml(folder / CONFIG, ModelConfig).model_copy(update=implied)
    if missing := set(ModelConfig.model_fields) - config.model_fields_set:
        raise InputError(f"{folder / CONFIG}: lacks {', '.join(sorted(missing))}")
    heads = Heads(config)
    with reading(folder / WEIGHTS):
        weights = safetensors.torch.load((folder / WEIGHTS).read_bytes())
        if not all(tensor.isfinite().all() for tensor in weights.values()):
            raise InputError("holds weights that are not finite")
        try:
            heads.load_state_dict(weights)
        except RuntimeError as error:
            raise InputError(f"its weights are not those that {CONFIG} describes") from error
    return config, heads


def refuse_to_overwrite(folder: Path) -> None:
    """Called before the work too, so that none is wasted."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: already exists; a model is never overwritten")
    nearest = next(parent for parent in (folder, *folder.absolute().parents) if parent.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"{folder}: cannot be written, since {nearest} is no folder of yours")


def write_model(folder: Path, config: ModelConfig, heads: Heads, card: str) -> None:
    document = yaml.safe_dump(config.model_dump(mode="json"), sort_keys=False)
    with creating(folder) as made:
        made.mkdir()
        write_weights(made / WEIGHTS, heads)
        (made / CARD).write_text(card, "utf-8")
        (made / CONFIG).write_text(document, "utf-8")


def write_weights(path: Path, network: nn.Module) -> None:
    # Half precision halves the file; running variances can be too large for it.
    weights = {
        name: (tensor.half() if tensor.ndim > 1 else tensor).cpu().contiguous()
        for name, tensor in network.state_dict().items()
    }
    write_atomically(path, safetensors.torch.save(weights))
