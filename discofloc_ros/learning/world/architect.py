"""Draws up a random building: its rooms, and then their doors, windows and pillars."""

from __future__ import annotations

import itertools
import math
from dataclasses import replace

import numpy as np

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.learning.world import polygon
from discofloc_ros.learning.world.layout import Kind, Layout, Opening, Room
from discofloc_ros.learning.world.polygon import Span
from discofloc_ros.learning.world.rooms import random_rooms, snap

# A mansion is never drawn by chance: it is the style that is kept out of training.
_SHARES: dict[Kind, float] = {"home": 0.35, "office": 0.44, "shop": 0.09, "warehouse": 0.12}
_HEIGHTS_M = {
    "home": (2.35, 3.2),
    "office": (2.4, 3.7),
    "shop": (2.7, 5.0),
    "warehouse": (4.0, 10.0),
    "mansion": (3.8, 4.4),
}
_OFTEN_WINDOWLESS = "corridor", "store", "bathroom", "shop", "warehouse"


def random_layout(rng: np.random.Generator, kind: Kind | None = None) -> Layout:
    """Every room can be reached."""
    kind = kind or list(_SHARES)[rng.choice(len(_SHARES), p=list(_SHARES.values()))]
    while True:
        layout = Layout(
            kind,
            random_rooms(kind, rng),
            height_m=rng.uniform(*_HEIGHTS_M[kind]),
            half_wall_m=float(rng.choice([0.05, 0.05, 0.1, 0.15])),
            door_height_m=rng.uniform(1.98, 2.12) * (1.3 if kind == "mansion" else 1),
        )
        if len(layout.rooms) >= 4 and _add_doors(layout, rng):
            _add_windows(layout, rng)
            _add_pillars(layout, rng)
            return layout


def _shared_span(edge: Pose, length_m: float, other: Room) -> Span | None:
    """The stretch of a room's edge that is a wall of `other` too."""
    along, off = edge.inverse().apply(other.corners).T
    touching = along[np.abs(off) < 1e-6]
    if len(touching) < 2:
        return None
    start, end = max(touching.min(), 0), min(touching.max(), length_m)
    return (start, end) if end > start + 1e-6 else None


def _add_doors(layout: Layout, rng: np.random.Generator) -> bool:
    """Joins the rooms, along corridors first. False if one stays cut off."""
    rooms, is_home = layout.rooms, layout.kind == "home"
    glazing = 0.0 if is_home else float(rng.choice([0, 0.25, 0.6, 1, 1.5]))
    group = np.arange(len(rooms))
    walls = [
        (first, second, edge, span)
        for first, second in itertools.combinations(range(len(rooms)), 2)
        for edge, length_m in polygon.edges(rooms[first].corners)
        if (span := _shared_span(edge, length_m, rooms[second])) and span[1] - span[0] > 1.24
    ]
    corridors = [sum(rooms[i].use == "corridor" for i in wall[:2]) for wall in walls]
    for index in np.argsort(rng.random(len(walls)) - corridors):
        first, second, edge, (start, end) = walls[index]
        margin_m = layout.half_wall_m + 0.1
        start, end = start + margin_m, end - margin_m
        openings, rest = [], [(start, end)]
        needed = group[first] != group[second]
        if needed or rng.random() < (0.2, 0.6, 1)[corridors[index]]:
            group[group == group[first]] = group[second]
            door = _door(layout, end - start, needed, corridors[index] == 2, rng)
            at = snap(start + rng.choice([0, 1, rng.random()]) * (end - start - door.width_m))
            openings = [replace(door, start=edge @ Pose(at))]
            rest = [(start, at - 0.08), (at + door.width_m + 0.08, end)]
        if rng.random() < glazing * (0.3, 1, 2)[corridors[index]]:
            sill_m, share = float(rng.choice([0.03, 0.1, 0.1, 0.4, 0.9, 1.1])), rng.uniform(0.3, 1)
            top_m = min(layout.height_m - 0.2, rng.uniform(2.1, 3.4))
            openings += [
                Opening("partition", edge @ Pose(left), right - left, sill_m, top_m)
                for stretch in rest
                for left, right in _panes(stretch, rng.uniform(0.6, 1.4), 0.05)
                if corridors[index] == 2 or rng.random() < share
            ]
        rooms[first].openings += openings
        rooms[second].openings += openings
    return len(set(group)) == 1


