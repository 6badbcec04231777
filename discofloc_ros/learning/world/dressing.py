"""What is fixed to a wall, in its `Side`'s frame. Known sizes tell a near wall's distance."""

from __future__ import annotations

import numpy as np

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.learning.world.catalog import Catalog
from discofloc_ros.learning.world.materials import Materials
from discofloc_ros.learning.world.mesh import Material, Surface, box, placed, sheet
from discofloc_ros.learning.world.polygon import Span

_WHITE = Material(colour=(0.9, 0.9, 0.87), gloss=0.3)
_A4, _A2, _A1, _A0 = (0.21, 0.297), (0.42, 0.594), (0.594, 0.841), (0.841, 1.189)
# A width and height, and the kinds of texture that may be on it.
_Hanging = tuple[Span, tuple[str, ...]]
_PRINTS: list[_Hanging] = [(_A0, ("poster",)), (_A1, ("poster",)), (_A2, ("poster", "picture"))]
_PRINTS += [(_A4, ("page",))] * 3


class Dressing:
    """Dresses the walls of one building, which share a style."""

    def __init__(
        self, is_home: bool, catalog: Catalog, materials: Materials, rng: np.random.Generator
    ) -> None:
        self._is_home, self._catalog, self._materials, self._rng = is_home, catalog, materials, rng
        self._hangings_per_m = rng.uniform(0.1, 0.6 if is_home else 1.3)
        self._batten_pitch_m = rng.uniform(0.6, 1.3) if rng.random() < 0.18 else 0
        self._rail_m = rng.choice([0.3, 0.85, 1.0, 2.1]) if rng.random() < 0.35 else 0
        self._skirting_m = rng.uniform(0.05, 0.12)

    def on_wall(self, span: Span, height_m: float, trim: Material) -> list[np.ndarray]:
        rng, (left, right) = self._rng, span
        parts = [box(span, (-0.012, 0), (0, self._skirting_m), trim, Surface.WALL)]
        if self._batten_pitch_m and rng.random() < 0.7:
            for at in np.linspace(left, right, round((right - left) / self._batten_pitch_m) + 1):
                parts.append(
                    box((at - 0.03, at + 0.03), (-0.01, 0), (0, height_m), trim, Surface.WALL)
                )
        if self._rail_m:
            z = self._rail_m, self._rail_m + 0.08
            parts.append(box(span, (-0.03, 0), z, _WHITE if z[0] < 1 else trim, Surface.WALL))
        for at in rng.uniform(
            left, right, rng.poisson((right - left) * 0.06 * (not self._is_home))
        ):
            width_m = rng.uniform(0.02, 0.07)  # A pipe or a cable duct.
            parts.append(
                box((at, at + width_m), (-width_m, 0), (0, height_m), _WHITE, Surface.WALL)
            )
        for at in rng.uniform(left, right, rng.poisson((right - left) * 0.7)):
            if left + 0.2 < at < right - 0.2:
                parts.append(self.fixed("fitting", at, float(rng.choice([0.3, 1.05, 1.05, 1.4]))))
        return parts + self.hangings(span, 0.0)

    def fixed(self, role: str, x: float, bottom_m: float) -> np.ndarray:
        """A fitting or a radiator with its back to the wall."""
        meshes = self._catalog.pieces.get(role)
        if meshes and self._rng.random() < 0.6:
            piece = meshes[self._rng.integers(len(meshes))]
        elif role == "radiator":
            piece = box((-0.45, 0.45), (0, 0.09), (0, 0.55), self._materials.stretched("folds"))
        else:
            piece = box((-0.04, 0.04), (0, 0.012), (0, 0.08), _WHITE)
        return placed(piece, Pose(x, -piece[:, 1].max()), bottom_m)

    def hangings(self, span: Span, face_y: float) -> list[np.ndarray]:
        """Posters, pictures, boards and notes."""
        rng, parts = self._rng, []
        painting: _Hanging = (
            rng.uniform((0.3, 0.3), (1.4, 1.0)).tolist(),
            ("picture", "picture", "outdoors", "shapes"),
        )
        board: _Hanging = rng.uniform((0.9, 0.9), (2.2, 1.2)).tolist(), ("whiteboard",)
        choices = [painting, painting, _PRINTS[2]] if self._is_home else [painting, *_PRINTS, board]
        for number in range(rng.poisson(self._hangings_per_m * max(0, span[1] - span[0]))):
            (width, height), kinds = choices[rng.integers(len(choices))]
            if span[1] - span[0] < width + 0.1:
                continue
            left = rng.uniform(span[0] + 0.05, span[1] - width - 0.05)
            middle, y = rng.normal(1.5, 0.15), face_y - 0.014 - 0.002 * number
            x, z = (left, left + width), (middle - height / 2, middle + height / 2)
            if kinds == ("whiteboard",) and rng.random() < 0.4:
                parts += self._pinboard(x, y, z)
            else:
                parts.append(sheet(x, y, z, self._materials.stretched(*kinds)))
            if rng.random() < {"poster": 0.2, "page": 0}.get(kinds[0], 0.8):
                x, z = (x[0] - 0.025, x[1] + 0.025), (z[0] - 0.025, z[1] + 0.025)
                parts.append(box(x, (y + 0.001, face_y), z, self._materials.board(), Surface.WALL))
        return parts

    def _pinboard(self, x: Span, y: float, z: Span) -> list[np.ndarray]:
        rng, parts = self._rng, [sheet(x, y, z, self._materials.cloth())]
        for number in range(rng.integers(3, 25)):
            width, height = np.array(_A4)[:: rng.choice([1, 1, -1])] * rng.choice([1, 1, 0.5])
            left, bottom = rng.uniform(x[0], x[1] - width), rng.uniform(z[0], z[1] - height)
            note = self._materials.stretched("page", "page", "picture")
            parts.append(
                sheet(
                    (left, left + width), y - 0.001 * (1 + number), (bottom, bottom + height), note
                )
            )
        return parts
