"""The fixed parts of a room: floor, ceiling, walls, doors, windows and what hangs on the walls."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from discofloc_ros.geometry.pose import Pose
from discofloc_ros.world.layout import Layout, Opening, Room
from discofloc_ros.world.materials import Materials
from discofloc_ros.world.mesh import Material, Span, Surface, box, placed

_METAL = Material(colour=(0.55, 0.55, 0.57))


@dataclass(frozen=True)
class Side:
    """One wall from inside: x runs along its face, and the room lies at negative y."""

    side_in_plan: Pose
    length_m: float
    openings: list[Opening]


def sides_of(room: Room, half_wall_m: float) -> list[Side]:
    """The four walls, with the start and end of their openings in each wall's own frame."""
    inner = room.bounds.inset(half_wall_m)
    (x0, y0), (x1, y1) = inner.low, inner.high
    corners = [(x0, y1), (x1, y1), (x1, y0), (x0, y0)]
    sides = []
    for turn, corner in enumerate(corners):
        axis, sign = turn % 2, (1, -1, -1, 1)[turn]
        openings = []
        for opening in room.openings:
            if opening.axis == axis and abs(opening.line - corner[1 - axis]) < 0.5:
                start, end = sorted(
                    sign * (at - corner[axis]) for at in (opening.start, opening.end)
                )
                openings.append(replace(opening, start=start, end=end))
        openings.sort(key=lambda opening: opening.start)
        sides.append(Side(Pose(*corner, -turn * math.pi / 2), inner.size(axis), openings))
    return sides


