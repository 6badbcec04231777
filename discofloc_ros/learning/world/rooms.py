"""Divides a building of each kind into rooms."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.learning.world import polygon
from discofloc_ros.learning.world.layout import MARGIN_M, Kind, Room
from discofloc_ros.learning.world.polygon import PLAN_RESOLUTION_M

_SLANTED_OUTLINES, _SLANTED_WALLS, _MISSING_ROOMS = 0.3, 0.06, 0.12


def snap(length_m: float) -> float:
    return round(length_m / PLAN_RESOLUTION_M) * PLAN_RESOLUTION_M


def random_rooms(kind: Kind, rng: np.random.Generator) -> list[Room]:
    if kind == "home":
        rooms = _home(rng)
    else:
        rooms = _hall(kind, rng) if kind in ("shop", "warehouse") else _corridors(rng)
    if rng.random() < _SLANTED_OUTLINES:
        _slant_outline(rooms, rng)
    return [room for room in rooms if polygon.area(polygon.inset(room.corners, 0.55)) > 0.2]


def _outline(width_m: float, depth_m: float) -> np.ndarray:
    return polygon.rectangle(*((MARGIN_M, snap(MARGIN_M + m)) for m in (width_m, depth_m)))


def _split(area: np.ndarray, axis: int, at_m: float, slant: float = 0) -> list[np.ndarray]:
    """The parts before and beyond `at_m` from the area's low end."""
    through = area.mean(axis=0)
    through[axis] = snap(area[:, axis].min() + at_m)
    line = Pose(through[0], through[1], (axis - 1) * math.pi / 2 + slant)
    return [polygon.clipped(area, side) for side in (line, line @ Pose(yaw=math.pi))]


def _divide(
    area: np.ndarray, largest_m2: float, narrowest_m: float, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    size = np.ptp(area, axis=0)
    axis = int(size[1] * rng.uniform(0.8, 1.25) > size[0])
    if polygon.area(area) < largest_m2 * rng.uniform(0.3, 1.6) or size[axis] < 2.1 * narrowest_m:
        yield area
        return
    slant = rng.uniform(-0.5, 0.5) * (rng.random() < _SLANTED_WALLS)
    for part in _split(area, axis, rng.uniform(narrowest_m, size[axis] - narrowest_m), slant):
        yield from _divide(part, largest_m2, narrowest_m, rng)


def _strips(
    band: np.ndarray, widths_m: tuple[float, float], rng: np.random.Generator
) -> Iterator[np.ndarray]:
    while np.ptp(band[:, 0]) > (width_m := rng.uniform(*widths_m)) + widths_m[0]:
        strip, band = _split(band, 0, width_m)
        yield strip
    yield band


def _home(rng: np.random.Generator) -> list[Room]:
    width_m, depth_m = rng.uniform(8, 17), rng.uniform(7, 11.5)
    areas, rooms = [_outline(width_m, depth_m)], []
    if rng.random() < 0.55:
        wing, rest = _split(areas[0], 0, rng.uniform(3, 5))
        south, rest = _split(rest, 1, rng.uniform(2.4, depth_m - 4.2))
        hall, north = _split(rest, 1, rng.uniform(1.25, 1.9))
        areas, rooms = [wing, south, north], [Room(hall, "corridor")]
    largest_m2 = 60 if width_m > 14.5 else 25  # The widest homes are open-plan.
    parts = [part for area in areas for part in _divide(area, largest_m2, 1.8, rng)]
    parts = [part for part in parts if rng.random() > _MISSING_ROOMS]
    for rank, part in enumerate(sorted(parts, key=polygon.area, reverse=True)):
        uses = ["bedroom", "bedroom", "kitchen", "office", "dining"] if rank else ["living"]
        if polygon.area(part) < 8:
            uses = ["bathroom", "bathroom", "kitchen", "store"]
        rooms.append(Room(part, str(rng.choice(uses))))
    return rooms


def _corridors(rng: np.random.Generator) -> list[Room]:
    south_m, corridor_m, north_m = rng.uniform((2.8, 1.4, 2.8), (7, 3.2, 7))
    outline = _outline(rng.uniform(14, 34), south_m + corridor_m + north_m)
    uses = ["office"] * 6 + ["dining", "dining", "living", "kitchen", "store", "workshop"]
    if rng.random() < 0.2:  # An open-plan floor.
        return [Room(area, str(rng.choice(uses))) for area in _divide(outline, 120, 2.5, rng)]
    south, rest = _split(outline, 1, south_m)
    hallway, north = _split(rest, 1, corridor_m)
    rooms = [Room(part, "corridor") for part in _strips(hallway, (5, 26), rng)]
    for part in (*_strips(south, (2.0, 7), rng), *_strips(north, (2.0, 7), rng)):
        is_branch = np.ptp(part[:, 0]) < 2.8 and rng.random() < 0.6
        if rng.random() > _MISSING_ROOMS:
            rooms.append(Room(part, "corridor" if is_branch else str(rng.choice(uses))))
    return rooms


def _hall(kind: Kind, rng: np.random.Generator) -> list[Room]:
    """One large room, and small ones along an end of it."""
    width_m, depth_m = rng.uniform((11, 7), (20, 14)) * (1.55 if kind == "warehouse" else 1)
    back, hall = _split(_outline(width_m, depth_m), 0, rng.uniform(3, 5))
    uses = ["office", "store", "workshop", "dining"]
    behind = [Room(area, str(rng.choice(uses))) for area in _divide(back, 18, 2, rng)]
    return [Room(hall, kind), *(room for room in behind if rng.random() > _MISSING_ROOMS)]


def _slant_outline(rooms: list[Room], rng: np.random.Generator) -> None:
    line = Pose(yaw=rng.integers(4) * math.pi / 2 + rng.uniform(0.12, 1.45))
    reach_m = max(line.inverse().apply(room.corners)[:, 1].max() for room in rooms)
    line @= Pose(y=reach_m - rng.uniform(1, 3))
    for room in rooms:
        room.corners = polygon.clipped(room.corners, line)
    rooms[:] = [room for room in rooms if room.area > 1]
