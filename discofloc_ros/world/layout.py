"""Rooms, corridors, doors and windows of a random building."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from discofloc_ros.geometry.floor_plan import OCCUPIED, FloorPlan

PLAN_RESOLUTION_M = 0.05
_MARGIN_M = 1.0


@dataclass(frozen=True)
class Rectangle:
    """`low` and `high` are opposite corners as (x, y)."""

    low: tuple[float, float]
    high: tuple[float, float]

    def size(self, axis: int) -> float:
        return self.high[axis] - self.low[axis]

    @property
    def area(self) -> float:
        return self.size(0) * self.size(1)

    def cut(self, axis: int, start: float, end: float) -> Rectangle:
        if axis == 0:
            return Rectangle((start, self.low[1]), (end, self.high[1]))
        return Rectangle((self.low[0], start), (self.high[0], end))

    def inset(self, by: float) -> Rectangle:
        return Rectangle(
            (self.low[0] + by, self.low[1] + by), (self.high[0] - by, self.high[1] - by)
        )

    def pixels(self) -> tuple[slice, slice]:
        """Its rows and columns on the plan."""
        (x0, y0), (x1, y1) = np.round(np.array([self.low, self.high]) / PLAN_RESOLUTION_M)
        return slice(max(int(y0), 0), int(y1)), slice(max(int(x0), 0), int(x1))


@dataclass(frozen=True)
class Opening:
    """A hole in the wall that runs along `axis` and has `line` as its other coordinate."""

    kind: Literal["door", "closed_door", "passage", "window", "partition"]
    axis: int
    line: float
    start: float
    end: float
    bottom_m: float
    top_m: float

    @property
    def is_open(self) -> bool:
        return self.kind in ("door", "passage")

    def footprint(self, depth_m: float) -> Rectangle:
        across = Rectangle((self.line - depth_m,) * 2, (self.line + depth_m,) * 2)
        return across.cut(self.axis, self.start, self.end)


@dataclass
class Room:
    """`bounds` runs through the middle of the walls."""

    bounds: Rectangle
    is_corridor: bool = False
    openings: list[Opening] = field(default_factory=list)
    pillars: list[Rectangle] = field(default_factory=list)


@dataclass
class Layout:
    rooms: list[Room]
    is_home: bool
    height_m: float
    half_wall_m: float

    def floor_plan(self) -> FloorPlan:
        """The building as an architect draws it. The plan frame is the layout's frame."""
        x, y = np.max([room.bounds.high for room in self.rooms], axis=0) + _MARGIN_M
        occupancy = np.zeros((round(y / PLAN_RESOLUTION_M), round(x / PLAN_RESOLUTION_M)), np.int8)
        for room in self.rooms:
            occupancy[room.bounds.inset(-self.half_wall_m).pixels()] = OCCUPIED
        for room in self.rooms:
            occupancy[room.bounds.inset(self.half_wall_m).pixels()] = 0
            for opening in room.openings:
                if opening.is_open:
                    occupancy[opening.footprint(self.half_wall_m).pixels()] = 0
            for pillar in room.pillars:
                occupancy[pillar.pixels()] = OCCUPIED
        return FloorPlan(occupancy, PLAN_RESOLUTION_M)


def random_layout(rng: np.random.Generator) -> Layout:
    """A home or an office floor in which every room can be reached."""
    while True:
        is_home = rng.random() < 0.35
        layout = Layout(
            _home_rooms(rng) if is_home else _office_rooms(rng),
            is_home,
            height_m=rng.uniform(2.4, 2.9) if is_home else rng.uniform(2.5, 3.5),
            half_wall_m=float(rng.choice([0.05, 0.05, 0.1, 0.15])),
        )
        if len(layout.rooms) >= 4 and _add_doors(layout, rng):
            _add_windows(layout, rng)
            _add_pillars(layout, rng)
            return layout


def _snap(length_m: float) -> float:
    return round(length_m / PLAN_RESOLUTION_M) * PLAN_RESOLUTION_M


