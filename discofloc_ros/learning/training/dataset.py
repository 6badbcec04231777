"""Labelled views with their tokens, and the work folder that keeps them: three files a building."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import safe_open
from tqdm import tqdm

from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.perception.backbone import Backbone
from discofloc_ros.core.perception.model import Heads
from discofloc_ros.core.perception.model_config import ModelConfig
from discofloc_ros.core.perception.prediction import Prediction
from discofloc_ros.core.perception.upright import View
from discofloc_ros.io.atomic import write_atomically
from discofloc_ros.learning.training import columns
from discofloc_ros.learning.training.labels import Labels, label
from discofloc_ros.learning.training.tokens import PackedTokens, encode

_VIEWS_AT_ONCE = 8


@dataclass(frozen=True)
class Scene:
    """The views of one building. `levels` and `steps` are `PackedTokens`, or slices of a file."""

    read_plans: Callable[[], list[FloorPlan]]
    labels: Labels
    levels: Any
    steps: Any

    def __len__(self) -> int:
        return len(self.labels.extent)

    def tokens(self, rows: slice) -> PackedTokens:
        return PackedTokens(self.levels[rows], self.steps[rows])

    def batches(self) -> list[slice]:
        firsts = range(0, len(self), _VIEWS_AT_ONCE)
        return [slice(first, min(first + _VIEWS_AT_ONCE, len(self))) for first in firsts]


class Views:
    """Several scenes as one numbered set."""

    def __init__(self, scenes: Sequence[Scene]) -> None:
        self._places = [(scene, row) for scene in scenes for row in range(len(scene))]
        self.labels = columns.joined([scene.labels for scene in scenes])

    def __len__(self) -> int:
        return len(self._places)

    def tokens(self, views: torch.Tensor) -> PackedTokens:
        places = (self._places[view] for view in views.tolist())
        return columns.joined([scene.tokens(slice(row, row + 1)) for scene, row in places])


def predictions(heads: Heads, config: ModelConfig, scene: Scene) -> Iterator[Prediction]:
    device = next(heads.parameters()).device
    for rows in scene.batches():
        views = [View.of_extent(e, config.view_size) for e in scene.labels.extent[rows].tolist()]
        yield from heads.predictions(scene.tokens(rows).unpacked(device), views)


def views_file(work: Path, building: int) -> Path:
    """`image`, `extent`, `camera_in_plan` and `depth_m` per view; `occupancy`, `resolution_m`."""
    return work / f"{building:05}-views.safetensors"


def beside(views: Path, part: str) -> Path:
    return views.with_name(views.name.replace("-views.", f"-{part}."))


def prepare(files: Sequence[Path], backbone: Backbone, device: torch.device) -> None:
    """Stores the tokens and the labels of these views files, so that each is made once."""
    for file in tqdm(files, "encoding"):
        with safe_open(file, "pt") as views:
            if not beside(file, "tokens").exists():
                _store(beside(file, "tokens"), encode(views.get_tensor("image"), backbone, device))
            if not beside(file, "labels").exists():
                known = map(views.get_tensor, ("extent", "camera_in_plan", "depth_m"))
                _store(beside(file, "labels"), label(_read_plans(file), *known))


def read_scene(file: Path) -> Scene:
    """Tokens, which are far larger than the rest, stay on disk."""
    labels = Labels(**safetensors.torch.load(beside(file, "labels").read_bytes()))
    tokens = safe_open(beside(file, "tokens"), "pt")
    return Scene(partial(_read_plans, file), labels, *map(tokens.get_slice, PackedTokens._fields))


def _read_plans(file: Path) -> list[FloorPlan]:
    with safe_open(file, "np") as views:
        resolution_m = float(views.get_tensor("resolution_m")[0])
        return [FloorPlan(cells, resolution_m) for cells in views.get_tensor("occupancy")]


def _store(path: Path, tensors: Labels | PackedTokens) -> None:
    write_atomically(path, safetensors.torch.save(tensors._asdict()))
