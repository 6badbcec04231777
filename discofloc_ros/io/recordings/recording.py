"""What a recorded drive offers, whatever it is stored as."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Protocol

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io.documents import reading

# So many bad images before any good one are no accident.
_HOPELESS = 100
_log = logging.getLogger(__name__)


class Shot(NamedTuple):
    """`passed_over` has the names and stamps of the next images, which are not worth a look."""

    number: int
    name: str
    frame: Frame
    passed_over: tuple[tuple[str, float], ...] = ()


class Recording(Protocol):
    path: Path
    has_odometry: bool

    def __len__(self) -> int: ...

    def shots(self, numbers: range) -> Iterator[Shot]:
        """Read one at a time. Images that cannot be used are left out, and counted."""
        ...

    def true_poses(self, numbers: range) -> dict[int, Pose]:
        """The base in the map, by image number."""
        ...


class Tally:
    """Counts the images that are left out of a recording's shots."""

    def __init__(self, path: Path) -> None:
        self._path, self._used, self._faults, self._first_fault = path, 0, 0, ""

    @contextmanager
    def image(self, name: str) -> Iterator[None]:
        """An `InputError` within leaves this image out."""
        try:
            with reading(name):
                yield
            self._used += 1
        except InputError as error:
            self._faults += 1
            self._first_fault = self._first_fault or str(error)
            if self._faults == _HOPELESS and not self._used:
                self.close(self._faults)

    def close(self, wanted: int, other_cause: str = "") -> None:
        """`other_cause` is that of the images that were never tried."""
        causes = [self._first_fault, other_cause if self._used + self._faults < wanted else ""]
        cause = "; ".join(filter(None, causes))
        if wanted and not self._used:
            raise InputError(f"{self._path}: none of {wanted} images can be used: {cause}")
        if self._used < wanted:
            _log.warning(
                "%s: %d of %d images left out: %s", self._path, wanted - self._used, wanted, cause
            )


def select(recording: Recording, frames: slice) -> range:
    numbers = range(len(recording))[frames]
    if not numbers:
        raise InputError(f"{recording.path}: --frames selects none of its {len(recording)} images")
    return numbers