def _outline(width_m: float, depth_m: float) -> Rectangle:
    return Rectangle((_MARGIN_M,) * 2, (_snap(_MARGIN_M + width_m), _snap(_MARGIN_M + depth_m)))


def _divide(area: Rectangle, largest_m2: float, rng: np.random.Generator) -> Iterator[Rectangle]:
    axis = int(area.size(1) * rng.uniform(0.8, 1.25) > area.size(0))
    if area.area < largest_m2 * rng.uniform(0.5, 1.5) or area.size(axis) < 4.4:
        yield area
        return
    middle = _snap(rng.uniform(area.low[axis] + 2, area.high[axis] - 2))
    yield from _divide(area.cut(axis, area.low[axis], middle), largest_m2, rng)
    yield from _divide(area.cut(axis, middle, area.high[axis]), largest_m2, rng)


def _home_rooms(rng: np.random.Generator) -> list[Room]:
    outline = _outline(rng.uniform(9, 16), rng.uniform(7, 12))
    return [Room(area) for area in _divide(outline, 26, rng) if rng.random() > 0.1]


def _office_rooms(rng: np.random.Generator) -> list[Room]:
    south, corridor, north = rng.uniform(3, 7.5), rng.uniform(1.5, 3.4), rng.uniform(3, 7.5)
    outline = _outline(rng.uniform(14, 34), south + corridor + north)
    if rng.random() < 0.2:  # Halls and open-plan floors.
        return [Room(area) for area in _divide(outline, 110, rng)]
    edges = [outline.low[1], _snap(_MARGIN_M + south), _snap(_MARGIN_M + south + corridor)]
    hallway = outline.cut(1, edges[1], edges[2])
    rooms = [Room(part, True) for part in _strips(hallway, (7, 30), rng)]
    for band in (outline.cut(1, edges[0], edges[1]), outline.cut(1, edges[2], outline.high[1])):
        for part in _strips(band, (2.2, 8), rng):
            if rng.random() > 0.1:
                rooms.append(Room(part, is_corridor=part.size(0) < 2.8))
    return rooms


def _strips(
    band: Rectangle, widths_m: tuple[float, float], rng: np.random.Generator
) -> Iterator[Rectangle]:
    start = band.low[0]
    while start < band.high[0]:
        end = _snap(start + rng.uniform(*widths_m))
        end = band.high[0] if end > band.high[0] - widths_m[0] else end
        yield band.cut(0, start, end)
        start = end


def _shared_wall(a: Rectangle, b: Rectangle) -> tuple[int, float, float, float] | None:
    """The axis, line, start and end of the wall between two rooms."""
    for axis in (0, 1):
        start, end = max(a.low[axis], b.low[axis]), min(a.high[axis], b.high[axis])
        line = max(a.low[1 - axis], b.low[1 - axis])
        if end > start and abs(line - min(a.high[1 - axis], b.high[1 - axis])) < 1e-6:
            return axis, line, start, end
    return None


def _add_doors(layout: Layout, rng: np.random.Generator) -> bool:
    """Joins the rooms, along corridors first. False if one stays cut off."""
    glazing = 0.0 if layout.is_home else float(rng.choice([0, 0.1, 0.5, 0.9]))
    group = np.arange(len(layout.rooms))
    pairs = sorted(
        itertools.combinations(range(len(layout.rooms)), 2),
        key=lambda pair: rng.random() - sum(layout.rooms[i].is_corridor for i in pair),
    )
    for first, second in pairs:
        rooms = layout.rooms[first], layout.rooms[second]
        wall = _shared_wall(rooms[0].bounds, rooms[1].bounds)
        if wall is None or wall[3] - wall[2] < 1.45:
            continue
        axis, line, start, end = wall[0], wall[1], wall[2] + 0.2, wall[3] - 0.2
        corridors = sum(room.is_corridor for room in rooms)
        openings, rest = [], [(start, end)]
        needed = group[first] != group[second]
        if needed or rng.random() < 0.35:
            group[group == group[first]] = group[second]
            door = _door(layout, (axis, line, start, end), needed, corridors == 2, rng)
            openings, rest = [door], [(start, door.start - 0.05), (door.end + 0.05, end)]
        if rng.random() < glazing * (0.25, 1, 2)[corridors]:
            sill = float(rng.choice([0.1, 0.1, 0.9]))
            for low, high in rest:
                openings += [
                    Opening("partition", axis, line, *pane, sill, layout.height_m - 0.25)
                    for pane in _panes(low, high, rng.uniform(0.7, 1.5), 0.05)
                    if corridors == 2 or rng.random() < 0.6
                ]
        for room in rooms:
            room.openings += openings
    return len(set(group)) == 1


