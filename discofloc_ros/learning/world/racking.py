"""What fills shops and warehouses: centred, standing on z = 0 and facing -y."""

from __future__ import annotations

import itertools

import numpy as np

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.learning.world.materials import Materials
from discofloc_ros.learning.world.mesh import Material, box, centred, placed

_PALLET_M = 0.14


class Racking:
    """The racks and display shelves of one building, which are all of one make."""

    def __init__(self, ceiling_m: float, materials: Materials, rng: np.random.Generator) -> None:
        self._materials, self._rng = materials, rng
        self._posts, self._beams = materials.paint(), materials.paint()
        self._bay_m = rng.uniform((1.8, 0.7, 2.2), (3.9, 1.2, max(2.4, ceiling_m - 0.8)))
        self._levels_m = np.arange(rng.uniform(0.12, 0.7), self._bay_m[2], rng.uniform(0.7, 1.6))
        self._display_m = rng.uniform((0.9, 0.4, 1.3), (1.4, 0.65, 2.3))
        self._stocked = rng.uniform(0.4, 1)

    def rack(self) -> np.ndarray:
        """One bay, with its loads."""
        rng, (width_m, depth_m, height_m) = self._rng, self._bay_m
        x, y = centred(width_m), centred(depth_m)
        corners = itertools.product((x[0], x[1] - 0.08), (y[0], y[1] - 0.08))
        parts = [box((a, a + 0.08), (b, b + 0.08), (0, height_m), self._posts) for a, b in corners]
        for level in self._levels_m:
            parts.append(box(x, y, (level - 0.1, level), self._beams))
            room_m, left = min(1.2, height_m + 0.4 - level), x[0] + 0.1
            while (right := left + rng.uniform(0.3, 1.1)) < x[1] - 0.1:
                if rng.random() < self._stocked:
                    z = level, level + rng.uniform(0.3, 0.8) * room_m
                    deep = centred(depth_m * rng.uniform(0.5, 0.95))
                    parts.append(box((left, right), deep, z, self._materials.packaging()))
                left = right + rng.uniform(0.02, 0.2)
        return np.concatenate(parts)

    def pallet(self) -> np.ndarray:
        """With cartons stacked on it, or a heap of them on the bare floor."""
        rng, size_m = self._rng, self._rng.uniform((0.8, 0.8), (2.2, 1.8))
        x, y, wood = centred(size_m[0]), centred(size_m[1]), self._materials.board()
        base_m = _PALLET_M * (rng.random() < 0.65)
        parts = [box(x, y, (max(0, base_m - 0.03), base_m + 0.001), wood)] if base_m else []
        runners = np.linspace(x[0], x[1] - 0.1, 3 if base_m else 0)
        parts += [box((at, at + 0.1), y, (0, base_m), wood) for at in runners]
        counts, layer_m = rng.integers(1, 4, 2), rng.uniform(0.25, 0.7)
        wrapping, layers, skew = self._materials.packaging(), rng.integers(1, 4), rng.random() ** 3
        width_m, depth_m = size_m / counts
        carton = box(centred(0.95 * width_m), centred(0.95 * depth_m), (0, layer_m), wrapping)
        for column, row in np.ndindex(*counts):
            at = x[0] + (column + 0.5) * width_m, y[0] + (row + 0.5) * depth_m
            for layer in range(max(1, int(layers - rng.integers(2)))):
                pose = Pose(*at, rng.normal(0, 0.02 + 0.3 * skew))
                parts.append(placed(carton, pose, base_m + layer * (layer_m + 0.01)))
        return np.concatenate(parts)

    def display(self) -> np.ndarray:
        """A shop's shelves, closed at the back and full of wares."""
        rng, (width_m, depth_m, height_m) = self._rng, self._display_m
        x, y = centred(width_m), centred(depth_m)
        parts = [box(x, (y[1] - 0.03, y[1]), (0, height_m), self._posts)]
        parts.append(box(x, y, (0, 0.14), self._posts))
        for level, above in itertools.pairwise(np.linspace(0.17, height_m, rng.integers(4, 8))):
            parts.append(box(x, y, (level - 0.03, level), self._beams))
            edges = np.sort([*x, *rng.uniform(*x, rng.integers(3))])
            for left, right in itertools.pairwise(edges):
                z = level, level + (above - level) * rng.uniform(0.4, 0.85)
                front = y[0] + rng.uniform(0.01, 0.1), y[1] - 0.03
                parts.append(box((left + 0.01, right), front, z, self._wares(z[1] - z[0])))
        return np.concatenate(parts)

    def _wares(self, height_m: float) -> Material:
        """One label, repeated along the shelf."""
        label = self._materials.stretched("shapes", "picture", "spines", "poster")
        return label._replace(tile_m=height_m * self._rng.uniform(0.5, 1.5))
