"""A recording as a folder of pictures, a calibration, a mount and odometry."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.pose import Pose, wrap
from discofloc_ros.io.calibration import read_camera, read_mount
from discofloc_ros.io.documents import decode_photograph, reading
from discofloc_ros.io.recordings.pose_csv import StampedPose, read_pose_csv
from discofloc_ros.io.recordings.recording import Shot

_PICTURE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".pgm", ".ppm", ".tif", ".tiff", ".webp"}


class FolderRecording:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.camera = read_camera(path / "camera.yaml")
        self.mount = read_mount(path / "mount.yaml")
        self.images = pictures_in(path / "images")
        self.has_odometry = (path / "odometry.csv").exists()
        if self.has_odometry:
            self._odometry = self._rows_of(path / "odometry.csv")
        else:
            self._odometry = [StampedPose(float(number), Pose()) for number in range(len(self))]

    def __len__(self) -> int:
        return len(self.images)

    def shots(self, numbers: range) -> Iterator[Shot]:
        for number in numbers:
            file, (stamp_s, base_in_odom) = self.images[number], self._odometry[number]
            with reading(file):
                image = decode_photograph(file.read_bytes())
                self.camera.check_fits(image)
            yield Shot(
                number, file.name, Frame(image, self.camera, self.mount, base_in_odom, stamp_s)
            )

    def true_poses(self, numbers: range) -> dict[int, Pose]:
        rows = self._rows_of(self.path / "poses.csv")
        return {number: rows[number].pose for number in numbers}

    def _rows_of(self, path: Path) -> list[StampedPose]:
        by_name = read_pose_csv(path)
        for image in self.images:
            if image.name.lower() not in by_name:
                raise InputError(f"{path}: no row for the image {image.name}")
        rows = [by_name[image.name.lower()] for image in self.images]
        yaw = np.array([row.pose.yaw for row in rows])
        # Unwrapped radians are large too, but change little from one image to the next.
        if np.abs(yaw).max() > 7 and (np.abs(wrap(np.diff(yaw))) > 1).mean() > 0.1:
            raise InputError(f"{path}: yaw reaches {np.abs(yaw).max():g}; it must be in radians")
        return rows


def pictures_in(folder: Path) -> list[Path]:
    with reading(folder):
        files = [file for file in folder.iterdir() if file.name[0] != "."]
        pictures = [file for file in files if file.suffix.lower() in _PICTURE_SUFFIXES]
        if not pictures:
            raise InputError("holds no pictures")
    return sorted(pictures, key=_name_order)


def _name_order(path: Path) -> list[str | int]:
    """Puts 2.jpg before 10.jpg; digits after a point are a fraction, as in a time stamp."""
    parts = re.split(r"(?<![.\d])(\d+)", path.name.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
