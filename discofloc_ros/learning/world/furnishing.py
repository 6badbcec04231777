"""Fills a room with furniture, clutter and people."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.learning.world import joinery, polygon
from discofloc_ros.learning.world.catalog import Catalog
from discofloc_ros.learning.world.layout import Layout, Room, Side
from discofloc_ros.learning.world.materials import Materials
from discofloc_ros.learning.world.mesh import COLOUR, POSITION, placed
from discofloc_ros.learning.world.racking import Racking

# For each use of a room: what stands along its walls, and what in its middle.
_ROLES = {
    "living": ("sofa sofa sofa storage shelves counter standing plant pole", "table sofa chair"),
    "bedroom": ("bed bed storage cabinet counter standing table pole", "chair standing"),
    "kitchen": ("kitchen kitchen kitchen counter counter cabinet", "table"),
    "bathroom": ("bathroom bathroom bathroom counter", "small"),
    "dining": ("counter cabinet shelves plant chair standing", "table table chair"),
    "office": (
        "table table table shelves shelves cabinet counter storage cartons plant pole",
        "table table table table chair chair cartons pole screen counter plant",
    ),
    "workshop": ("table shelves cabinet standing cartons counter", "table standing cartons"),
    "store": ("shelves shelves storage cartons cabinet", "cartons shelves"),
    "corridor": ("cabinet counter chair plant cartons pole sofa", "small"),
    "shop": ("display display display display counter", "counter cartons pallet standing table"),
    "warehouse": ("rack rack pallet cartons cabinet", "pallet pallet pallet cartons standing"),
}
_AISLES = {"shop": "display", "warehouse": "rack"}
_MOVED_SHARE, _MOVED_M, _TRIES = 0.2, 1.5, 40


class _Standing(NamedTuple):
    """A piece and its clutter. `outline` (4, 2) is in the frame of `pose`."""

    role: str
    meshes: list[np.ndarray]
    pose: Pose
    outline: np.ndarray


class Furnisher:
    """Furnishes one building. `footprints` (rows, columns) marks the floor that it has taken."""

    def __init__(
        self, layout: Layout, catalog: Catalog, materials: Materials, rng: np.random.Generator
    ) -> None:
        self._layout, self._catalog, self._materials, self._rng = layout, catalog, materials, rng
        self.footprints = np.zeros(layout.shape, bool)
        doors = layout.openings_mask("door", "passage", "closed_door", "locked_door", depth_m=0.9)
        self._reserved = layout.floor_plan().walls | doors
        self._fullness = rng.uniform(0.5, 2.2 if layout.kind == "office" else 1.6)
        self._racking = Racking(layout.height_m, materials, rng)
        self._standing: list[_Standing] = []

    def furnish(self, room: Room) -> list[np.ndarray]:
        rng, parts = self._rng, []
        along_walls, in_the_middle = (roles.split() for roles in _ROLES[room.use])
        fullness = self._fullness * rng.uniform(0.6, 1.2) * (0.06 if room.use == "corridor" else 1)
        for side in room.sides(self._layout.half_wall_m):
            # A shop lines a wall with shelves from end to end; a warehouse leaves many bare.
            lined = {"shop": 2, "warehouse": rng.random() ** 2}.get(room.use, 1)
            parts += self._line(side, along_walls, lined * fullness)
        inner = polygon.inset(room.corners, 0.55)
        if room.use in _AISLES:
            parts += self._aisles(
                polygon.inset(room.corners, rng.uniform(1.8, 3)), _AISLES[room.use]
            )
        per_m2 = fullness / {"shop": 25, "warehouse": 12}.get(room.use, 4)
        for _ in range(rng.poisson(per_m2 * polygon.area(inner))):
            yaw = rng.integers(4) * math.pi / 2 if rng.random() < 0.7 else rng.uniform(0, math.tau)
            role, (x, y) = str(rng.choice(in_the_middle)), polygon.random_point(inner, rng)
            parts += self._put(role, self._piece(role), Pose(x, y, yaw))
        return parts

    def people(self, room: Room) -> list[np.ndarray]:
        inner, parts = polygon.inset(room.corners, 0.55), []
        for _ in range(self._rng.poisson(room.area / 90) if self._catalog.pieces["person"] else 0):
            x, y = polygon.random_point(inner, self._rng)
            parts += self._put("person", self._piece("person"), Pose(x, y, self._rng.uniform(0, 7)))
        return parts

    def rearrange(self, rng: np.random.Generator) -> None:
        """Moves a fifth of the furniture and all the people, in the meshes that were given out."""
        for role, meshes, pose, outline in self._standing:
            if role != "person" and rng.random() > _MOVED_SHARE:
                continue
            room = next(
                r for r in self._layout.rooms if polygon.contains(r.corners, np.array(pose[:2]))
            )
            self.footprints[self._cells(pose, outline)] = False
            steps = rng.normal(0, (_MOVED_M, _MOVED_M, 0.5), (_TRIES, 3)).tolist()
            tried = (pose @ Pose(*step) for step in steps)
            inside = (to for to in tried if polygon.contains(room.corners, to.apply(outline)).all())
            to = next((to for to in inside if self._is_vacant(self._cells(to, outline))), pose)
            self.footprints[self._cells(to, outline)] = True
            for mesh in meshes:
                mesh[:] = placed(mesh, to @ pose.inverse())

    def _cells(self, pose: Pose, outline: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return polygon.cells(pose.apply(outline), self.footprints.shape)

    def _is_vacant(self, cells: tuple[np.ndarray, np.ndarray]) -> bool:
        return not (self._reserved[cells].any() or self.footprints[cells].any())

    def _aisles(self, area: np.ndarray, role: str) -> list[np.ndarray]:
        """Rows that run either way. A warehouse's fill only a part of its floor."""
        rng, parts = self._rng, []
        if len(area) == 0:
            return []
        turn = Pose(yaw=rng.integers(4) * math.pi / 2)
        area = turn.inverse().apply(area)
        low, high = area.min(0), area.max(0)
        if role == "rack":
            high = low + (high - low) * rng.uniform(0.25, 1.4, 2).clip(max=1)
        width_m, depth_m = np.ptp(self._piece(role)[:, :2], axis=0) + 0.02
        faces = (0, math.pi) if role == "display" else (0,)
        for y in np.arange(low[1] + 0.5, high[1], len(faces) * depth_m + rng.uniform(1.1, 2.8)):
            for x in np.arange(low[0] + width_m / 2, high[0] - width_m / 2, width_m):
                if polygon.contains(area, np.array([x, y])) and rng.random() > 0.1:
                    for yaw in faces:
                        pose = turn @ Pose(x, y, yaw) @ Pose(y=-depth_m / 2)
                        parts += self._put(role, self._piece(role), pose)
        return parts

    def _line(self, side: Side, roles: list[str], fullness: float) -> list[np.ndarray]:
        """Furniture along one wall."""
        rng, parts, left = self._rng, [], 0.03
        while left < side.length_m:
            if rng.random() > fullness:
                left += rng.uniform(0.5, 1.5)
                continue
            role = str(rng.choice(roles))
            piece = self._piece(role)
            low, high = piece[:, POSITION].min(0), piece[:, POSITION].max(0)
            right = left + high[0] - low[0]
            holes = [hole for hole in side.holes if hole.span[0] < right and left < hole.span[1]]
            pose = side.side_in_plan @ Pose(left - low[0], -high[1] - rng.uniform(0.03, 0.09))
            fits = right < side.length_m and not (holes and high[2] > 1.3 and role != "pole")
            added = self._put(role, piece, pose) if fits else []
            if (
                added
                and high[2] < 1.1
                and not holes
                and rng.random() < (0.8 if "kitchen" in roles else 0.1)
            ):
                cupboard = self._piece("hung")
                back = Pose(y=high[1] - cupboard[:, 1].max())
                added.append(placed(cupboard, pose @ back, rng.uniform(1.35, 1.55)))
            parts += added
            left = right + rng.exponential(0.12) + 0.03 if added else left + 0.3
        return parts

    def _piece(self, role: str) -> np.ndarray:
        rng, materials, meshes = self._rng, self._materials, self._catalog.pieces.get(role)
        if meshes and (role not in ("table", "small", "hung") or rng.random() < 0.5):
            return self._varied(meshes[rng.integers(len(meshes))])
        if role in ("table", "shelves", "pole", "screen"):
            return getattr(joinery, role)(materials, rng)
        if role in ("rack", "pallet", "display"):
            return getattr(self._racking, role)()
        if role == "small" and rng.random() < 0.35:
            return joinery.monitor(materials, rng)
        if role in ("small", "cartons", "chair"):
            return joinery.cartons(materials, rng, 0.35 if role == "small" else 0.65)
        heights_m = (1.2, 2.2) if role in ("cabinet", "storage") else (0.6, 0.95)
        return joinery.cabinet(materials, rng, rng.uniform(*heights_m))

    def _varied(self, mesh: np.ndarray) -> np.ndarray:
        """In another size and colour, so that a network cannot learn the catalogue by heart."""
        rng, varied = self._rng, mesh.copy()
        varied[:, POSITION] *= rng.lognormal(0, (0.1, 0.07, 0.04))
        if rng.random() < 0.5:
            varied[:, COLOUR] *= rng.uniform(0.4, 1) * rng.uniform(0.7, 1, 3)
        return varied

    def _put(self, role: str, piece: np.ndarray, pose: Pose) -> list[np.ndarray]:
        """The piece with its clutter, or nothing if its place is taken."""
        rng = self._rng
        (x0, y0, _), (x1, y1, top) = piece[:, POSITION].min(0), piece[:, POSITION].max(0)
        outline = polygon.rectangle((x0, x1), (y0, y1))
        if not self._is_vacant(cells := self._cells(pose, outline)):
            return []
        self.footprints[cells] = True
        parts = [placed(piece, pose)]
        if role in ("table", "counter", "cabinet", "shelves"):
            for _ in range(rng.poisson((x1 - x0) * self._fullness * (4 if top < 1.2 else 1.2))):
                x, y = rng.uniform((x0, y0), (x1, y1)) * 0.75
                parts.append(
                    placed(self._piece("small"), pose @ Pose(x, y, rng.normal(0, 0.5)), top)
                )
        self._standing.append(_Standing(role, parts.copy(), pose, outline))
        if role == "table" and rng.random() < 0.8:
            seat = pose @ Pose(rng.uniform(x0, x1) / 2, y0 - 0.5, math.pi + rng.normal(0, 0.5))
            parts += self._put("chair", self._piece("chair"), seat)
        return parts
