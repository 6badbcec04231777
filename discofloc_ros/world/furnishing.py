"""Fills a room with furniture, clutter and people."""

from __future__ import annotations

import math

import cv2
import numpy as np

from discofloc_ros.geometry.pose import Pose
from discofloc_ros.world import joinery
from discofloc_ros.world.catalog import Catalog
from discofloc_ros.world.layout import PLAN_RESOLUTION_M, Layout, Room
from discofloc_ros.world.materials import Materials
from discofloc_ros.world.mesh import POSITION, placed
from discofloc_ros.world.shell import Side, sides_of

_LASER_HEIGHT_M = 0.3


class Furnisher:
    """Furnishes one building, and marks on plan-sized rasters what it has put where."""

    def __init__(
        self,
        layout: Layout,
        walls: np.ndarray,
        catalog: Catalog,
        materials: Materials,
        rng: np.random.Generator,
    ) -> None:
        self._layout, self._catalog, self._materials, self._rng = layout, catalog, materials, rng
        self.footprints = np.zeros(walls.shape, np.uint8)
        self.laser_slice = np.zeros(walls.shape, np.uint8)
        self._reserved = walls.astype(np.uint8)
        for room in layout.rooms:
            for opening in room.openings:
                if opening.kind in ("door", "passage", "closed_door"):
                    self._reserved[opening.footprint(0.9).inset(-0.1).pixels()] = 1
        self._fullness = rng.uniform(0.55, 1.5)

    def furnish(self, room: Room) -> list[np.ndarray]:
        rng, parts = self._rng, []
        fullness = self._fullness * rng.uniform(0.6, 1.2) * (0.05 if room.is_corridor else 1)
        for side in sides_of(room, self._layout.half_wall_m):
            parts += self._line(side, fullness)
        inner = room.bounds.inset(0.7)
        for _ in range(rng.poisson(fullness * max(inner.area, 0) / 3)):
            yaw = rng.integers(4) * math.pi / 2 if rng.random() < 0.7 else rng.uniform(0, math.tau)
            role = str(rng.choice(["table", "table", "chair", "standing", "cartons", "shelves"]))
            piece, (x, y) = self._piece(role), rng.uniform(inner.low, inner.high)
            parts += self._put(role, piece, Pose(x, y, yaw))
        if self._catalog.pieces["person"] and rng.random() < 0.3:
            x, y = rng.uniform(inner.low, inner.high)
            pose = Pose(x, y, rng.uniform(0, math.tau))
            parts += self._put("person", self._piece("person"), pose)
        return parts

    def _line(self, side: Side, fullness: float) -> list[np.ndarray]:
        """Furniture along one wall."""
        rng, parts, left = self._rng, [], 0.03
        roles = ["table", "table", "shelves", "shelves", "cabinet", "counter", "standing", "chair"]
        roles += ["cartons", "lamp"] + ["home", "home", "standing"] * 2 * self._layout.is_home
        while left < side.length_m:
            role = str(rng.choice(roles))
            piece = self._piece(role)
            low, high = piece[:, POSITION].min(0), piece[:, POSITION].max(0)
            right = left + high[0] - low[0]
            hides_window = any(
                o.kind == "window" and o.start < right and left < o.end and high[2] > 1.3
                for o in side.openings
            )
            if hides_window or right > side.length_m:
                left += 0.3
                continue
            if rng.random() < fullness:
                pose = side.side_in_plan @ Pose(left - low[0], -high[1] - rng.uniform(0.04, 0.1))
                added = self._put(role, piece, pose)
                if added and high[2] < 1.1 and not side.openings and rng.random() < 0.3:
                    cupboard = self._piece("hung")
                    back = Pose(y=high[1] - cupboard[:, 1].max())
                    added.append(placed(cupboard, pose @ back, rng.uniform(1.35, 1.55)))
                parts += added
            left = right + rng.exponential(0.15) + 0.06
        return parts

    def _piece(self, role: str) -> np.ndarray:
        rng, materials, meshes = self._rng, self._materials, self._catalog.pieces.get(role)
        if meshes and (role not in ("table", "small", "hung") or rng.random() < 0.45):
            return meshes[rng.integers(len(meshes))]
        if role == "table":
            return joinery.desk(materials, rng)
        if role == "shelves":
            return joinery.shelves(materials, rng)
        if role == "lamp":
            return joinery.floor_lamp(materials, rng)
        if role == "small" and rng.random() < 0.4:
            return joinery.monitor(materials, rng)
        if role in ("small", "cartons", "chair"):
            return joinery.cartons(materials, rng, 0.35 if role == "small" else 0.65)
        heights_m = (1.2, 2.2) if role == "cabinet" else (0.6, 0.95)
        return joinery.cabinet(materials, rng, rng.uniform(*heights_m))

    def _put(self, role: str, piece: np.ndarray, pose: Pose) -> list[np.ndarray]:
        """The piece with its clutter, or nothing if its place is taken."""
        rng = self._rng
        (x0, y0, _), (x1, y1, top) = piece[:, POSITION].min(0), piece[:, POSITION].max(0)
        outline = _pixels(pose.apply(np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)])))
        footprint = cv2.fillConvexPoly(np.zeros_like(self.footprints), outline, 1)
        if (footprint & (self._reserved | self.footprints)).any():
            return []
        self.footprints |= footprint
        parts = [placed(piece, pose)]
        if role != "person":
            corners = parts[0][:, POSITION].reshape(-1, 3, 3)
            above = corners[..., 2] > _LASER_HEIGHT_M
            crossing = above.any(axis=1) & ~above.all(axis=1)
            cv2.polylines(self.laser_slice, list(_pixels(corners[crossing, :, :2])), True, 1)
        if role in ("table", "counter", "cabinet", "shelves"):
            for _ in range(rng.poisson((x1 - x0) * self._fullness * (4 if top < 1.2 else 1.2))):
                x, y = rng.uniform((x0, y0), (x1, y1)) * 0.75
                parts.append(
                    placed(self._piece("small"), pose @ Pose(x, y, rng.normal(0, 0.5)), top)
                )
        if role == "table" and rng.random() < 0.8:
            seat = pose @ Pose(rng.uniform(x0, x1) / 2, y0 - 0.5, math.pi + rng.normal(0, 0.5))
            parts += self._put("chair", self._piece("chair"), seat)
        return parts


def _pixels(xy_in_plan: np.ndarray) -> np.ndarray:
    return np.floor(xy_in_plan / PLAN_RESOLUTION_M).astype(np.int32)
