"""What is remembered of one view, and what a memory asks of the store that keeps it."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from discofloc_ros.core.geometry.pose import Pose, UncertainPose
from discofloc_ros.core.measurement import Depths
from discofloc_ros.core.odometry.corners import Corners
from discofloc_ros.core.perception.place_embedding import PLACE_NUMBERS

# All of a keyframe but its corners. A whole memory's records are one array.
RECORD = np.dtype(
    [
        ("id", "<i8"),
        ("camera", "<f8", 3),
        ("covariance", "<f4", (3, 3)),
        ("passes", "<i8"),
        ("seen_s", "<f8"),
        ("half_width", "<f4"),
        ("height_m", "<f4"),
        ("place", "<f4", PLACE_NUMBERS),
    ]
)


@dataclass(frozen=True)
class Keyframe:
    """`camera` is in the plan, with its `covariance` (3, 3). `passes` is how many have confirmed
    it, and 0 if it is in doubt, as after an edit. `seen_s` is the Unix time of the last.
    `half_width` is the tangent of half the lens, and `place` (PLACE_NUMBERS,) the embedding.
    """

    id: int
    camera: Pose
    covariance: np.ndarray
    passes: int
    seen_s: float
    half_width: float
    height_m: float
    place: np.ndarray
    corners: Corners

    @property
    def camera_in_plan(self) -> UncertainPose:
        return UncertainPose(self.camera, self.covariance)

    @classmethod
    def of(
        cls, depths: Depths, camera: UncertainPose, seen_s: float, scale: float = 1.0
    ) -> Keyframe:
        """`scale` is by how much the corners' depths are too short."""
        assert depths.prediction and depths.corners is not None
        view, place = depths.prediction.view, depths.prediction.place
        # No counter, since two processes may fill one memory.
        digest = hashlib.sha256(place.tobytes() + np.array(camera.pose).tobytes()).digest()
        corners = replace(depths.corners, depth_m=scale * depths.corners.depth_m)
        camera_kind = view.extent[0], view.height_m
        return cls(
            int.from_bytes(digest[:7], "big"), *camera, 1, seen_s, *camera_kind, place, corners
        )

    @classmethod
    def from_record(cls, record: np.void, corners: Corners) -> Keyframe:
        fields = {name: record[name].tolist() for name in RECORD.names or ()}
        fields |= {
            "camera": Pose(*fields["camera"]),
        }
        fields |= {name: record[name].copy() for name in ("covariance", "place")}
        return cls(**fields, corners=corners)


def records_of(keyframes: Sequence[Keyframe]) -> np.ndarray:
    rows = [tuple(getattr(keyframe, name) for name in RECORD.names or ()) for keyframe in keyframes]
    return np.array(rows, RECORD)


class Change(NamedTuple):
    """A keyframe is new if there was none `before`, and forgotten if there is none `after`."""

    before: Keyframe | None
    after: Keyframe | None


class Store(Protocol):
    """No call raises: a store names its own `trouble`, and the robot goes on."""

    trouble: str

    def corners(self, keyframe_id: int) -> Corners | None: ...

    def write(self, keyframes: dict[int, Keyframe | None]) -> None:
        """By their id. None forgets one."""

    def parked(self) -> Keyframe | None:
        """The view at the saved pose."""

    def park(self, keyframe: Keyframe | None) -> None: ...

    def close(self) -> None: ...