def _door(
    layout: Layout, room_m: float, needed: bool, joins_corridors: bool, rng: np.random.Generator
) -> Opening:
    """At most `room_m` wide, and not yet placed."""
    if rng.random() < (0.45 if joins_corridors else 0.3 if layout.kind == "home" else 0.08):
        top_m = layout.height_m - float(rng.choice([0.01, 0.3]))
        return Opening("passage", Pose(), snap(min(room_m, rng.uniform(1.2, 5))), 0, top_m)
    width_m = snap(min(room_m, rng.uniform(0.38, 0.5) * layout.door_height_m))
    door = Opening("door", Pose(), width_m, 0, layout.door_height_m)
    if needed or rng.random() < 0.35:
        return door
    return replace(door, kind="closed_door" if rng.random() < 0.55 else "locked_door")


def _panes(stretch: Span, width_m: float, gap_m: float) -> list[Span]:
    start, end = stretch
    count = int((end - start + gap_m) / (width_m + gap_m) + 0.4)
    edges = np.linspace(start, end + gap_m, max(count, 0) + 1)
    return [(low, high - gap_m) for low, high in itertools.pairwise(edges) if high - low > 0.3]


def _add_windows(layout: Layout, rng: np.random.Generator) -> None:
    """Glazes outer walls, and puts doors to unmapped rooms into the walls left blank."""
    sill_m = float(rng.choice([0.15, 0.8, 0.9, 1.0, 1.1, 1.2]))
    sill_m = {"warehouse": 0.6 * layout.height_m, "shop": 0.3}.get(layout.kind, sill_m)
    top_m = min(layout.height_m - rng.uniform(0.15, 0.55), sill_m + 2.4)
    width_m, gap_m = rng.uniform(0.8, 1.7), float(rng.choice([0.06, 0.15, 0.6, 1.5]))
    for room in layout.rooms:
        for edge, length_m in polygon.edges(room.corners):
            if any(_shared_span(edge, length_m, o) for o in layout.rooms if o is not room):
                continue
            start, end = 0.35 + rng.uniform(0, 0.25) * length_m * (layout.kind == "home"), 0.35
            end = length_m - rng.uniform(end, start)
            if rng.random() < (0.4 if room.use in _OFTEN_WINDOWLESS else 0.78):
                room.openings += [
                    Opening("window", edge @ Pose(left), right - left, sill_m, top_m)
                    for left, right in _panes((start, end), width_m, gap_m)
                ]
            elif end - start > 1 and rng.random() < 0.4:
                at = edge @ Pose(rng.uniform(start, end - 0.9))
                room.openings.append(Opening("locked_door", at, 0.9, 0, layout.door_height_m))


def _add_pillars(layout: Layout, rng: np.random.Generator) -> None:
    """Free-standing ones in halls; piers and shafts along walls."""
    for room in layout.rooms:
        sides = room.sides(layout.half_wall_m)
        in_the_way = [opening.footprint(1.2, 0.45) for opening in room.openings]
        for _ in range(rng.poisson(0.2 + min(room.area, 150) / 30)):
            side = sides[rng.integers(len(sides))]
            centre = side.side_in_plan @ Pose(side.length_m * rng.choice([0, rng.random()]))
            half_m = rng.uniform(0.1, 0.25 if room.use == "corridor" else 0.4, 2)
            if room.area > 50 and room.use != "corridor" and rng.random() < 0.6:
                x, y = polygon.random_point(room.corners, rng)
                centre, half_m = Pose(x, y, math.pi), half_m[[0, 0]].clip(max=0.3)
            if not any(polygon.contains(zone, np.array(centre[:2])) for zone in in_the_way):
                pillar = centre.apply(polygon.rectangle(*((-m, m) for m in half_m)))
                for edge, _ in polygon.edges(room.corners):
                    pillar = polygon.clipped(pillar, edge)
                room.pillars.append(pillar)
