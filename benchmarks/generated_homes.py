"""Single-image recall in 20 generated homes, with the paper's studies of w and X.

Each home has 60 m² or more and at least four furnished rooms, with furniture and textures that
training never saw. The poses are uniform over its clear floor and over all headings.
Usage: python -m benchmarks.generated_homes WORK_DIR
"""

from __future__ import annotations

import itertools
import math
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.drives import Case, predictor
from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.camera import Camera, Mount
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.settings import Settings
from discofloc_ros.io.map_yaml import write_map
from discofloc_ros.io.recordings.folder_writer import write_folder
from discofloc_ros.learning.world.architect import random_layout
from discofloc_ros.learning.world.building import Building, random_building
from discofloc_ros.learning.world.catalog import DEBIAN_FURNITURE, Catalog, load_catalog
from discofloc_ros.learning.world.renderer import Renderer
from discofloc_ros.learning.world.sensor import Sensor
from discofloc_ros.tools.evaluation.metrics import Metrics, pooled
from discofloc_ros.tools.evaluation.protocol import evaluate
from discofloc_ros.tools.evaluation.report import as_table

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
    results: dict[str, list[Metrics]] = {name: [] for name in STUDIES}
    for folder in folders:
        case = Case(folder, folder / "plan.yaml")
        subjects = [replace(case, settings=settings).subject() for settings in STUDIES.values()]
        studies = evaluate(subjects, ["recall"], case.source(""), predictor(""))
        for runs, metrics in zip(results.values(), studies, strict=True):
            runs.append(metrics)
    print(as_table({name: pooled(runs) for name, runs in results.items()}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
