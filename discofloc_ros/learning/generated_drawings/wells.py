"""Places where there is no floor: stairs, escalators, lifts, shafts and voids."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import shapely

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.learning.generated_drawings.gaps import Gap
from discofloc_ros.learning.generated_drawings.marks import arc, box, grown, pick, sides_of

# Each kind's chance, and the least and the most of its length and width.
_KINDS = {
    "flight": (0.25, (1.2, 0.8), (5, 2.6)),
    "dogleg": (0.27, (2.4, 1.8), (6, 4)),
    "winder": (0.1, (2.2, 0.8), (4, 1.2)),
    "spiral": (0.04, (1.5, 1.5), (3, 3)),
    "escalator": (0.05, (5, 1.3), (9, 3.2)),
    "lift": (0.13, (1.5, 1.5), (3, 3)),
    "shaft": (0.05, (0.6, 0.6), (1.6, 2.2)),
    "void": (0.11, (2.2, 2), (7, 5)),
}


class Well(NamedTuple):
    """It fills `frame`'s first quadrant up to its length and width, and is entered at x = 0."""

    kind: str
    frame: Pose
    length_m: float
    width_m: float
    walls: Any = shapely.Polygon()
    door: Gap | None = None

    @property
    def shape(self) -> Any:
        radius_m = self.width_m / 2
        round_rim = arc((radius_m, radius_m), radius_m)[:-1]
        rim = round_rim if self.kind == "spiral" else box(0, 0, self.length_m, self.width_m)
        return shapely.Polygon(self.frame.apply(rim))


def wells_in(floors: list[Any], taken: Any, half_m: float, rng: np.random.Generator) -> list[Well]:
    """Clear of `taken`. Their walls are twice `half_m` thick."""
    wells: list[Well] = []
    for _ in range(rng.poisson(1 + sum(floor.area for floor in floors) / 130)):
        kind = str(rng.choice(list(_KINDS), p=[chance for chance, *_ in _KINDS.values()]))
        for _ in range(25):
            floor = pick(rng, *floors)
            well = _beside(kind, *pick(rng, *sides_of(floor)), rng)
            inner = grown(well.shape, -0.01)
            if floor.contains(inner) and not grown(inner, 2 * half_m).intersects(taken):
                wells.append(_walled(well, floor, half_m, rng))
                taken = taken | well.shape.buffer(0.9)
                break
    return wells


def _beside(kind: str, side: Pose, side_m: float, rng: np.random.Generator) -> Well:
    _, least, most = _KINDS[kind]
    length_m, width_m = np.add(least, np.subtract(most, least) * rng.random(2) ** 1.5)
    ends_at_the_wall = kind in ("lift", "shaft") or rng.random() < 0.5
    if ends_at_the_wall and least[1] < side_m < most[1]:  # A stairwell is a room of its own.
        width_m = side_m
    length_m = width_m if kind == "spiral" else length_m
    off_m = pick(rng, 0, 0, 0, rng.uniform(1, 3))
    spare_m = max(0, side_m - (width_m if ends_at_the_wall else length_m))
    along_m = spare_m * pick(rng, 0, 1, rng.random())
    if ends_at_the_wall:
        frame = Pose(along_m + width_m, -length_m - off_m, np.pi / 2)
    else:
        frame = Pose(along_m, -width_m - off_m)
    return Well(kind, side @ frame, float(length_m), float(width_m))


def _walled(well: Well, floor: Any, half_m: float, rng: np.random.Generator) -> Well:
    is_shut, thick_m = well.kind in ("lift", "shaft"), 2 * half_m
    if not is_shut and (well.kind not in ("flight", "dogleg", "winder") or rng.random() < 0.5):
        return well
    outer = box(-thick_m * is_shut, -thick_m, well.length_m + thick_m, well.width_m + thick_m)
    hollow = shapely.Polygon(well.frame.apply(box(0.001 * is_shut - 0.001, 0, *well[2:4])))
    walls = (shapely.Polygon(well.frame.apply(outer)) - hollow) & grown(floor, 0.01)
    if well.kind != "lift" or rng.random() < 0.25:
        return well._replace(walls=walls)
    width_m = rng.uniform(0.8, 1.2)
    start = well.frame @ Pose(-half_m, (well.width_m - width_m) / 2, np.pi / 2)
    door = Gap(pick(rng, "sliding", "passage"), start, width_m, -half_m, half_m)
    return well._replace(walls=walls, door=door)
