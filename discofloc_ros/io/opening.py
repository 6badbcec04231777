"""A map, a model and a memory, ready for a `Localizer`: the short way in for a Python program."""

from __future__ import annotations

from pathlib import Path

from discofloc_ros.core.device import choose_device
from discofloc_ros.core.matching.grid import Grid
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.memory.memory import Memory
from discofloc_ros.core.perception.prediction import Predictor
from discofloc_ros.core.settings import ModelSettings
from discofloc_ros.io.documents import reading
from discofloc_ros.io.map_yaml import read_map
from discofloc_ros.io.memories.folder import memory_in
from discofloc_ros.io.model_folder import read_predictor
from discofloc_ros.io.table_file import stored_or_cast


def open_map(path: Path | str, device: str = "auto") -> RayTable:
    """The ray table of a map_server YAML file. It is cast on first use, and then cached."""
    plan = read_map(path := Path(path))
    with reading(path):
        grid = Grid(plan, choose_device(device))
    return stored_or_cast(grid, path)


def open_model(settings: ModelSettings | None = None) -> Predictor:
    """The shipped model, unless the settings name another."""
    return read_predictor(settings or ModelSettings())


def open_memory(
    folder: Path | str, table: RayTable, model: Predictor, learn: bool = True
) -> Memory | None:
    """What `folder` remembers of this map. None if that is nothing, and it may not `learn`."""
    return memory_in(Path(folder), table.grid.plan, model.config, learn)
