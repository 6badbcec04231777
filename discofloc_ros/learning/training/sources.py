"""Where training's views come from. Each source fills the work folder."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from discofloc_ros.core.perception.upright import upright_warp
from discofloc_ros.io.recordings.datasets import BenchmarkScene, scenes_of
from discofloc_ros.learning.training.card import FURNITURE_CREDIT
from discofloc_ros.learning.training.generation import render_buildings
from discofloc_ros.learning.training.work_folder import views_file, write_views

_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.03, 12


class Files(NamedTuple):
    trained: list[Path]
    held_out: list[Path]


@dataclass(frozen=True)
class Generated:
    buildings: int
    seed: int
    furniture: Path | None

    @property
    def identity(self) -> str:
        furnished = self.furniture is not None
        return f"generated, seed {self.seed}, {self._held_out} held out, furniture: {furnished}"

    @property
    def description(self) -> str:
        return (
            "rendered views of generated homes, offices, shops and warehouses. The cameras stand\n"
            "0.08 to 1.85 m high, and look between 23° up and 29° down.\n"
            "The buildings held out have other furniture and textures than those trained on.\n\n"
            + (FURNITURE_CREDIT if self.furniture else "All furniture and textures are procedural.")
        )

    def files(self, work: Path) -> Files:
        files = [views_file(work, number) for number in range(self.buildings)]
        return Files(files[self._held_out :], files[: self._held_out])

    def fill(self, work: Path, view_size: tuple[int, int]) -> None:
        render_buildings(*self.files(work), self.seed, self.furniture, view_size)

    @property
    def _held_out(self) -> int:
        return min(max(1, round(_HELD_OUT_SHARE * self.buildings)), _MOST_HELD_OUT)


@dataclass(frozen=True)
class Benchmark:
    """Trains on a Structured3D or Gibson folder's `train` scenes, and holds out its `val`."""

    folder: Path

    @property
    def identity(self) -> str:
        return " ".join(scene.name for scene in self._scenes)

    @property
    def description(self) -> str:
        return (
            f"views of `{self.folder.resolve().name}`.\n"
            "Structured3D and Gibson are for research only, and so is a model trained on them."
        )

    def files(self, work: Path) -> Files:
        files = [views_file(work, number) for number in range(len(self._scenes))]
        trained = len(scenes_of(self.folder, "train"))
        return Files(files[:trained], files[trained:])

    def fill(self, work: Path, view_size: tuple[int, int]) -> None:
        for number, path in enumerate(tqdm(self._scenes, "reading")):
            if not views_file(work, number).exists():
                scene = BenchmarkScene(path)
                write_views(views_file(work, number), [scene.plan], **_views_of(scene, view_size))

    @property
    def _scenes(self) -> list[Path]:
        return scenes_of(self.folder, "train") + scenes_of(self.folder, "val")[:_MOST_HELD_OUT]


def _views_of(scene: BenchmarkScene, view_size: tuple[int, int]) -> dict[str, np.ndarray]:
    numbers, images, extents = range(len(scene)), [], []
    for shot in scene.shots(numbers):
        warp = upright_warp(shot.frame.camera, shot.frame.mount, view_size)
        images.append(warp(shot.frame.image))
        extents.append(warp.view.extent)
    return {
        "image": np.stack(images),
        "extent": np.array(extents, np.float32),
        "camera_in_plan": np.array(list(scene.true_poses(numbers).values()), np.float32),
        "depth_m": np.zeros((len(scene), 1, 1), np.float16),
    }
