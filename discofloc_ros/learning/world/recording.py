"""A drive through a generated building, as a recording folder with both kinds of map."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field
from tqdm import tqdm

from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.camera import Camera, Mount
from discofloc_ros.io.atomic import creating
from discofloc_ros.io.map_yaml import write_map
from discofloc_ros.io.recordings.folder_writer import write_folder
from discofloc_ros.learning.world.architect import random_layout
from discofloc_ros.learning.world.building import Building, random_building, stripped
from discofloc_ros.learning.world.catalog import Catalog
from discofloc_ros.learning.world.drive import noisy_odometry, random_path
from discofloc_ros.learning.world.layout import Kind
from discofloc_ros.learning.world.renderer import Renderer
from discofloc_ros.learning.world.sensor import Sensor

_SIZE = 320, 240
_START_S, _PERIOD_S = 1000.0, 0.25
_SWAY_RAD = 0.002


class Drive(BaseModel):
    seed: int = Field(0, ge=0, description="Picks the building; training uses none of these")
    kind: Kind | None = Field(None, description="home, office, shop, warehouse or mansion")
    route: int = Field(0, ge=0, description="Picks the way through the building")
    day: int = Field(
        0, ge=0, description="After day 0: other light, moved furniture, and loosely the same way"
    )
    bare: bool = Field(False, description="Without furniture, pictures or patterns")
    images: int = Field(250, ge=2, le=100_000, description="Images, at most 13 cm apart")
    lens: float = Field(80, ge=30, le=120, description="Horizontal field of view in degrees")
    height: float = Field(1.0, ge=0.1, le=2.2, description="Of the camera, in metres")
    pitch: float = Field(0, ge=-40, le=40, description="Degrees down")
    yaw: float = Field(0, ge=-180, le=180, description="Degrees to the left")


def write_drive(folder: Path, drive: Drive, catalog: Catalog, renderer: Renderer) -> None:
    with creating(folder) as partial:
        _write(partial, drive, catalog, renderer)


def _scene(
    drive: Drive, catalog: Catalog, another_day: np.random.Generator | None = None
) -> tuple[Building, Sensor]:
    # Training seeds have two parts, so a third keeps these buildings unseen.
    rng = np.random.default_rng([drive.seed, 0, 1])
    building = random_building(random_layout(rng, drive.kind), catalog, rng, another_day)
    return stripped(building) if drive.bare else building, Sensor.random(rng)


def _write(folder: Path, drive: Drive, catalog: Catalog, renderer: Renderer) -> None:
    building, sensor = _scene(drive, catalog)
    rng = np.random.default_rng([drive.seed, drive.route, 2])
    resolution_m = building.plan.resolution_m
    path = random_path(building.clearance_m, resolution_m, drive.images, rng)
    if drive.day:
        rng = np.random.default_rng([drive.seed, drive.route, 2, drive.day])
        building, sensor = _scene(drive, catalog, np.random.default_rng([drive.seed, drive.day, 3]))
        path = random_path(building.clearance_m, resolution_m, drive.images, rng, path)
    renderer.load(building)
    camera = Camera.with_field_of_view(*_SIZE, math.radians(drive.lens))
    mount = Mount(0.1, 0.0, drive.height, 0.0, math.radians(drive.pitch), math.radians(drive.yaw))

    def frames() -> Iterator[Frame]:
        for number, base_in_odom in enumerate(
            tqdm(noisy_odometry(path, rng), "rendering", disable=None)
        ):
            roll, nod = rng.normal(0, _SWAY_RAD, 2)
            swayed = replace(mount, roll=roll, pitch=mount.pitch + nod)
            image = sensor.capture(renderer.render(camera, swayed, path[number]), rng)
            yield Frame(image, camera, mount, base_in_odom, _START_S + number * _PERIOD_S)

    write_folder(folder, frames(), path)
    write_map(folder / "plan.yaml", building.plan)
    write_map(folder / "map.yaml", building.laser_map)
