"""`discofloc train` from start to end."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import torch
from pydantic import BaseModel, ConfigDict, Field

from discofloc_ros.errors import InputError
from discofloc_ros.files.documents import reading
from discofloc_ros.files.model_folder import write_model
from discofloc_ros.perception.backbone import Backbone
from discofloc_ros.perception.model import Heads
from discofloc_ros.perception.model_config import ModelConfig
from discofloc_ros.training.card import held_out_figures, model_card
from discofloc_ros.training.contrastive import Contrast
from discofloc_ros.training.dataset import Views
from discofloc_ros.training.generation import encode_buildings, render_buildings
from discofloc_ros.training.loop import fit
from discofloc_ros.training.ray_losses import ray_loss

_HELD_OUT_SHARE = 0.03


class Recipe(BaseModel):
    """The defaults make the shipped model."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    buildings: int = Field(340, ge=2, le=99_999, description="Buildings to generate, 50 views each")
    ray_epochs: int = Field(6, ge=1, description="Passes over the views for the RRP")
    contrast_epochs: int = Field(4, ge=1, description="Passes for the contrastive model")
    seed: int = Field(0, ge=0, le=2**31, description="Of the buildings and of training")


def train(
    config: ModelConfig,
    recipe: Recipe,
    furniture: Path | None,
    work: Path,
    out: Path,
    device: torch.device,
    command: str,
) -> None:
    """Keeps everything in `work`, and carries on from what is already there."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out}: already exists; a model is never overwritten")
    backbone = Backbone(config.backbone, config.backbone_layers).to(device)
    config = config.model_copy(update={"layer_channels": backbone.encoder.config.hidden_size})
    _claim(work, f"{config!r}\n{recipe!r}\nfurniture: {furniture is not None}\n")
    render_buildings(work, recipe.buildings, recipe.seed, furniture, config.view_size)
    encode_buildings(work, recipe.buildings, backbone, device)
    first_trained = max(1, round(_HELD_OUT_SHARE * recipe.buildings))
    views = Views(work, range(first_trained, recipe.buildings))

    torch.manual_seed(recipe.seed)
    heads = Heads(config).to(device)
    fit_views = partial(fit, samples=len(views), seed=recipe.seed)
    fit_views(
        heads.rrp,
        partial(ray_loss, heads.rrp, views, device),
        epochs=recipe.ray_epochs,
        batch=16,
        learning_rate=1e-3,
        checkpoint=work / "rrp.safetensors",
    )
    contrast = Contrast(heads, config, views, device)
    fit_views(
        contrast,
        contrast.loss,
        epochs=recipe.contrast_epochs,
        batch=48,
        learning_rate=1.5e-3,
        checkpoint=work / "contrast.safetensors",
    )
    held_out = Views(work, range(first_trained))
    figures = held_out_figures(heads, config, held_out, device)
    card = model_card(command, config, (len(views), len(held_out)), figures, furniture is not None)
    write_model(out, config, heads, card)


def _claim(work: Path, description: str) -> None:
    """Files made under other settings must not be taken for this run's."""
    note = work / "run.txt"
    with reading(work):
        work.mkdir(parents=True, exist_ok=True)
        if not note.exists():
            note.write_text(description)
        if note.read_text() != description:
            raise InputError(
                f"holds a run with other settings (see {note.name}); name a new folder"
            )
