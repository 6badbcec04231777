"""Labelled views with their tokens."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch

from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.perception.model import Heads
from discofloc_ros.core.perception.model_config import ModelConfig
from discofloc_ros.core.perception.prediction import Prediction
from discofloc_ros.core.perception.upright import View
from discofloc_ros.learning.training import columns
from discofloc_ros.learning.training.labels import Labels
from discofloc_ros.learning.training.tokens import PackedTokens

_VIEWS_AT_ONCE = 8


@dataclass(frozen=True)
class Scene:
    """The views of one building. `levels` and `steps` are `PackedTokens`."""

    read_plans: Callable[[], list[FloorPlan]]
    labels: Labels
    levels: torch.Tensor
    steps: torch.Tensor

    def __len__(self) -> int:
        return len(self.labels.extent)

    def tokens(self, rows: slice) -> PackedTokens:
        return PackedTokens(self.levels[rows], self.steps[rows])

    def views(self, rows: slice, config: ModelConfig) -> list[View]:
        return [View.of_extent(row, config.view_size) for row in self.labels.extent[rows].tolist()]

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
        yield from heads.predictions(scene.tokens(rows).unpacked(device), scene.views(rows, config))