def _door(
    layout: Layout,
    wall: tuple[int, float, float, float],
    needed: bool,
    joins_corridors: bool,
    rng: np.random.Generator,
) -> Opening:
    axis, line, start, end = wall
    if rng.random() < (0.5 if joins_corridors else 0.25 if layout.is_home else 0.08):
        width = min(end - start, rng.uniform(1.3, 4))
        at = _snap(rng.uniform(start, end - width + 1e-6))
        top = layout.height_m - float(rng.choice([0.01, 0.3]))
        return Opening("passage", axis, line, at, _snap(at + width), 0, top)
    width = rng.uniform(0.8, 1.05)
    at = _snap(rng.uniform(start, end - width))
    is_open = needed or rng.random() < 0.4
    top = rng.uniform(1.98, 2.15)
    return Opening("door" if is_open else "closed_door", axis, line, at, _snap(at + width), 0, top)


def _panes(start: float, end: float, width_m: float, gap_m: float) -> list[tuple[float, float]]:
    count = int((end - start + gap_m) / (width_m + gap_m) + 0.4)
    edges = np.linspace(start, end + gap_m, max(count, 0) + 1)
    return [(low, high - gap_m) for low, high in itertools.pairwise(edges) if high - low > 0.3]


def _add_windows(layout: Layout, rng: np.random.Generator) -> None:
    """Glazes outer walls, and puts closed doors to unmapped rooms into the walls left blank."""
    sill = float(rng.choice([0.15, 0.8, 0.9, 1.0, 1.1]))
    top = layout.height_m - rng.uniform(0.15, 0.55)
    width, gap = rng.uniform(0.8, 1.7), float(rng.choice([0.06, 0.15, 0.6, 1.5]))
    for room, axis, side in itertools.product(layout.rooms, (0, 1), (0, 1)):
        line = (room.bounds.low, room.bounds.high)[side][1 - axis]
        walls = [_shared_wall(room.bounds, other.bounds) for other in layout.rooms]
        if any(wall and wall[0] == axis and abs(wall[1] - line) < 1e-6 for wall in walls):
            continue
        start, end = room.bounds.low[axis] + 0.3, room.bounds.high[axis] - 0.3
        if rng.random() < 0.7:
            room.openings += [
                Opening("window", axis, line, *pane, sill, top)
                for pane in _panes(start, end, width, gap)
            ]
        elif end - start > 1 and rng.random() < 0.6:
            at = rng.uniform(start, end - 0.9)
            room.openings.append(Opening("closed_door", axis, line, at, at + 0.9, 0, 2.05))


def _add_pillars(layout: Layout, rng: np.random.Generator) -> None:
    for room in layout.rooms:
        inner = room.bounds.inset(layout.half_wall_m)
        for _ in range(rng.poisson(inner.area / 30)):
            centre = rng.uniform(inner.low, inner.high)
            if inner.area < 50 or room.is_corridor or rng.random() < 0.5:
                axis = rng.integers(2)
                centre[axis] = (inner.low, inner.high)[rng.integers(2)][axis]
            at = _snap(centre[0]), _snap(centre[1])
            pillar = Rectangle(at, at).inset(-_snap(rng.uniform(0.12, 0.25)))
            in_the_way = [opening.footprint(1.0).inset(-0.3) for opening in room.openings]
            if not any(np.all((zone.low <= centre) & (centre <= zone.high)) for zone in in_the_way):
                room.pillars.append(pillar)
