"""`discofloc train` from start to end."""

from __future__ import annotations

import hashlib
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import safetensors.torch
import torch
from pydantic import BaseModel, ConfigDict, Field
from tqdm import tqdm

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.matching.grid import Grid
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.perception.backbone import Backbone
from discofloc_ros.core.perception.model import Heads, Model
from discofloc_ros.core.perception.model_config import ModelConfig
from discofloc_ros.core.settings import Settings
from discofloc_ros.io.atomic import write_atomically
from discofloc_ros.io.documents import reading
from discofloc_ros.io.model_folder import refuse_to_overwrite, write_model
from discofloc_ros.learning.training import columns, distributed
from discofloc_ros.learning.training.card import model_card
from discofloc_ros.learning.training.contrastive import Contrast, Lineup, varied
from discofloc_ros.learning.training.dataset import Scene, Views, beside, prepare, read_scene
from discofloc_ros.learning.training.lineups import PaperLineups, lineup_of, map_for, peaks_of
from discofloc_ros.learning.training.loop import Schedule, fit
from discofloc_ros.learning.training.negatives import PaperNegatives
from discofloc_ros.learning.training.ray_losses import ray_loss
from discofloc_ros.learning.training.scoring import score
from discofloc_ros.learning.training.sources import Benchmark, Generated


class Recipe(BaseModel):
    """The defaults make the shipped model."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    buildings: int = Field(440, ge=2, le=99_999, description="Buildings to generate, 40 views each")
    ray_epochs: int = Field(6, ge=1, description="Passes over the views for the RRP")
    contrast_epochs: int = Field(8, ge=1, description="Passes for the contrastive model")
    seed: int = Field(0, ge=0, le=2**31, description="Of the buildings and of training")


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
    backbone = Backbone(config.backbone, config.backbone_layers).to(device)
    if distributed.rank() == 0:
        encoding = f"{config.backbone} {config.backbone_layers} {config.view_size}"
        _claim(job.work, f"{job.source.identity}\n{encoding}\n")
        job.source.fill(job.work, config.view_size)
    distributed.wait()
    files = job.source.files(job.work)
    prepare(distributed.share(files.trained + files.held_out), backbone, device)
    distributed.wait()
    scenes = [read_scene(file) for file in files.trained]
    views = Views(scenes)
    measured = {
        "layer_channels": backbone.encoder.config.hidden_size,
        "lenses_deg": views.labels.lenses_deg(),
    }
    config = config.model_copy(update=measured)

    torch.manual_seed(recipe.seed)
    model = Model(config, backbone, Heads(config), device)
    rrp = _name("rrp", config.head, len(views), recipe.ray_epochs, recipe.seed)
    schedule = Schedule(rrp, recipe.ray_epochs, 24, 3e-3, recipe.seed)
    loss = partial(ray_loss, model.heads.rrp, views, device)
    fit(model.heads.rrp, loss, len(views), schedule, job.work)

    lineups: Callable[[torch.Tensor], Lineup]
    if config.crop == "fan":
        mined = _mined(model, files.trained, scenes, _name("peaks", rrp))
        lineups, count = (lambda batch: varied(columns.rows(mined, batch))), len(mined.extent)
    else:
        lineups = PaperLineups(model.heads, config, scenes, job.negatives, device)
        count = len(views)
    contrast = Contrast(model.heads, config.crop == "square", device)
    name = _name("contrast", rrp, config, job.negatives, recipe.contrast_epochs)
    schedule = Schedule(name, recipe.contrast_epochs, 48, 2e-3, recipe.seed)
    fit(contrast, lambda batch: contrast.loss(lineups(batch)), count, schedule, job.work)

    if distributed.rank() == 0:
        held_out = [(scene, _table(scene, 0, device)) for scene in map(read_scene, files.held_out)]
        scores = {
            "Both models": score(model, held_out, Settings()),
            "Without disambiguation": score(model, held_out, Settings(disambiguation_weight=0)),
        }
        minutes = (time.monotonic() - started_s) / 60
        took = f"{minutes:.0f} minutes on {device.type} with {os.cpu_count()} cores"
        data = f"{len(views):,} {job.source.description}"
        write_model(out, config, model.heads, model_card(job.command, took, config, data, scores))


def _mined(model: Model, files: list[Path], scenes: list[Scene], name: str) -> Lineup:
    for number in tqdm(
        distributed.share(list(range(len(files)))), "false peaks", disable=distributed.rank() > 0
    ):
        if not (path := beside(files[number], name)).exists():
            table = _table(scenes[number], number, model.device)
            given = model.heads, model.config, scenes[number], table
            lineup = lineup_of(*given, peaks_of(*given))
            write_atomically(path, safetensors.torch.save(lineup._asdict()))
    distributed.wait()
    return columns.joined([Lineup(**safetensors.torch.load_file(beside(f, name))) for f in files])


def _table(scene: Scene, number: int, device: torch.device) -> RayTable:
    return RayTable.cast(Grid(map_for(scene, number), device))


def _name(stage: str, *settings: object) -> str:
    return f"{stage}-{hashlib.sha256(repr(settings).encode()).hexdigest()[:8]}"


def _claim(work: Path, description: str) -> None:
    """Views made under other settings must not be taken for this run's."""
    note = work / "run.txt"
    with reading(work):
        work.mkdir(parents=True, exist_ok=True)
        if not note.exists():
            note.write_text(description)
        if note.read_text() != description:
            raise InputError(
                f"holds a run with other settings (see {note.name}); name a new folder"
            )
