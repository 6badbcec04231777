"""The small spaces that a layout lacks: closets and stalls, balconies and bay windows.

Drawn in outline, they look much like a thick hollow wall.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import shapely

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.learning.generated_drawings.gaps import Gap
from discofloc_ros.learning.generated_drawings.marks import box, grown, pick, sides_of


class Annex(NamedTuple):
    """`floor` is also cut out of whatever wall stood there."""

    floor: Any
    walls: Any
    gaps: list[Gap]

    @property
    def shape(self) -> Any:
        return self.floor | self.walls


def closets_in(
    floors: list[Any], taken: Any, half_m: float, rng: np.random.Generator
) -> Iterator[Annex]:
    """In corners, clear of `taken`. Their walls are twice `half_m` thick."""
    share, thick_m = pick(rng, 0, 0.5, 1), 2 * half_m
    for floor in (floor for floor in floors if rng.random() < share):
        side, side_m = pick(rng, *sides_of(floor))
        count, depth_m = pick(rng, 1, 1, 1, 2, 3), rng.uniform(0.55, 1.7)
        cell_m = min(rng.uniform(0.85, 2.6), side_m / count - thick_m)
        starts = np.arange(count) * (cell_m + thick_m)
        starts += pick(rng, 0, side_m - starts[-1] - cell_m)
        left, right = starts[0], starts[-1] + cell_m
        with_room = shapely.Polygon(side.apply(box(left, -depth_m - 0.9, right, 0)))
        if cell_m < 0.8 or with_room.intersects(taken) or (with_room - floor).area > 0.05:
            continue
        cells = shapely.multipolygons([side.apply(box(x, -depth_m, x + cell_m, 0)) for x in starts])
        kind = pick(rng, "swing", "swing", "swing", "folding", "sliding")
        width_m = min(cell_m - 0.15, pick(rng, 0.7, 0.8, 1.6))
        off_m = pick(rng, 0.07, (cell_m - width_m) / 2)
        places = (side @ Pose(x + off_m, -depth_m - half_m) for x in starts)
        doors = [Gap(kind, place, width_m, -half_m, half_m) for place in places]
        yield Annex(cells, (grown(cells, thick_m) - cells) & grown(floor, 0.01), doors)


def bays_and_balconies(
    outline: Any, facade_m: float, taken: Any, half_m: float, rng: np.random.Generator
) -> Iterator[Annex]:
    """Outside a facade of that thickness, clear of `taken`."""
    sides = [side for part in shapely.get_parts(outline) for side in sides_of(part) if side[1] > 3]
    for _ in range(pick(rng, 0, 4, 10, 16) * bool(sides)):
        side, side_m = pick(rng, *sides)
        width_m = rng.uniform(1.8, min(4.2, side_m - 1))
        foot = side @ Pose(rng.uniform(0.5, side_m - width_m - 0.5))
        annex = pick(rng, _bay, _balcony)(foot, width_m, facade_m, half_m, rng)
        behind = shapely.Polygon(foot.apply(box(0, -facade_m - 0.2, width_m, 0)))
        is_clear = not (annex.shape | behind).intersects(taken)
        if is_clear and (annex.shape & outline).area < 1.3 * width_m * facade_m:
            taken = taken | annex.shape.buffer(0.5)
            yield annex


def _bay(
    foot: Pose, width_m: float, facade_m: float, half_m: float, rng: np.random.Generator
) -> Annex:
    depth_m = rng.uniform(0.45, min(1.2, width_m / 3))
    slant_m, thick_m = pick(rng, 0, depth_m, depth_m), max(2 * half_m, min(facade_m, 0.3))
    rim = foot.apply(
        np.array([(0, 0), (slant_m, depth_m), (width_m - slant_m, depth_m), (width_m, 0)])
    )
    room = shapely.Polygon(rim)
    before = shapely.Polygon(foot.apply(box(-1, -0.01, width_m + 1, 3)))
    windows = []
    for start, end in itertools.pairwise(rim):
        side = Pose(start[0], start[1], math.atan2(*(end - start)[::-1]))
        length_m = math.dist(start, end)
        if length_m > 0.6:
            windows.append(Gap("window", side @ Pose(0.12), length_m - 0.24, 0, thick_m))
    opening = shapely.Polygon(foot.apply(box(0, -facade_m - 0.01, width_m, 0.001)))
    return Annex(room | opening, (grown(room, thick_m) - room) & before, windows)


def _balcony(
    foot: Pose, width_m: float, facade_m: float, half_m: float, rng: np.random.Generator
) -> Annex:
    room = shapely.Polygon(foot.apply(box(0, 0, width_m, rng.uniform(0.8, 2.2))))
    before = shapely.Polygon(foot.apply(box(-1, -0.01, width_m + 1, 4)))
    kind, door_m = pick(rng, ("swing", 0.85), ("swing", 1.5), ("sliding", 1.6))
    door = Gap(kind, foot @ Pose(rng.uniform(0.1, width_m - door_m - 0.1)), door_m, -facade_m, 0)
    parapet = grown(room, pick(rng, 0.08, 2 * half_m)) - grown(room, 0.001)
    return Annex(room, parapet & before, [door])
