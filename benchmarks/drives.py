"""The drives that accuracy is measured on, and their cached measurements."""

from __future__ import annotations

import functools
import os
from dataclasses import dataclass
from pathlib import Path

from discofloc_ros.core.settings import ModelSettings, Settings
from discofloc_ros.io.opening import open_map, open_model
from discofloc_ros.io.recordings.folder import FolderRecording
from discofloc_ros.learning.world.catalog import DEBIAN_FURNITURE, load_catalog
from discofloc_ros.learning.world.recording import Drive, write_drive
from discofloc_ros.learning.world.renderer import Renderer
from discofloc_ros.tools.evaluation import disturbances, runs
from discofloc_ros.tools.evaluation.cache import (
    CachedPredictor,
    CachedSource,
    digest,
    digest_of_code,
)
from discofloc_ros.tools.evaluation.trials import Subject

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "discofloc_ros"
# Lens, pitch and yaw in degrees, and height in metres.
_CAMERAS = [
    {"lens": 70, "height": 0.3, "pitch": -10},
    {"lens": 90, "height": 0.3},
    {"lens": 110, "height": 0.5, "pitch": -15},
    {"lens": 50, "height": 1.2},
    {"lens": 80, "height": 1.0, "yaw": 90},
    {"lens": 100, "height": 1.8, "pitch": 20},
    {"lens": 65, "height": 1.5, "pitch": 10},
    {"lens": 87, "height": 0.2, "pitch": -5},
    {"lens": 75, "height": 0.8, "yaw": 180},
    {"lens": 60, "height": 1.6},
]
_GENERATED = [Drive(seed=seed, images=300, **camera) for seed, camera in enumerate(_CAMERAS)]
_BARE = [Drive(seed=seed, kind="office", bare=True, images=400, lens=70) for seed in (21, 22)]


@dataclass(frozen=True)
class Case:
    """A recording folder on one map. `frames` are the first image and the end, as in `--frames`."""

    recording: Path
    map: Path
    frames: tuple[int | None, int | None] = None, None
    disturbance: str = ""
    settings: Settings = Settings()
    blind: bool = False

    def subject(self) -> Subject:
        recording = FolderRecording(self.recording)
        numbers = range(len(recording))[slice(*self.frames)]
        truth = recording.true_poses(numbers)
        return Subject(open_map(self.map, "cpu"), self.settings, numbers, truth, self.blind)

    def source(self, model: str) -> CachedSource:
        """The cases of one recording share it, so their `settings` must be the estimator's only."""
        recording, network = FolderRecording(self.recording), predictor(model)
        shots = recording.shots(range(len(recording)))
        if name := self.disturbance:
            shots = disturbances.disturbed(shots, name, disturbances.DISTURBANCES[name][0])
        key = digest(network.key, _front_end_code(), _contents(self.recording), self.disturbance)
        live = functools.partial(runs.measure, shots, network, Settings())
        return CachedSource(live, CACHE / "measurements" / key)


@functools.cache
def predictor(model: str) -> CachedPredictor:
    """On one thread, since cases run side by side, and threads would change the rounding."""
    settings = ModelSettings(model=model, device="cpu", threads=1)
    return CachedPredictor(open_model(settings), CACHE / "predictions")


def generated_cases(day: int = 0) -> list[Case]:
    """Ten buildings that training has not seen. Every third has a laser map."""
    return _rendered(_GENERATED, day)


def bare_cases(day: int = 0) -> list[Case]:
    return _rendered(_BARE, day)


def _rendered(first_day: list[Drive], day: int) -> list[Case]:
    drives = [drive.model_copy(update={"day": day}) for drive in first_day]
    root = CACHE / "drives" / digest(digest_of_code(write_drive.__module__), drives)
    folders = {root / str(drive.seed): drive for drive in drives}
    if missing := [folder for folder in folders if not (folder / "map.yaml").exists()]:
        catalog = load_catalog(DEBIAN_FURNITURE, held_out=True)
        renderer = Renderer(catalog.textures)
        root.mkdir(parents=True, exist_ok=True)
        for folder in missing:
            write_drive(folder, folders[folder], catalog, renderer)
    return [
        Case(folder, folder / ("map.yaml" if drive.seed % 3 == 2 else "plan.yaml"))
        for folder, drive in folders.items()
    ]


@functools.cache
def _front_end_code() -> str:
    return digest_of_code(runs.__name__, disturbances.__name__, CachedSource.__module__)


@functools.cache
def _contents(folder: Path) -> str:
    files = [*folder.glob("*.*"), *(folder / "images").iterdir()]
    return digest(*(file.read_bytes() for file in sorted(files)))
