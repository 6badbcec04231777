"""A walk through a generated building with a phone in the hand, as a video."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage

from discofloc_ros.core.geometry.camera import Camera, Mount
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io.map_yaml import write_map
from discofloc_ros.learning.world.architect import random_layout
from discofloc_ros.learning.world.building import random_building
from discofloc_ros.learning.world.catalog import Catalog
from discofloc_ros.learning.world.drive import STEP_M, random_path
from discofloc_ros.learning.world.renderer import Renderer
from discofloc_ros.learning.world.sensor import Sensor

_M_PER_S, _STEPS_HZ, _EXPOSURE_S = 0.9, 1.8, 0.01
_SWAY_RAD, _BOUNCE_M = math.radians(5), 0.05


@dataclass(frozen=True)
class Walk:
    """`fov` is horizontal and `pitch` is the mean look downwards, both in degrees."""

    seed: int
    seconds: float = 32.0
    rate_hz: float = 10.0
    size: tuple[int, int] = 480, 270
    fov: float = 68.0
    height: float = 1.4
    pitch: float = 5.0


def write_walk(folder: Path, walk: Walk, catalog: Catalog, renderer: Renderer) -> None:
    """Writes walk.mp4, plan.yaml, and the camera's true x, y and yaw at each frame in truth.txt."""
    # Training seeds have two parts, so a third keeps these buildings unseen.
    rng = np.random.default_rng([walk.seed, 0, 3])
    building = random_building(random_layout(rng, None), catalog, rng)
    renderer.load(building)
    count = math.ceil(walk.seconds * _M_PER_S / STEP_M) + 1
    path = np.array(random_path(building.clearance_m, building.plan.resolution_m, count, rng))
    times_s = np.arange(0, walk.seconds, 1 / walk.rate_hz)
    x, y, z, roll, pitch, yaw = motion = _swayed(path, times_s, rng)
    camera, sensor = (
        Camera.with_field_of_view(*walk.size, math.radians(walk.fov)),
        Sensor.random(rng),
    )
    smears_px = np.gradient(motion[[5, 4]], times_s, axis=1).T * camera.fx * _EXPOSURE_S
    folder.mkdir()
    codec = cv2.VideoWriter_fourcc(*"mp4v")
    video = cv2.VideoWriter(str(folder / "walk.mp4"), codec, walk.rate_hz, walk.size)
    for at, smear_px in enumerate(smears_px):
        mount = Mount(0, 0, walk.height + z[at], roll[at], math.radians(walk.pitch) + pitch[at])
        image = sensor.capture(renderer.render(camera, mount, Pose(x[at], y[at], yaw[at])), rng)
        across, down = np.abs(smear_px) / math.sqrt(12) + 0.01
        video.write(cv2.GaussianBlur(image[..., ::-1], (0, 0), across, sigmaY=down))
    video.release()
    np.savetxt(folder / "truth.txt", np.c_[x, y, yaw])
    write_map(folder / "plan.yaml", building.plan)


def _swayed(path: np.ndarray, times_s: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(6, times): x, y, z, roll, pitch and yaw along a `path` (n, 3). Each angle swings with the
    steps and more slowly too, up to the sway to either side.
    """
    columns = path[:, 0], path[:, 1], np.unwrap(path[:, 2])
    x, y, yaw = (
        ndimage.map_coordinates(c, [times_s * _M_PER_S / STEP_M], mode="nearest") for c in columns
    )

    def wave(hz: float) -> np.ndarray:
        return np.sin(math.tau * (hz * times_s + rng.random()))

    roll, pitch, pan = (
        _SWAY_RAD * (wave(hz) + wave(rng.uniform(0.1, 0.4))) / 2
        for hz in (_STEPS_HZ / 2, _STEPS_HZ, _STEPS_HZ / 2)
    )
    aside_m = _BOUNCE_M / 2 * wave(_STEPS_HZ / 2)
    x, y = x - aside_m * np.sin(yaw), y + aside_m * np.cos(yaw)
    return np.array([x, y, _BOUNCE_M * wave(_STEPS_HZ), roll, pitch, yaw + pan])
