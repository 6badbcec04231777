"""Random finishes for a building's surfaces."""

from __future__ import annotations

import colorsys

import numpy as np

from discofloc_ros.world.mesh import Material
from discofloc_ros.world.textures import Textures


class Materials:
    """Each call draws a new material."""

    def __init__(self, textures: Textures, rng: np.random.Generator) -> None:
        self._textures, self._rng = textures, rng

    def wall(self) -> Material:
        draw = self._rng.random()
        if draw < 0.16:
            return self._textured("wood", "planks", tile_m=self._rng.uniform(0.8, 2))
        tint = self._colour(0.45, 0.45) if draw < 0.3 else self._colour(0.07, 0.85)
        kinds = ("tiles", "carpet") if self._rng.random() < 0.1 else ("plaster",)
        return self._textured(*kinds, tile_m=self._rng.uniform(0.8, 2), colour=tint)

    def floor(self) -> Material:
        tile_m = self._rng.uniform(1, 2.2)
        if self._rng.random() < 0.45:
            return self._textured("planks", "planks", "wood", tile_m=tile_m)
        tint = self._colour(0.25, 0.3)
        return self._textured("tiles", "carpet", "plaster", tile_m=tile_m, colour=tint)

    def ceiling(self) -> Material:
        return self._textured("plaster", "plaster", "tiles", tile_m=2.4)

    def board(self) -> Material:
        """For doors, frames and cabinets."""
        draw = self._rng.random()
        if draw < 0.45:
            return self._textured("wood", tile_m=self._rng.uniform(0.5, 1.5))
        tint = self._colour(0.08, 0.7) if draw < 0.8 else self._colour(0.45, 0.1)
        return self._textured("plaster", colour=tint)

    def goods(self) -> Material:
        """For boxes, papers and devices."""
        draw = self._rng.random()
        if draw < 0.4:
            return self._textured("poster", "picture", tile_m=0, colour=self._colour(0.3, 0.6))
        if draw < 0.55:
            return self._textured("plaster", colour=(0.7, 0.55, 0.38))
        return Material(colour=self._colour(0.6 if draw < 0.7 else 0.1, 0.08))

    def stretched(self, *kinds: str, glow: float = 0.0) -> Material:
        return Material(self._textures.pick(self._rng, *kinds), tile_m=0, glow=glow)

    def _textured(
        self, *kinds: str, tile_m: float = 1.0, colour: tuple[float, ...] = (1.0, 1.0, 1.0)
    ) -> Material:
        return Material(self._textures.pick(self._rng, *kinds), colour, tile_m)

    def _colour(self, max_saturation: float, min_value: float) -> tuple[float, ...]:
        uniform = self._rng.uniform
        return colorsys.hsv_to_rgb(uniform(), uniform(0, max_saturation), uniform(min_value, 1))
