"""A furnished and lit building, ready to be rendered."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from discofloc_ros.geometry.floor_plan import OCCUPIED, UNKNOWN, FloorPlan
from discofloc_ros.geometry.ray_casting import distance_to
from discofloc_ros.world.catalog import Catalog
from discofloc_ros.world.furnishing import Furnisher
from discofloc_ros.world.layout import Layout, Room, random_layout
from discofloc_ros.world.materials import Materials
from discofloc_ros.world.mesh import VERTEX_FLOATS
from discofloc_ros.world.shell import Shell

LAMPS_PER_ROOM = 3


@dataclass(frozen=True)
class RoomScene:
    """Meshes are (n, VERTEX_FLOATS). `lamps` is (LAMPS_PER_ROOM, 4): x, y, z and strength."""

    shell: np.ndarray
    furniture: np.ndarray
    glass: np.ndarray
    lamps: np.ndarray
    light_colour: np.ndarray
    ambient: float


@dataclass(frozen=True)
class Building:
    """`plan` shows walls only; `laser_map` is what a low lidar would have mapped."""

    layout: Layout
    rooms: list[RoomScene]
    plan: FloorPlan
    laser_map: FloorPlan
    footprints: np.ndarray
    floor_gloss: float

    def clearance_m(self) -> np.ndarray:
        """Per plan cell, the distance to the nearest wall or piece of furniture; 0 outdoors."""
        indoors = np.zeros_like(self.footprints)
        for room in self.layout.rooms:
            indoors[room.bounds.pixels()] = True
        return distance_to(self.plan.walls | self.footprints | ~indoors) * self.plan.resolution_m


def random_building(catalog: Catalog, rng: np.random.Generator) -> Building:
    layout = random_layout(rng)
    plan = layout.floor_plan()
    materials = Materials(catalog.textures, rng)
    shell = Shell(layout, materials, rng)
    furnisher = Furnisher(layout, plan.walls, catalog, materials, rng)
    rooms = []
    for room in layout.rooms:
        solid, glass = shell.build(room)
        meshes = [_joined(parts) for parts in (solid, furnisher.furnish(room), glass)]
        warmth, brightness = rng.normal(0, 0.12), rng.lognormal(0, 0.45)
        rooms.append(
            RoomScene(
                meshes[0],
                meshes[1],
                meshes[2],
                lamps=_lamps(room, layout.height_m, rng),
                light_colour=brightness * np.exp([warmth, 0, -1.5 * warmth]),
                ambient=rng.uniform(0.2, 0.6),
            )
        )
    laser_map = _laser_map(layout, plan, furnisher.laser_slice > 0)
    gloss = float(rng.choice([0, rng.uniform(0.1, 1)]))
    return Building(layout, rooms, plan, laser_map, furnisher.footprints > 0, gloss)


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.empty((0, VERTEX_FLOATS), np.float32), *parts])


def _lamps(room: Room, height_m: float, rng: np.random.Generator) -> np.ndarray:
    inner = room.bounds.inset(0.6)
    lamps = np.empty((LAMPS_PER_ROOM, 4))
    lamps[:, :2] = rng.uniform(inner.low, inner.high, (LAMPS_PER_ROOM, 2))
    lamps[:, 2] = height_m - rng.uniform(0.3, 0.9, LAMPS_PER_ROOM)
    lamps[:, 3] = rng.uniform(0.1, 1.2, LAMPS_PER_ROOM)
    windows = [opening for opening in room.openings if opening.kind == "window"]
    for lamp in lamps[: min(2, len(windows))]:
        window = windows[rng.integers(len(windows))].footprint(0)
        lamp[:] = *np.mean([window.low, window.high], axis=0), 1.7, rng.uniform(0.5, 2.5)
    return lamps


def _laser_map(layout: Layout, plan: FloorPlan, furniture: np.ndarray) -> FloorPlan:
    """The outlines that face the largest free area, and unknown behind them."""
    solid = plan.walls | furniture
    labels = cv2.connectedComponents((~solid).astype(np.uint8), connectivity=4)[1]
    indoors = np.concatenate([labels[room.bounds.pixels()].ravel() for room in layout.rooms])
    seen = labels == np.bincount(indoors[indoors > 0]).argmax()
    occupancy = np.where(seen, 0, UNKNOWN).astype(np.int8)
    occupancy[solid & (distance_to(seen) < 1.5)] = OCCUPIED
    return FloorPlan(occupancy, plan.resolution_m)
