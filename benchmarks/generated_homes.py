"""Single-image recall in 20 generated homes, with the paper's studies of w and X.

Each home has 60 m² or more and at least four furnished rooms, with furniture and textures that
training never saw. The poses are uniform over its clear floor and over all headings.
Usage: python benchmarks/generated_homes.py WORK_DIR
"""

from __future__ import annotations

import itertools
import math
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.camera import Camera, Mount
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.localizer import Localizer
from discofloc_ros.core.settings import ModelSettings, Settings
from discofloc_ros.io.map_yaml import write_map
from discofloc_ros.io.model_folder import read_model
from discofloc_ros.io.recordings.folder import FolderRecording
from discofloc_ros.io.recordings.folder_writer import write_folder
from discofloc_ros.learning.world.architect import random_layout
from discofloc_ros.learning.world.building import Building, random_building
from discofloc_ros.learning.world.catalog import DEBIAN_FURNITURE, Catalog, load_catalog
from discofloc_ros.learning.world.renderer import Renderer
from discofloc_ros.learning.world.sensor import Sensor
from discofloc_ros.tools.cli.options import open_table
from discofloc_ros.tools.evaluation.metrics import Errors, pooled, recall
from discofloc_ros.tools.evaluation.report import as_table
from discofloc_ros.tools.evaluation.trials import SharedPredictor, Trial, run

HOMES, VIEWS, CLEARANCE_M = 20, 50, 0.3
CAMERA, MOUNT = Camera.with_field_of_view(320, 240, math.radians(80)), Mount(z=1.0)
STUDIES = {"default": Settings()}
STUDIES |= {f"w={w}": Settings(disambiguation_weight=w) for w in (0, 0.1, 0.3, 0.7, 0.9)}
STUDIES |= {f"X={x}": Settings(candidates=x) for x in (3, 10, 1000)}


def homes(catalog: Catalog, rng: np.random.Generator) -> Iterator[Building]:
    while True:
        home = random_building(random_layout(rng, "home"), catalog, rng)
        area_m2 = sum(room.area for room in home.layout.rooms)
        if area_m2 >= 60 and sum(len(room.furniture) > 0 for room in home.rooms) >= 4:
            yield home


def write_homes(folders: list[Path]) -> None:
    catalog, rng = load_catalog(DEBIAN_FURNITURE, held_out=True), np.random.default_rng([0, 0, 3])
    renderer = Renderer(catalog.textures)
    for folder, home in zip(folders, homes(catalog, rng), strict=False):
        renderer.load(home)
        cells = rng.choice(np.argwhere(home.clearance_m > CLEARANCE_M), VIEWS)
        places = (cells[:, ::-1] + rng.random((VIEWS, 2))) * home.plan.resolution_m
        poses = [Pose(x, y, rng.uniform(-math.pi, math.pi)) for x, y in places.tolist()]
        images = (Sensor.random(rng).capture(renderer.render(CAMERA, MOUNT, p), rng) for p in poses)
        write_folder(folder, map(Frame, images, *map(itertools.repeat, (CAMERA, MOUNT))), poses)
        write_map(folder / "plan.yaml", home.plan)


def main(work: Path) -> None:
    folders = [work / f"home{number}" for number in range(HOMES)]
    if not (folders[-1] / "plan.yaml").exists():
        write_homes(folders)
    model, results = SharedPredictor(read_model(ModelSettings())), {name: [] for name in STUDIES}
    for folder in folders:
        recording = FolderRecording(folder)
        table = open_table(folder / "plan.yaml", ModelSettings())
        trials = {
            name: Trial(range(VIEWS), partial(Localizer, table, model, settings), alone=True)
            for name, settings in STUDIES.items()
        }
        run(list(trials.values()), recording.shots(range(VIEWS)))
        for name, trial in trials.items():
            results[name].append(recall(Errors.of(trial, recording.true_poses(range(VIEWS)))))
    print(as_table({name: pooled(runs) for name, runs in results.items()}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