class Shell:
    """Builds the rooms of one building, which share a style."""

    def __init__(self, layout: Layout, materials: Materials, rng: np.random.Generator) -> None:
        self._layout, self._materials, self._rng = layout, materials, rng
        self._wall, self._floor, self._frame = (
            materials.wall(),
            materials.floor(),
            materials.board(),
        )
        self._leaf = self._frame if rng.random() < 0.6 else materials.board()
        self._frame_m = rng.uniform(0.04, 0.11)
        self._glazed_doors = rng.random() < 0.3
        self._posters_per_m = rng.uniform(0.1, 0.5 if layout.is_home else 0.9)

    def build(self, room: Room) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """The room's opaque meshes and its panes of glass."""
        rng, height = self._rng, self._layout.height_m
        x, y = zip(room.bounds.low, room.bounds.high, strict=True)
        floor = self._floor if rng.random() < 0.7 else self._materials.floor()
        paint = self._wall if rng.random() < 0.6 else self._materials.wall()
        solid = [
            box(x, y, (-0.1, 0), floor, Surface.OTHER),
            box(x, y, (height, height + 0.1), self._materials.ceiling(), Surface.OTHER),
            *self._ceiling_fittings(x, y),
        ]
        for pillar in room.pillars:
            along_x, along_y = zip(pillar.low, pillar.high, strict=True)
            solid.append(box(along_x, along_y, (0, height), paint, Surface.WALL))
        glass = []
        for number, side in enumerate(sides_of(room, self._layout.half_wall_m)):
            parts = self._wall_of(side, paint if rng.random() < 0.8 else self._materials.wall())
            panes: list[np.ndarray] = []
            for opening in side.openings:
                # An inner opening is seen by two rooms; only one of them fills it.
                self._fill(opening, number < 2, parts, panes)
            solid += [placed(part, side.side_in_plan) for part in parts]
            glass += [placed(pane, side.side_in_plan) for pane in panes]
        return solid, glass

    def _ceiling_fittings(self, x: Span, y: Span) -> list[np.ndarray]:
        rng, height = self._rng, self._layout.height_m
        lamp = Material(glow=float(rng.choice([0, 4, 8])))
        (half_x, half_y), drop = rng.choice([0.06, 0.15, 0.3, 0.6], 2), rng.choice([0, 0, 0.3])
        z, pitch = (height - drop - 0.06, height - drop), rng.uniform(2, 4)
        centres = [
            np.linspace(*span, 2 * max(1, int((span[1] - span[0]) / pitch)) + 1)[1::2]
            for span in (x, y)
        ]
        parts = [
            box((cx - half_x, cx + half_x), (cy - half_y, cy + half_y), z, lamp, Surface.OTHER)
            for cx in centres[0]
            for cy in centres[1]
        ]
        if rng.random() < 0.2:
            beam = (height - rng.uniform(0.1, 0.35), height)
            for at in np.arange(x[0] + pitch, x[1] - 1, pitch):
                parts.append(box((at, at + 0.25), y, beam, self._wall, Surface.OTHER))
        return parts

    def _wall_of(self, side: Side, paint: Material) -> list[np.ndarray]:
        half, height = self._layout.half_wall_m, self._layout.height_m
        edges = [-half, *(at for o in side.openings for at in (o.start, o.end))]
        edges.append(side.length_m + half)
        skirting = (0, self._rng.uniform(0.05, 0.12))
        parts = []
        for span in zip(edges[::2], edges[1::2], strict=True):
            parts.append(box(span, (0, half), (0, height), paint, Surface.WALL))
            parts.append(box(span, (-0.012, 0), skirting, self._frame, Surface.WALL))
            parts += self._hangings(span, 0.0)
        for opening in side.openings:
            span = opening.start, opening.end
            parts.append(box(span, (0, half), (opening.top_m, height), paint, Surface.WALL))
            if opening.bottom_m > 0:
                parts.append(box(span, (0, half), (0, opening.bottom_m), paint, Surface.WALL))
        return parts

    def _hangings(self, span: Span, face_y: float) -> list[np.ndarray]:
        """Posters, pictures, boards, notes and switches."""
        rng, parts = self._rng, []
        for number in range(rng.poisson(self._posters_per_m * 1.5 * max(0, span[1] - span[0]))):
            width, height, kinds = [
                (0.21, 0.3, ("poster",)),
                (0.84, 1.19, ("poster",)),
                (0.6, 0.84, ("poster", "picture")),
                (rng.uniform(0.3, 1), rng.uniform(0.3, 0.8), ("picture", "outdoors")),
                (rng.uniform(1, 2.2), rng.uniform(0.9, 1.2), ("whiteboard",)),
                (0.08, 0.08, ("plain",)),
            ][rng.integers(6)]
            if span[1] - span[0] < width + 0.2:
                continue
            left = rng.uniform(span[0] + 0.1, span[1] - width - 0.1)
            middle, y = rng.normal(1.5, 0.15), face_y - 0.012 - 0.002 * number
            x, z = (left, left + width), (middle - height / 2, middle + height / 2)
            parts.append(box(x, (y, face_y), z, self._materials.stretched(*kinds), Surface.WALL))
            if rng.random() < 0.4:
                x, z = (x[0] - 0.025, x[1] + 0.025), (z[0] - 0.025, z[1] + 0.025)
                parts.append(box(x, (y + 0.001, face_y), z, self._materials.board(), Surface.WALL))
        return parts

    def _frame_around(self, x: Span, y: Span, z: Span, width_m: float) -> list[np.ndarray]:
        bars = [
            ((x[0], x[0] + width_m), z),
            ((x[1] - width_m, x[1]), z),
            ((x[0] + width_m, x[1] - width_m), (z[1] - width_m, z[1])),
        ]
        if z[0] > 0:
            bars.append(((x[0] + width_m, x[1] - width_m), (z[0], z[0] + width_m)))
        return [box(along, y, up, self._frame, Surface.WALL) for along, up in bars]

    def _fill(
        self, opening: Opening, owner: bool, parts: list[np.ndarray], panes: list[np.ndarray]
    ) -> None:
        if opening.kind == "passage":
            return
        rng, half = self._rng, self._layout.half_wall_m
        x, z = (opening.start, opening.end), (opening.bottom_m, opening.top_m)
        if opening.kind in ("door", "closed_door"):
            trim = self._frame_m
            outer = (x[0] - trim, x[1] + trim)
            parts += self._frame_around(outer, (-0.02, half), (0, z[1] + trim), trim + 0.01)
            if opening.kind == "closed_door":
                parts += self._door_leaf(x, z[1], False, [])
            elif owner and rng.random() < 0.85:
                leaf_panes: list[np.ndarray] = []
                leaf = self._door_leaf((0, x[1] - x[0]), z[1], self._glazed_doors, leaf_panes)
                swing = rng.uniform(1.45, 2.4)
                hinge = (
                    Pose(x[0], -0.04, -swing) if rng.random() < 0.5 else Pose(x[0], 2 * half, swing)
                )
                for part in leaf:
                    part[:, -1] = Surface.OBJECT
                parts += [placed(part, hinge) for part in leaf]
                panes += [placed(pane, hinge) for pane in leaf_panes]
            return
        parts += self._frame_around((x[0] - 0.025, x[1] + 0.025), (-0.015, half), z, self._frame_m)
        if opening.kind == "partition":
            if z[1] > 2.3:
                parts.append(box(x, (-0.01, half), (2.05, 2.12), self._frame, Surface.WALL))
            if owner:
                panes.append(self._pane(x, half, z))
            if rng.random() < 0.5:
                parts += self._hangings(x, half - 0.01)
            return
        daylight = self._materials.stretched("outdoors", glow=rng.uniform(3, 9))
        parts.append(box(x, (half - 0.01, half), z, daylight, Surface.OTHER))
        if rng.random() < 0.25:
            blind = self._materials.stretched("slats", glow=rng.uniform(0, 2))
            parts.append(box(x, (0, 0.01), (rng.uniform(*z), z[1]), blind, Surface.WALL))
        if z[0] > 0.5:
            parts.append(box(x, (-0.1, 0), (z[0] - 0.03, z[0]), self._frame, Surface.WALL))

    def _pane(self, x: Span, y: float, z: Span) -> np.ndarray:
        """The glow of a pane is its opacity, and its texture is what it mirrors."""
        opacity = self._rng.uniform(0.03, 0.22) if self._rng.random() < 0.85 else 0.6
        mirrored = self._materials.stretched("outdoors", "picture", glow=opacity)
        return box(x, (y, y), z, mirrored)[12:18]

    def _door_leaf(
        self, x: Span, top_m: float, glazed: bool, panes: list[np.ndarray]
    ) -> list[np.ndarray]:
        if glazed:
            parts = self._frame_around(x, (0, 0.04), (0.01, top_m), 0.11)
            panes.append(self._pane(x, 0.02, (0, top_m)))
        else:
            parts = [box(x, (0, 0.04), (0, top_m), self._leaf, Surface.WALL)]
        handle = (x[1] - 0.18, x[1] - 0.05), (-0.05, 0.09), (1.03, 1.055)
        plate = (x[1] - 0.085, x[1] - 0.045), (-0.006, 0.046), (0.92, 1.1)
        parts += [box(*piece, _METAL, Surface.WALL) for piece in (handle, plate)]
        return parts + self._hangings(x, 0.0)
