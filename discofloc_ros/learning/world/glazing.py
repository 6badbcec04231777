"""Fills the holes in a wall with doors, windows and glass, in its `Side`'s frame."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.learning.world.dressing import Dressing
from discofloc_ros.learning.world.layout import Hole, Layout
from discofloc_ros.learning.world.materials import Materials
from discofloc_ros.learning.world.mesh import SURFACE, Material, Surface, box, placed, sheet
from discofloc_ros.learning.world.polygon import Span

_METAL = Material(colour=(0.55, 0.55, 0.57), gloss=0.8)


@dataclass
class Parts:
    """Meshes. A pane's glow is its opacity."""

    solid: list[np.ndarray] = field(default_factory=list)
    glass: list[np.ndarray] = field(default_factory=list)

    def add(self, other: Parts, pose: Pose) -> None:
        self.solid += [placed(part, pose) for part in other.solid]
        self.glass += [placed(pane, pose) for pane in other.glass]


class Glazier:
    """Works on one building, whose doors and windows share a style."""

    def __init__(
        self, layout: Layout, materials: Materials, dressing: Dressing, rng: np.random.Generator
    ) -> None:
        self._layout, self._materials, self._dressing, self._rng = layout, materials, dressing, rng
        self.frame = materials.board()
        self._leaf = self.frame if rng.random() < 0.5 else materials.board()
        self._frame_m = rng.uniform(0.04, 0.1)
        self._transom_m = float(rng.choice([0, 0, 0.3, 0.9]))
        has_partitions = any(o.kind == "partition" for r in layout.rooms for o in r.openings)
        self._glazed_doors = float(rng.choice([0, 0.3, 0.9] if has_partitions else [0, 0, 0.25]))
        self.daylight = 0.02 if rng.random() < 0.1 else rng.lognormal(1.5, 0.5)

    def fill(self, hole: Hole) -> Parts:
        kind, z = hole.opening.kind, (hole.opening.bottom_m, hole.opening.top_m)
        if kind == "window":
            return self._window(hole.span, z)
        if kind == "partition":
            return self._partition(hole, z)
        return Parts() if kind == "passage" else self._doorway(hole)

    def _frame_around(self, x: Span, y: Span, z: Span, width_m: float) -> list[np.ndarray]:
        between = x[0] + width_m, x[1] - width_m
        bars = [((x[0], between[0]), z), ((between[1], x[1]), z), (between, (z[1] - width_m, z[1]))]
        bars += [(between, (z[0], z[0] + width_m))] if z[0] > 0 else []
        return [box(along, y, up, self.frame, Surface.WALL) for along, up in bars]

    def _bars(self, x: Span, y: Span, z: Span, *heights_m: float) -> list[np.ndarray]:
        inside = [at for at in heights_m if z[0] + 0.15 < at < z[1] - 0.2]
        return [box(x, y, (at, at + self._frame_m), self.frame, Surface.WALL) for at in inside]

    def _doorway(self, hole: Hole) -> Parts:
        rng, half, trim = self._rng, self._layout.half_wall_m, self._frame_m
        (left, right), top_m, kind = hole.span, hole.opening.top_m, hole.opening.kind
        outer = left - trim, right + trim
        parts = Parts(self._frame_around(outer, (-0.02, half), (0, top_m + trim), trim + 0.01))
        if self._layout.kind != "home" and rng.random() < 0.5:
            sign = self._materials.stretched("page")
            parts.solid.append(sheet((outer[1] + 0.04, outer[1] + 0.19), -0.012, (1.45, 1.6), sign))
        if kind == "locked_door":
            parts.add(self._door_leaf(right - left, top_m, glazed=False), Pose(left))
        elif hole.owner and (kind == "closed_door" or rng.random() < 0.85):
            leaf = self._door_leaf(right - left, top_m, rng.random() < self._glazed_doors)
            swing, inwards = rng.uniform(1.4, 2.6) * (kind == "door"), rng.random() < 0.5
            for part in leaf.solid if swing else ():
                part[:, SURFACE] = Surface.OBJECT
            y, turn = (-0.02, -swing) if inwards else (2 * half, swing)
            parts.add(
                leaf, Pose(left, y, turn) if rng.random() < 0.5 else Pose(right, y, np.pi - turn)
            )
        return parts

    def _door_leaf(self, width_m: float, top_m: float, glazed: bool) -> Parts:
        """With its hinge at x = 0."""
        x, y, z = (0, width_m), (-0.02, 0.02), (0.01, top_m)
        if glazed:
            frame = self._frame_around(x, y, z, 0.11) + self._bars(x, y, z, self._transom_m)
            parts = Parts(frame, [self._pane(x, 0, z)])
        else:
            parts = Parts([box(x, y, z, self._leaf, Surface.WALL)])
        handle = (width_m - 0.18, width_m - 0.05), (-0.07, 0.07), (1.03, 1.052)
        plate = (width_m - 0.085, width_m - 0.045), (-0.026, 0.026), (0.92, 1.1)
        hinges = [((-0.01, 0.01), (-0.03, 0.03), (at, at + 0.11)) for at in (0.25, top_m - 0.35)]
        parts.solid += [box(*piece, _METAL, Surface.WALL) for piece in (handle, plate, *hinges)]
        parts.solid += self._dressing.hangings(x, -0.01)
        return parts

    def _partition(self, hole: Hole, z: Span) -> Parts:
        half, (left, right) = self._layout.half_wall_m, hole.span
        frame = self._frame_around((left - 0.025, right + 0.025), (-0.015, half), z, self._frame_m)
        bars = self._bars(hole.span, (-0.01, half), z, self._transom_m, self._layout.door_height_m)
        notes = self._dressing.hangings(hole.span, half - 0.01) if self._rng.random() < 0.5 else []
        return Parts(frame + bars + notes, [self._pane(hole.span, half, z)] if hole.owner else [])

    def _window(self, x: Span, z: Span) -> Parts:
        rng, half, materials = self._rng, self._layout.half_wall_m, self._materials
        outer, middle = (x[0] - 0.025, x[1] + 0.025), (x[0] + x[1]) / 2
        parts = self._frame_around(outer, (min(half - 0.06, 0.03), half), z, self._frame_m + 0.03)
        outdoors = materials.stretched("outdoors", glow=self.daylight * rng.uniform(0.8, 1.3))
        parts.append(
            sheet(x, half - 0.005, z, outdoors._replace(colour=(0.9, 0.95, 1)), Surface.OTHER)
        )
        if x[1] - x[0] > 1.1 and self._transom_m == 0:
            parts.append(
                box((middle - 0.04, middle + 0.04), (0, half), z, self.frame, Surface.WALL)
            )
        if rng.random() < 0.25:
            blind = materials.stretched("slats", glow=self.daylight * rng.uniform(0.05, 0.6))
            parts.append(sheet(x, half - 0.02, (rng.uniform(*z), z[1]), blind))
        if rng.random() < (0.45 if self._layout.kind == "home" else 0.08):
            curtain = materials.cloth("folds", glow=0.05 * self.daylight)
            drawn_m = rng.uniform(0.1, 0.3) if rng.random() < 0.7 else (x[1] - x[0]) / 2
            for span in ((x[0] - 0.2, x[0] + drawn_m), (x[1] - drawn_m, x[1] + 0.2)):
                parts.append(sheet(span, -0.12, (0.1, z[1] + 0.1), curtain))
        if 0.5 < z[0] < 2:
            parts.append(box(x, (-0.1, 0), (z[0] - 0.03, z[0]), self.frame, Surface.WALL))
            parts += [self._dressing.fixed("radiator", middle, 0.12)] if rng.random() < 0.4 else []
        return Parts(parts)

    def _pane(self, x: Span, y: float, z: Span) -> np.ndarray:
        opacity = self._rng.uniform(0.03, 0.25) if self._rng.random() < 0.9 else 0.7
        return sheet(x, y, z, Material(colour=(0.72, 0.8, 0.8), glow=opacity))
