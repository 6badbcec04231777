"""A furnished and lit building, ready to be rendered."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np

from discofloc_ros.core.geometry.distances import distance_to
from discofloc_ros.core.geometry.floor_plan import OCCUPIED, UNKNOWN, FloorPlan
from discofloc_ros.learning.world import polygon
from discofloc_ros.learning.world.catalog import Catalog
from discofloc_ros.learning.world.furnishing import Furnisher
from discofloc_ros.learning.world.layout import Layout
from discofloc_ros.learning.world.lighting import Light, random_light
from discofloc_ros.learning.world.materials import Materials
from discofloc_ros.learning.world.mesh import COLOUR, LAYER, POSITION, SURFACE, Surface, joined
from discofloc_ros.learning.world.shell import Shell

_LASER_HEIGHTS_M = 0.15, 0.35
_BARE_WALL, _BARE_FLOOR, _UNSHADED = (0.9, 0.9, 0.86), (0.5, 0.55, 0.55), 220


@dataclass(frozen=True)
class RoomScene:
    """Meshes are (n, VERTEX_FLOATS)."""

    floor: np.ndarray
    shell: np.ndarray
    furniture: np.ndarray
    glass: np.ndarray
    light: Light


@dataclass(frozen=True)
class Building:
    """`plan` shows walls only; `laser_map` is what a low lidar would have mapped.

    `clearance_m` is each plan cell's distance to whatever is in a robot's way; 0 outdoors.
    """

    layout: Layout
    rooms: list[RoomScene]
    plan: FloorPlan
    laser_map: FloorPlan
    clearance_m: np.ndarray


def random_building(
    layout: Layout,
    catalog: Catalog,
    rng: np.random.Generator,
    another_day: np.random.Generator | None = None,
) -> Building:
    """`another_day` changes the light, and moves the people and a fifth of the furniture."""
    plan = layout.floor_plan()
    materials = Materials(catalog.textures, layout.kind, rng)
    shell = Shell(layout, catalog, materials, rng)
    furnisher = Furnisher(layout, catalog, materials, rng)
    laser_m = rng.uniform(*_LASER_HEIGHTS_M)
    rooms, in_the_beam, indoors = [], np.zeros(layout.shape, np.uint8), np.zeros(layout.shape, bool)
    contents = []
    for room in layout.rooms:
        parts, pieces = shell.build(room), furnisher.furnish(room)
        solid, furniture = joined(parts.solid), joined(pieces)
        for mesh in (furniture, solid[solid[:, SURFACE] == Surface.OBJECT]):
            _draw_laser_slice(in_the_beam, mesh, laser_m)
        contents.append(pieces + furnisher.people(room))
        furniture = joined(contents[-1])
        light = random_light(room, layout.height_m, shell.glazier.daylight, furniture, rng)
        rooms.append(RoomScene(shell.floor(room), solid, furniture, joined(parts.glass), light))
        indoors[polygon.cells(room.corners, layout.shape)] = True
    if another_day is not None:
        furnisher.rearrange(another_day)
        for index, room in enumerate(layout.rooms):
            furniture, daylight = joined(contents[index]), shell.glazier.daylight / 3
            light = random_light(room, layout.height_m, daylight, furniture, another_day)
            rooms[index] = replace(rooms[index], furniture=furniture, light=light)
    laser_map = _laser_map(
        plan.walls | layout.openings_mask("closed_door") | (in_the_beam > 0), indoors
    )
    clearance_m = distance_to(furnisher.footprints | ~laser_map.free) * plan.resolution_m
    return Building(layout, rooms, plan, laser_map, clearance_m)


def stripped(building: Building) -> Building:
    """As bare as a new hospital: white walls, a plain floor, doors, and nothing else."""
    rooms = []
    for room in building.rooms:
        shell = room.shell.copy()
        shell[:, LAYER] = 0
        shell[shell[:, SURFACE] == Surface.WALL, COLOUR] = _BARE_WALL
        floor = room.floor.copy()
        floor[:, LAYER], floor[:, COLOUR] = 0, _BARE_FLOOR
        light = replace(room.light, shade=np.full_like(room.light.shade, _UNSHADED))
        rooms.append(RoomScene(floor, shell, room.furniture[:0], room.glass, light))
    return replace(building, rooms=rooms, laser_map=building.plan)


def _draw_laser_slice(raster: np.ndarray, mesh: np.ndarray, height_m: float) -> None:
    corners = mesh[:, POSITION].reshape(-1, 3, 3)
    above = corners[..., 2] > height_m
    crossing = corners[above.any(axis=1) & ~above.all(axis=1), :, :2]
    cv2.polylines(raster, list((crossing // polygon.PLAN_RESOLUTION_M).astype(np.int32)), True, 1)


def _laser_map(solid: np.ndarray, indoors: np.ndarray) -> FloorPlan:
    """The outlines that face the free floor, and unknown behind them."""
    labels = cv2.connectedComponents((~solid & indoors).astype(np.uint8), connectivity=4)[1]
    areas_m2 = np.bincount(labels.ravel()) * polygon.PLAN_RESOLUTION_M**2
    seen = (areas_m2 > 3.5)[labels] & (labels > 0)
    occupancy = np.where(seen, 0, UNKNOWN).astype(np.int8)
    occupancy[solid & (distance_to(seen) < 1.5)] = OCCUPIED
    return FloorPlan(occupancy, polygon.PLAN_RESOLUTION_M)
