"""The fixed parts of a room: its ceiling, walls and pillars, and all that is in and on them."""

from __future__ import annotations

import numpy as np

from discofloc_ros.learning.world import polygon
from discofloc_ros.learning.world.catalog import Catalog
from discofloc_ros.learning.world.dressing import Dressing
from discofloc_ros.learning.world.glazing import Glazier, Parts
from discofloc_ros.learning.world.layout import Layout, Room, Side
from discofloc_ros.learning.world.materials import Materials
from discofloc_ros.learning.world.mesh import Material, Surface, box, prism, sheet, slab


class Shell:
    """Builds the rooms of one building, which share a style."""

    def __init__(
        self, layout: Layout, catalog: Catalog, materials: Materials, rng: np.random.Generator
    ) -> None:
        self._layout, self._materials, self._rng = layout, materials, rng
        self._walls, self._floor = (materials.wall(), materials.wall()), materials.floor()
        self._dressing = Dressing(layout.kind == "home", catalog, materials, rng)
        # The lower part of some buildings' walls has a finish of its own.
        self._dado = materials.wall() if rng.random() < 0.2 else None
        self._dado_m = layout.height_m * rng.uniform(0.15, 0.5)
        self.glazier = Glazier(layout, materials, self._dressing, rng)

    def floor(self, room: Room) -> np.ndarray:
        material = self._floor if self._rng.random() < 0.7 else self._materials.floor()
        floor = slab(room.corners, 0, material, Surface.FLOOR)
        under_rug = polygon.inset(room.corners, self._rng.uniform(0.8, 1.6))
        if room.use in ("living", "bedroom") and len(under_rug) > 2 and self._rng.random() < 0.4:
            return np.vstack([floor, slab(under_rug, 0.01, self._materials.rug(), Surface.OTHER)])
        if room.use == "warehouse":
            return np.vstack([floor, *self._floor_markings(room)])
        return floor

    def _floor_markings(self, room: Room) -> list[np.ndarray]:
        """Painted outlines of lanes and bays."""
        rng, paint, lines = self._rng, self._materials.paint(), []
        for _ in range(rng.integers(6)):
            corners = np.sort([polygon.random_point(room.corners, rng) for _ in range(2)], axis=0)
            for edge, length_m in polygon.edges(polygon.rectangle(*corners.T)):
                line = edge.apply(polygon.rectangle((0, length_m), (0, 0.1)))
                lines.append(slab(line, 0.004, paint, Surface.FLOOR))
        return lines

    def build(self, room: Room) -> Parts:
        rng, height_m = self._rng, self._layout.height_m
        paint = self._walls[0] if rng.random() < 0.7 else self._materials.wall()
        parts = Parts([slab(room.corners, height_m, self._materials.ceiling(), Surface.OTHER)])
        parts.solid += self._ceiling_fittings(room)
        parts.solid += [prism(p, (0, height_m), paint, Surface.WALL) for p in room.pillars]
        for side in room.sides(self._layout.half_wall_m):
            parts.add(
                self._wall(side, paint if rng.random() < 0.7 else self._walls[1]), side.side_in_plan
            )
        return parts

    def _ceiling_fittings(self, room: Room) -> list[np.ndarray]:
        rng, height = self._rng, self._layout.height_m
        lamp = Material(colour=(0.8, 0.8, 0.8), glow=float(rng.choice([0, 6, 12])))
        (half_x, half_y), drop = (
            rng.choice([0.06, 0.15, 0.3, 0.6], 2),
            rng.choice([0, 0, 0.3, 0.2 * height]),
        )
        z, pitch = (height - drop - 0.06, height - drop), rng.uniform(2, 4) * max(1, height / 4)
        x, y = zip(room.corners.min(0), room.corners.max(0), strict=True)
        centres = [
            np.linspace(*span, 2 * max(1, int((span[1] - span[0]) / pitch)) + 1)[1::2]
            for span in (x, y)
        ]
        parts = [
            box((cx - half_x, cx + half_x), (cy - half_y, cy + half_y), z, lamp, Surface.OTHER)
            for cx in centres[0]
            for cy in centres[1]
            if polygon.contains(room.corners, np.array([cx, cy]))
        ]
        if rng.random() < 0.07 * height and room.area > 0.99 * np.ptp(room.corners, axis=0).prod():
            beam = (height - rng.uniform(0.04, 0.12) * height, height)
            for at in np.arange(x[0] + pitch, x[1] - 1, pitch):
                parts.append(box((at, at + 0.25), y, beam, self._walls[0], Surface.OTHER))
        return parts

    def _wall(self, side: Side, paint: Material) -> Parts:
        half, height = self._layout.half_wall_m, self._layout.height_m
        edges = [-half, *(at for hole in side.holes for at in hole.span), side.length_m + half]
        parts = Parts()
        for span in zip(edges[::2], edges[1::2], strict=True):
            parts.solid.append(box(span, (0, half), (0, height), paint, Surface.WALL))
            if self._dado:
                parts.solid.append(sheet(span, -0.004, (0, self._dado_m), self._dado))
            if span[1] > span[0] + 0.1:
                parts.solid += self._dressing.on_wall(span, height, self.glazier.frame)
        for hole in side.holes:
            for z in ((hole.opening.top_m, height), (0, hole.opening.bottom_m)):
                parts.solid += [box(hole.span, (0, half), z, paint, Surface.WALL)] if z[1] else []
            filling = self.glazier.fill(hole)
            parts.solid += filling.solid
            parts.glass += filling.glass
        return parts
