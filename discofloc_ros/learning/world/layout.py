"""Rooms, doors and windows of a building, and its plan."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from discofloc_ros.core.geometry.floor_plan import FREE, OCCUPIED, FloorPlan
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.learning.world import polygon
from discofloc_ros.learning.world.polygon import PLAN_RESOLUTION_M, Span

MARGIN_M = 1.0
Kind = Literal["home", "office", "shop", "warehouse", "mansion"]


@dataclass(frozen=True)
class Opening:
    """A hole in a wall. `start` is one end of it, on the wall's middle line and facing along it.

    A `closed_door` is open on the plan; a `locked_door` is drawn as wall.
    """

    kind: Literal["door", "closed_door", "locked_door", "passage", "window", "partition"]
    start: Pose
    width_m: float
    bottom_m: float
    top_m: float

    def footprint(self, depth_m: float, beside_m: float = 0.0) -> np.ndarray:
        along = -beside_m, self.width_m + beside_m
        return self.start.apply(polygon.rectangle(along, (-depth_m, depth_m)))


class Hole(NamedTuple):
    """An opening as one `Side` has it. Two rooms share an inner one; its `owner` fills it."""

    opening: Opening
    span: Span
    owner: bool


@dataclass(frozen=True)
class Side:
    """One wall from inside: x runs along its face, and the room lies at negative y."""

    side_in_plan: Pose
    length_m: float
    holes: list[Hole]


@dataclass
class Room:
    """`corners` (n, 2) run through the middle of the walls. `use` decides the furniture."""

    corners: np.ndarray
    use: str
    openings: list[Opening] = field(default_factory=list)
    pillars: list[np.ndarray] = field(default_factory=list)

    @property
    def area(self) -> float:
        return polygon.area(self.corners)

    def sides(self, half_wall_m: float) -> list[Side]:
        sides = []
        for edge, length_m in polygon.edges(polygon.inset(self.corners, half_wall_m)):
            holes = []
            for opening in self.openings:
                x, y, yaw = edge.inverse() @ opening.start
                if abs(y - half_wall_m) < 1e-3 and abs(math.sin(yaw)) < 1e-3:
                    left, right = sorted((x, x + opening.width_m * math.cos(yaw)))
                    holes.append(Hole(opening, (left, right), math.cos(yaw) > 0))
            sides.append(Side(edge, length_m, sorted(holes, key=lambda hole: hole.span)))
        return sides


@dataclass
class Layout:
    """The plan frame is the layout's frame."""

    kind: Kind
    rooms: list[Room]
    height_m: float
    half_wall_m: float
    door_height_m: float

    @property
    def shape(self) -> tuple[int, int]:
        """Of the plan."""
        x, y = np.concatenate([room.corners for room in self.rooms]).max(axis=0) + MARGIN_M
        return round(y / PLAN_RESOLUTION_M), round(x / PLAN_RESOLUTION_M)

    def floor_plan(self) -> FloorPlan:
        """The building as an architect draws it."""
        occupancy = np.zeros(self.shape, np.int8)
        for by_m, value in ((-self.half_wall_m, OCCUPIED), (self.half_wall_m, FREE)):
            for room in self.rooms:
                occupancy[polygon.cells(polygon.inset(room.corners, by_m), self.shape)] = value
        occupancy[self.openings_mask("door", "passage", "closed_door")] = FREE
        for room in self.rooms:
            for pillar in room.pillars:
                occupancy[polygon.cells(pillar, self.shape)] = OCCUPIED
        return FloorPlan(occupancy, PLAN_RESOLUTION_M)

    def openings_mask(self, *kinds: str, depth_m: float | None = None) -> np.ndarray:
        """The cells (rows, columns) of these openings, or within `depth_m` before and behind."""
        mask = np.zeros(self.shape, bool)
        for room in self.rooms:
            for opening in room.openings:
                if opening.kind in kinds:
                    footprint = opening.footprint(depth_m or self.half_wall_m + 0.01)
                    mask[polygon.cells(footprint, mask.shape)] = True
        return mask
