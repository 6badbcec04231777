"""Random finishes for a building's surfaces."""

from __future__ import annotations

import colorsys

import numpy as np

from discofloc_ros.learning.world.layout import Kind
from discofloc_ros.learning.world.mesh import Material
from discofloc_ros.learning.world.textures import Textures


class Materials:
    """Each call draws a new material. A mansion has bold patterns on every surface."""

    def __init__(self, textures: Textures, kind: Kind, rng: np.random.Generator) -> None:
        self._textures, self._ornate, self._rng = textures, kind == "mansion", rng
        self._bare_share = 0.7 if kind == "warehouse" else 0.22

    def wall(self) -> Material:
        draw, tile_m = self._rng.random(), self._rng.uniform(0.8, 1.5)
        if self._ornate:
            return self._textured("ornament", tile_m=2 * tile_m)
        if draw < 0.16:
            return self._textured("wood", "wood", "planks", tile_m=1.2 * tile_m, gloss=0.2)
        tint = self._colour(0.45, 0.45) if draw < 0.27 else self._colour(0.06, 0.88)
        if self._rng.random() < self._bare_share:
            kinds = "tiles", "bricks", "bricks", "carpet", "concrete", "wallpaper", "folds", "slats"
            return self._textured(*kinds, tile_m=self._rng.uniform(1, 3), colour=tint)
        return self._textured("plaster", tile_m=tile_m, colour=tint)

    def floor(self) -> Material:
        tile_m, gloss = self._rng.uniform(1.2, 2.2), self._rng.uniform(0.1, 0.8)
        if self._ornate:
            return self._textured("ornament", tile_m=tile_m, gloss=gloss)
        if self._rng.random() < 0.5 * (1 - self._bare_share):
            return self._textured("planks", "planks", "wood", tile_m=tile_m, gloss=gloss)
        tint = self._colour(0.25, 0.4)
        kinds = "tiles", "carpet", "plaster", "concrete"
        tile_m *= self._rng.choice([1, 1, 2])
        return self._textured(*kinds, tile_m=tile_m, colour=tint, gloss=gloss)

    def ceiling(self) -> Material:
        kinds = (
            ("ornament",) if self._ornate else ("plaster", "plaster", "plaster", "tiles", "slats")
        )
        tint = self._colour(0.15, 0.3) if self._rng.random() < self._bare_share else (1, 1, 1)
        return self._textured(*kinds, tile_m=2.4, colour=tint)

    def paint(self) -> Material:
        """For steel, and for lines on the floor."""
        return Material(colour=self._colour(float(self._rng.choice([0.1, 0.95])), 0.25), gloss=0.3)

    def rug(self) -> Material:
        kinds = "carpet", "carpet", "wallpaper", "shapes"
        return self._textured(*kinds, tile_m=2, colour=self._colour(0.5, 0.4), gloss=0)

    def packaging(self) -> Material:
        """Mostly cardboard."""
        if self._rng.random() < 0.35:
            return self.goods()
        brown = np.array([0.78, 0.62, 0.42]) ** self._rng.uniform(0.6, 1.6)
        return self._textured("plaster", "page", "concrete", tile_m=0, colour=tuple(brown))

    def board(self) -> Material:
        """For doors, frames and cabinets."""
        draw, gloss = self._rng.random(), self._rng.uniform(0.05, 0.4)
        if draw < 0.45:
            return self._textured("wood", tile_m=self._rng.uniform(0.6, 1.4), gloss=gloss)
        tint = self._colour(0.08, 0.7) if draw < 0.8 else self._colour(0.45, 0.1)
        return Material(colour=tint, gloss=gloss)

    def cloth(self, kind: str = "carpet", glow: float = 0.0) -> Material:
        tint = self._colour(0.5, 0.5)
        return self._textured(kind, tile_m=1.5, colour=tint, gloss=0)._replace(glow=glow)

    def goods(self) -> Material:
        """For boxes, papers and devices."""
        draw = self._rng.random()
        if draw < 0.4:
            return self._textured(
                "poster", "picture", "page", "shapes", tile_m=0, colour=self._colour(0.3, 0.6)
            )
        if draw < 0.55:
            return self._textured("plaster", colour=(0.7, 0.55, 0.38))
        return Material(colour=self._colour(0.6 if draw < 0.7 else 0.1, 0.08))

    def stretched(self, *kinds: str, glow: float = 0.0) -> Material:
        return Material(self._textures.pick(self._rng, *kinds), tile_m=0, glow=glow)

    def _textured(
        self,
        *kinds: str,
        tile_m: float = 1.0,
        colour: tuple[float, ...] = (1.0, 1.0, 1.0),
        gloss: float = 0.05,
    ) -> Material:
        return Material(self._textures.pick(self._rng, *kinds), colour, tile_m, gloss=gloss)

    def _colour(self, max_saturation: float, min_value: float) -> tuple[float, ...]:
        uniform = self._rng.uniform
        return colorsys.hsv_to_rgb(uniform(), uniform(0, max_saturation), uniform(min_value, 1))
