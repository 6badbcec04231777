"""`discofloc train` from start to end."""

from __future__ import annotations

import os
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from pydantic import BaseModel, ConfigDict, Field

from discofloc_ros.core.matching.grid import Grid
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.perception.model import Heads, Model, backbone_for
from discofloc_ros.core.perception.model_config import ModelConfig
from discofloc_ros.core.perception.pretrained import read_pretrained
from discofloc_ros.core.settings import Settings
from discofloc_ros.io.model_folder import refuse_to_overwrite, write_model
from discofloc_ros.learning.training import columns, distributed, work_folder
from discofloc_ros.learning.training.card import model_card
from discofloc_ros.learning.training.dataset import Scene, Views
from discofloc_ros.learning.training.joint_loss import JointLoss
from discofloc_ros.learning.training.loop import Schedule, fit
from discofloc_ros.learning.training.mining import mine_buildings
from discofloc_ros.learning.training.negatives import PaperNegatives
from discofloc_ros.learning.training.scoring import Score, score
from discofloc_ros.learning.training.sources import Benchmark, Generated
from discofloc_ros.learning.training.stages import fit_contrast, fit_rrp
from discofloc_ros.learning.training.tokens import encode
from discofloc_ros.learning.training.work_folder import name_for, read_scene, read_tensor

_RAY_RATE, _CONTRAST_RATE = 3e-3, 1e-3
# The last buildings are kept from the RRP: its false peaks there are those that a robot meets.
_ONE_UNSEEN_IN = 7


class Recipe(BaseModel):
    """The defaults are the shipped model's, and suit a CPU."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    buildings: int = Field(1062, ge=2, le=99_999, description="To generate, with 40 views each")
    ray_epochs: int = Field(6, ge=1, description="Passes over the views for the RRP")
    batch: int = Field(48, ge=1, description="Views in each step of the RRP")
    mined_buildings: int = Field(400, ge=1, description="The last, in which to find false peaks")
    contrast_epochs: int = Field(4, ge=1, description="Passes for the contrastive model")
    contrast_batch: int = Field(48, ge=1, description="Views in each of its steps")
    seed: int = Field(1, ge=0, le=2**31, description="Of the buildings and of training")


# Where a preset departs from the defaults.
RECIPE_CHANGES = {
    "adapters": {"buildings": 3000, "ray_epochs": 12, "batch": 192, "mined_buildings": 1500},
    "paper": {"buildings": 440, "batch": 24, "contrast_epochs": 8, "seed": 0},
}


@dataclass(frozen=True)
class Job:
    config: ModelConfig
    recipe: Recipe
    negatives: PaperNegatives
    source: Generated | Benchmark
    work: Path
    command: str


def train(job: Job, out: Path, device: torch.device) -> None:
    """Keeps everything in `job.work`, and carries on from what is already there.

    Runs that differ only in their later stages share the earlier ones' files.
    """
    refuse_to_overwrite(out)
    started_s, config, recipe = time.monotonic(), job.config, job.recipe
    width = read_pretrained(config.backbone).layout.hidden_size
    if distributed.rank() == 0:
        work_folder.claim(job.work, f"{job.source.identity}\nviews of {config.view_size}\n")
        job.source.fill(job.work, config.view_size)
    distributed.wait()
    files = job.source.files(job.work)
    labels = columns.joined([work_folder.read_labels(file) for file in files.trained])
    views = len(labels.extent)
    config = config.model_copy(update={"layer_channels": width, "lenses_deg": labels.lenses_deg()})

    torch.manual_seed(recipe.seed)
    heads = Heads(config)
    model = Model(config, backbone_for(config, heads, config.backbone, device), heads, device)
    shape = config.head, config.head_channels, config.adapter_rank
    rrp = name_for(
        "rrp",
        work_folder.tokens_name(config),
        shape,
        views,
        recipe.ray_epochs,
        recipe.batch,
        recipe.seed,
    )
    schedule = Schedule(rrp, recipe.ray_epochs, recipe.batch, _RAY_RATE, recipe.seed)
    scenes = _fit_rays(model, files.trained, schedule, job.work)

    mined = files.trained[-recipe.mined_buildings :]
    mine = partial(mine_buildings, model, mined, name_for("peaks", rrp))
    name = name_for("contrast", rrp, config, job.negatives, recipe)
    schedule = Schedule(
        name, recipe.contrast_epochs, recipe.contrast_batch, _CONTRAST_RATE, recipe.seed
    )
    fit_contrast(model, scenes, mine, job.negatives, schedule, job.work, augment=True)

    if distributed.rank() == 0:
        scores, minutes = _scores(model, files.held_out), (time.monotonic() - started_s) / 60
        gpu = f" and one {torch.cuda.get_device_name(device)}" if device.type == "cuda" else ""
        took = f"{minutes:.0f} minutes on {os.cpu_count()} cores{gpu}"
        data = f"{views:,} {job.source.description}"
        card = model_card(job.command, took, config, data, scores)
        write_model(out, config, model.heads, card)


def _fit_rays(model: Model, files: list[Path], schedule: Schedule, work: Path) -> list[Scene]:
    """Gives the scenes whose tokens it stored, which it does only for a frozen backbone."""
    heads, backbone, device = model.heads, model.backbone, model.device
    seen = len(files) - len(files) // _ONE_UNSEEN_IN
    if model.config.adapter_rank:
        loss = JointLoss(heads, backbone, files[:seen], device)
        fit(heads, loss, len(loss), schedule, work)
        backbone.merge(heads.adapters)
        return []
    work_folder.store_tokens(distributed.share(files), model)
    distributed.wait()
    scenes = [read_scene(file, work_folder.stored_tokens(file, model.config)) for file in files]
    if model.config.crop == "square":
        fit_rrp(model, scenes, schedule, work)
    else:
        loss = JointLoss(heads, Views(scenes[:seen]), files[:seen], device)
        fit(heads, loss, len(loss), schedule, work)
    return scenes


def _scores(model: Model, files: list[Path]) -> dict[str, Score]:
    device, scenes = model.device, []
    for file in files:
        scene = read_scene(file, encode(read_tensor(file, "image"), model.backbone, device))
        scenes.append((scene, RayTable.cast(Grid(scene.read_plans()[0], device))))
    return {
        "Both models": score(model, scenes, Settings()),
        "Without disambiguation": score(model, scenes, Settings(disambiguation_weight=0)),
    }
