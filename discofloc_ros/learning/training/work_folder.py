"""The folder in which a training run keeps its views, with a few files for each building."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from safetensors import safe_open
from tqdm import tqdm

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.matching.crops import ScanCropper
from discofloc_ros.core.perception.model import Model
from discofloc_ros.core.perception.model_config import ModelConfig
from discofloc_ros.io.atomic import write_atomically
from discofloc_ros.io.documents import reading
from discofloc_ros.learning.training.dataset import Scene
from discofloc_ros.learning.training.labels import Labels, label
from discofloc_ros.learning.training.tokens import PackedTokens, encode

# A candidate is never exactly at the true pose: metres, metres and radians.
_CANDIDATE_SIGMA = 0.08, 0.08, 0.05


def claim(work: Path, description: str) -> None:
    """Views made under other settings must not be taken for this run's."""
    note = work / "run.txt"
    with reading(work):
        work.mkdir(parents=True, exist_ok=True)
        if not note.exists():
            if any(work.glob("[!.]*")):
                raise InputError("holds other files than a training run's; name a new folder")
            write_atomically(note, description.encode())
        if note.read_text() != description:
            raise InputError(
                f"holds a run with other settings (see {note.name}); name a new folder"
            )


def name_for(stage: str, *settings: object) -> str:
    """Runs share a stage's files if they agree on these settings."""
    return f"{stage}-{hashlib.sha256(repr(settings).encode()).hexdigest()[:8]}"


def views_file(work: Path, building: int) -> Path:
    return work / f"{building:05}-views.safetensors"


def number_of(file: Path) -> int:
    return int(file.name.split("-")[0])


def beside(views: Path, part: str) -> Path:
    return views.with_name(views.name.replace("-views.", f"-{part}."))


def write_views(
    file: Path,
    plans: Sequence[FloorPlan],
    image: np.ndarray,
    extent: np.ndarray,
    camera_in_plan: np.ndarray,
    depth_m: np.ndarray,
) -> None:
    """Stores the plans, each view's image and `Labels`, and its `scans` (plans, ...) of them."""
    labels = label(plans, *map(torch.from_numpy, (extent, camera_in_plan, depth_m)))
    errors = np.random.default_rng(number_of(file)).normal(0, _CANDIDATE_SIGMA, (len(image), 3))
    near = torch.from_numpy(camera_in_plan + errors)
    tensors = {
        "image": torch.from_numpy(image),
        "scans": torch.stack([ScanCropper(plan)(near) for plan in plans], 1).half(),
        "occupancy": torch.from_numpy(np.stack([plan.occupancy for plan in plans])),
        "resolution_m": torch.tensor([plans[0].resolution_m]),
    }
    write_tensors(file, tensors | labels._asdict())


def write_tensors(path: Path, tensors: dict[str, torch.Tensor]) -> None:
    contiguous = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    write_atomically(path, safetensors.torch.save(contiguous))


def read_tensor(file: Path, name: str) -> Any:
    """It is mapped from the disk, and takes memory only while there is some to spare."""
    with safe_open(file, "pt") as tensors:
        return tensors.get_tensor(name)


def read_labels(file: Path) -> Labels:
    with safe_open(file, "pt") as tensors:
        return Labels(*map(tensors.get_tensor, Labels._fields))


def read_scene(file: Path, tokens: PackedTokens) -> Scene:
    return Scene(partial(_read_plans, file), read_labels(file), *tokens)


def tokens_name(config: ModelConfig) -> str:
    return name_for("tokens", config.backbone, config.backbone_layers, config.int8)


def store_tokens(files: Sequence[Path], model: Model) -> None:
    """A frozen backbone need see each image only once."""
    for file in tqdm(files, "encoding"):
        if not (path := beside(file, tokens_name(model.config))).exists():
            tokens = encode(read_tensor(file, "image"), model.backbone, model.device)
            write_tensors(path, tokens._asdict())


def stored_tokens(file: Path, config: ModelConfig) -> PackedTokens:
    path = beside(file, tokens_name(config))
    return PackedTokens(*(read_tensor(path, name) for name in PackedTokens._fields))


def _read_plans(file: Path) -> list[FloorPlan]:
    resolution_m = float(read_tensor(file, "resolution_m"))
    return [FloorPlan(cells.numpy(), resolution_m) for cells in read_tensor(file, "occupancy")]
