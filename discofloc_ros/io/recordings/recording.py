"""What a recorded drive offers, whatever it is stored as."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Protocol

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.pose import Pose


class Shot(NamedTuple):
    number: int
    name: str
    frame: Frame


class Recording(Protocol):
    path: Path
    has_odometry: bool

    def __len__(self) -> int: ...

    def shots(self, numbers: range) -> Iterator[Shot]:
        """Read one at a time."""
        ...

    def true_poses(self, numbers: range) -> dict[int, Pose]:
        """The base in the map, by image number."""
        ...


def select(recording: Recording, frames: slice) -> range:
    numbers = range(len(recording))[frames]
    if not numbers:
        raise InputError(f"{recording.path}: --frames selects none of its {len(recording)} images")
    return numbers
