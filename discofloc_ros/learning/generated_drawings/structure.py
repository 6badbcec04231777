"""A layout's walls as shapes: the truth that a drawing is drawn from."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import shapely

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.learning.generated_drawings.marks import box, pick
from discofloc_ros.learning.generated_drawings.style import Style
from discofloc_ros.learning.world import polygon
from discofloc_ros.learning.world.layout import Layout

_THINNEST_HALF_M = 0.04


class Gap(NamedTuple):
    """An opening, from `start` along x, between the wall's faces at y = `low` and `high`."""

    kind: str
    start: Pose
    width_m: float
    low: float
    high: float

    def shape(self, before_and_behind_m: float = 0.0) -> Any:
        low, high = self.low - before_and_behind_m, self.high + before_and_behind_m
        return shapely.Polygon(self.start.apply(box(0, low, self.width_m, high)))


@dataclass(frozen=True)
class Structure:
    """`masonry` has holes for the doors and the glass. `outer` is the band of the outer walls."""

    masonry: Any
    outer: Any
    floors: list[Any]
    doors: list[Gap]
    glass: list[Gap]

    @property
    def walls(self) -> Any:
        """What a map must show. A wall that is drawn as one line gets a thickness."""
        thick = (gap.shape(max(0, _THINNEST_HALF_M - gap.high)) for gap in self.glass)
        thin = self.masonry.area < _THINNEST_HALF_M * self.masonry.length * 0.8
        masonry = self.masonry.buffer(0.02, join_style="mitre") if thin else self.masonry
        return shapely.union_all([masonry, *thick])


def structure_of(layout: Layout, style: Style, rng: np.random.Generator) -> Structure:
    half_m = layout.half_wall_m * rng.uniform(0.6 if style.inner_fill == "solid" else 0.8, 1.25)
    outer_m, stout_m = half_m + pick(rng, 0, rng.uniform(0, 0.35)), half_m + pick(rng, 0, 0.06)
    if style.outer_fill == "line":
        half_m = outer_m = stout_m = style.wall_pen_m / 2
    rooms = [shapely.Polygon(room.corners) for room in layout.rooms]
    floors = [_grown(room, -pick(rng, half_m, half_m, stout_m)) for room in rooms]
    whole = shapely.union_all([_grown(room, 1e-4) for room in rooms])
    walls = _grown(whole, outer_m).difference(shapely.union_all(floors))

    gaps, glazed = [], rng.random() < 0.5
    for opening in dict.fromkeys(o for room in layout.rooms for o in room.openings):
        beyond = shapely.Point((opening.start @ Pose(opening.width_m / 2, 0.1))[:2])
        high = stout_m if whole.contains(beyond) else outer_m
        if opening.kind != "partition" or glazed:
            gaps.append(Gap(opening.kind, opening.start, opening.width_m, -stout_m, high))
    masonry = walls.difference(shapely.union_all([gap.shape(0.002) for gap in gaps]))
    before_doors = shapely.union_all([gap.shape(1) for gap in gaps if gap.kind != "window"])
    extras = [e for e in _extras(layout, style, half_m, rng) if not e.intersects(before_doors)]
    gaps = [_flush(gap, walls) for gap in gaps]
    return Structure(
        shapely.union_all([masonry, *extras]),
        _grown(whole, outer_m + 0.01).difference(_grown(whole, -stout_m - 0.01)),
        floors,
        [gap for gap in gaps if gap.kind not in ("window", "partition")],
        [gap for gap in gaps if gap.kind in ("window", "partition")],
    )


def _grown(shape: Any, by_m: float) -> Any:
    return shape.buffer(by_m, join_style="mitre")


def _flush(gap: Gap, walls: Any) -> Gap:
    ends = np.array([(gap.width_m / 2, gap.low), (gap.width_m / 2, gap.high)])
    through = shapely.LineString(gap.start.apply(ends)).intersection(walls)
    across = gap.start.inverse().apply(shapely.get_coordinates(through))[:, 1]
    return gap._replace(low=across.min(), high=across.max()) if len(across) else gap


def _extras(layout: Layout, style: Style, half_m: float, rng: np.random.Generator) -> list[Any]:
    """Pillars, stubs of wall, and chimneys where their fill tells them from cupboards."""
    extras, pillar_shape = [], pick(rng, "square", "square", "round")
    for room in layout.rooms:
        for corners in room.pillars if style.outer_fill != "line" else ():
            pillar = shapely.Polygon(corners if len(corners) > 2 else None)
            if pillar.area > 0.01:
                disc = pillar.centroid.buffer(min(pillar.area**0.5 / 2, 0.3))
                extras.append(disc if pillar_shape == "round" else pillar)
        edge, length_m = pick(rng, *polygon.edges(room.corners))
        foot = edge @ Pose(length_m * rng.uniform(0.25, 0.75))
        if rng.random() < 0.25:
            stub = box(-half_m, -rng.uniform(0.4, 0.4 * room.area**0.5 + 0.4), half_m, 0)
            extras.append(shapely.Polygon(foot.apply(stub)))
        elif rng.random() < 0.25 and not {"hollow", "line"} & {style.outer_fill, style.inner_fill}:
            chimney = shapely.Polygon(
                foot.apply(box(0, -rng.uniform(0.3, 1.5), rng.uniform(0.5, 2.5), 0))
            )
            extras.append(chimney.intersection(shapely.Polygon(room.corners)))
        if rng.random() < 0.15 and style.outer_fill != "line":
            x, y = polygon.random_point(room.corners, rng)
            post = shapely.Point(x, y).buffer(rng.uniform(0.14, 0.3), cap_style=pillar_shape)
            extras.append(post)
    return extras
