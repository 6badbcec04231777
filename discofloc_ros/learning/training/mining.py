"""Finds the false peaks of many buildings, in a process for each core."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path

import safetensors.torch
import torch

from discofloc_ros.core.matching.grid import Grid
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.perception.model import Model
from discofloc_ros.core.settings import ModelSettings
from discofloc_ros.io.model_folder import CONFIG, read_model, write_model
from discofloc_ros.learning.training import columns, distributed
from discofloc_ros.learning.training.augmentation import augmented
from discofloc_ros.learning.training.candidate_sets import map_for, mine
from discofloc_ros.learning.training.contrastive import CandidateSets
from discofloc_ros.learning.training.tokens import encode
from discofloc_ros.learning.training.work_folder import (
    beside,
    number_of,
    read_scene,
    read_tensor,
    stored_tokens,
    write_tensors,
)
from discofloc_ros.learning.training.workers import MOST_WORKERS, for_each

_GPU_BYTES_PER_WORKER = 3 << 30


def mine_buildings(model: Model, files: Sequence[Path], name: str) -> CandidateSets:
    """The workers read the model from a folder called `name`, beside the views files."""
    folder, most = files[0].with_name(name), MOST_WORKERS
    if distributed.rank() == 0 and not (folder / CONFIG).exists():
        write_model(folder, model.config, model.heads, "")
    distributed.wait()
    if model.device.type == "cuda":
        torch.cuda.empty_cache()
        most = min(most, torch.cuda.mem_get_info(model.device)[0] // _GPU_BYTES_PER_WORKER)
    missing = [file for file in distributed.share(list(files)) if not beside(file, name).exists()]
    for_each(partial(_mine_building, folder, str(model.device)), missing, "false peaks", most)
    distributed.wait()
    found = (safetensors.torch.load_file(beside(file, name)) for file in files)
    return columns.joined([CandidateSets(**tensors) for tensors in found])


@lru_cache(maxsize=1)
def _model_in(folder: Path, device: str) -> Model:
    return read_model(ModelSettings(model=str(folder), device=device, threads=1))


def _mine_building(folder: Path, device: str, file: Path) -> None:
    model = _model_in(folder, device)
    if model.config.adapter_rank:
        # The backbone has trained on these images, so it makes its usual mistakes on changed ones.
        torch.manual_seed(number_of(file))
        images = augmented(read_tensor(file, "image").to(model.device))
        tokens = encode(images, model.backbone, model.device)
    else:
        tokens = stored_tokens(file, model.config)
    scene = read_scene(file, tokens)
    table = RayTable.cast(Grid(map_for(scene, number_of(file)), model.device))
    found = mine(model.heads, model.config, scene, table)
    write_tensors(beside(file, folder.name), found._asdict())
