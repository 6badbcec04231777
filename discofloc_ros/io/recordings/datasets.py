"""The Structured3D and Gibson folders that the paper and F3Loc prepare, a recording per scene.

Their poses are in the map picture's frame, whose y points down, so y and the heading change sign.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from pydantic import BaseModel

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.camera import Camera, Mount
from discofloc_ros.core.geometry.floor_plan import FREE, OCCUPIED, FloorPlan
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io.documents import decode_photograph, decode_picture, read_yaml, reading
from discofloc_ros.io.recordings.folder import pictures_in
from discofloc_ros.io.recordings.recording import Shot

SPLIT = "split.yaml"
# The folders state no height and no tilt, and the paper's head uses neither.
_MOUNT = Mount(z=1.5)


@dataclass(frozen=True)
class _Format:
    images: str
    poses: str
    resolution_m: float
    lens_rad: float


_STRUCTURED3D = _Format("imgs", "poses_map.txt", 0.02, math.radians(80))
_GIBSON = _Format("rgb", "poses.txt", 0.01, 2 * math.atan(4 / 3))


class _Split(BaseModel):
    train: list[str] = []
    val: list[str] = []
    test: list[str] = []


def scenes_of(folder: Path, part: str) -> list[Path]:
    """`part` is train, val or test."""
    names = getattr(read_yaml(folder / SPLIT, _Split), part)
    if not names:
        raise InputError(f"{folder / SPLIT}: lists no scenes under `{part}`")
    scenes = [folder / "".join(name.split()) for name in names]
    if missing := [scene.name for scene in scenes if not scene.is_dir()]:
        raise InputError(f"{folder}: lacks {len(missing)} {part} scenes, such as {missing[0]}")
    return scenes


class BenchmarkScene:
    """Where Gibson has groups of four views, only the last of each counts, as in F3Loc."""

    has_odometry = False

    def __init__(self, path: Path) -> None:
        self.path = path
        self._format = _GIBSON if (path / _GIBSON.images).is_dir() else _STRUCTURED3D
        with reading(path / "map.png"):
            grey = decode_picture((path / "map.png").read_bytes(), cv2.IMREAD_GRAYSCALE)
            occupancy = np.where(grey[::-1] == 255, FREE, OCCUPIED).astype(np.int8)
            self.plan = FloorPlan(occupancy, self._format.resolution_m)
        images, poses = pictures_in(path / self._format.images), self._read_poses()
        if len(poses) != len(images):
            raise InputError(f"{path}: has {len(images)} images, but {len(poses)} poses")
        kept = slice(3, None, 4) if "-" in images[0].stem else slice(None)
        self._images, self._poses = images[kept], poses[kept]

    def __len__(self) -> int:
        return len(self._images)

    def shots(self, numbers: range) -> Iterator[Shot]:
        for number in numbers:
            with reading(file := self._images[number]):
                image = decode_photograph(file.read_bytes())
                height, width = image.shape[:2]
                camera = Camera.with_field_of_view(width, height, self._format.lens_rad)
            yield Shot(number, file.name, Frame(image, camera, _MOUNT, stamp_s=number))

    def true_poses(self, numbers: range) -> dict[int, Pose]:
        return {number: self._poses[number] for number in numbers}

    def _read_poses(self) -> list[Pose]:
        with reading(path := self.path / self._format.poses):
            try:
                lines = path.read_text(encoding="utf-8-sig").replace(",", " ").splitlines()
                x, y, heading = np.loadtxt(lines, usecols=(0, 1, 2), ndmin=2).T
            except (ValueError, IndexError) as error:
                raise InputError(f"expected x, y and heading on each line: {error}") from error
            height_m, width_m = np.array(self.plan.occupancy.shape) * self.plan.resolution_m
            if self._format is _GIBSON:
                x, y = width_m / 2 + x, height_m / 2 - y
            else:
                x, y = x * self.plan.resolution_m, height_m - y * self.plan.resolution_m
            if not (
                (x >= 0) & (x <= width_m) & (y >= 0) & (y <= height_m) & np.isfinite(heading)
            ).all():
                raise InputError("holds a pose that is not on map.png")
        return [Pose(*row) for row in np.c_[x, y, -heading].tolist()]
