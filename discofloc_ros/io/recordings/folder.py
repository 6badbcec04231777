"""A recording as a folder of pictures, a calibration, a mount and odometry."""

from __future__ import annotations

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import partial
from itertools import pairwise
from pathlib import Path

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io.calibration import read_camera, read_mount
from discofloc_ros.io.documents import PICTURE_SUFFIXES, decode_photograph, reading
from discofloc_ros.io.recordings.pose_csv import StampedPose, read_pose_csv
from discofloc_ros.io.recordings.recording import Shot, Tally


class FolderRecording:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.camera = read_camera(path / "camera.yaml")
        self.mount = read_mount(path / "mount.yaml")
        self.images = pictures_in(path / "images")
        self.has_odometry = (path / "odometry.csv").exists()
        if self.has_odometry:
            self._odometry = self._timed_odometry(path / "odometry.csv")
        else:
            self._odometry = [StampedPose(float(number), Pose()) for number in range(len(self))]

    def __len__(self) -> int:
        return len(self.images)

    def shots(self, numbers: range) -> Iterator[Shot]:
        tally = Tally(self.path)
        for number in numbers:
            file, (stamp_s, base_in_odom) = self.images[number], self._odometry[number]
            with tally.image(f"images/{file.name}"):
                image = decode_photograph(file.read_bytes())
                self.camera.check_fits(image)
                frame = Frame(image, self.camera, self.mount, base_in_odom, stamp_s)
                yield Shot(number, file.name, frame)
        tally.close(len(numbers))

    def true_poses(self, numbers: range) -> dict[int, Pose]:
        rows = self._rows_of(self.path / "poses.csv", is_odometry=False)
        return {number: rows[self.images[number]].pose for number in numbers}

    def _timed_odometry(self, path: Path) -> list[StampedPose]:
        """Also settles the images' order: 7.9.jpg comes after 7.10.jpg only if it is a time."""
        rows = self._rows_of(path, is_odometry=True)

        def backwards(images: list[Path]) -> list[tuple[Path, Path]]:
            return [(a, b) for a, b in pairwise(images) if rows[b].stamp < rows[a].stamp]

        counted = sorted(self.images, key=partial(_name_order, fractions=False))
        self.images = min(self.images, counted, key=lambda images: len(backwards(images)))
        for before, after in backwards(self.images):
            raise InputError(
                f"{path}: the stamps run backwards from {before.name} to {after.name}; name the "
                "images in the order of their taking, or mend the stamps"
            )
        return [rows[image] for image in self.images]

    def _rows_of(self, path: Path, is_odometry: bool) -> dict[Path, StampedPose]:
        by_name = read_pose_csv(path, is_odometry)
        for image in self.images:
            if image.name.lower() not in by_name:
                raise InputError(f"{path}: no row for the image {image.name}")
        return {image: by_name[image.name.lower()] for image in self.images}


def pictures_in(folder: Path) -> list[Path]:
    with reading(folder):
        files = [file for file in folder.iterdir() if file.name[0] != "."]
        pictures = [file for file in files if file.suffix.lower() in PICTURE_SUFFIXES]
        if not pictures:
            raise InputError("holds no pictures")
    return sorted(pictures, key=_name_order)


def _name_order(path: Path, fractions: bool = True) -> list[str | Decimal]:
    """Puts 2.jpg before 10.jpg. With `fractions`, 9.25.jpg is a time, and before 9.5.jpg."""
    parts = re.split(r"(\d+(?:\.\d+)?)" if fractions else r"(\d+)", path.name.lower())
    return [Decimal(part) if index % 2 else part for index, part in enumerate(parts)]
