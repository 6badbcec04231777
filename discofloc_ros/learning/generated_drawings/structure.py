"""A layout's walls as shapes: the truth that a drawing is drawn from."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import shapely

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.learning.generated_drawings.annexes import bays_and_balconies, closets_in
from discofloc_ros.learning.generated_drawings.gaps import GLASS, Gap, gaps_of
from discofloc_ros.learning.generated_drawings.marks import box, grown, pick, sides_of, spread
from discofloc_ros.learning.generated_drawings.style import Style
from discofloc_ros.learning.generated_drawings.wells import Well, wells_in
from discofloc_ros.learning.world.layout import Layout

_THINNEST_M = 0.08


@dataclass(frozen=True)
class Structure:
    """`parts` are masonry with its fill, and have holes for the doors and the glass."""

    parts: list[tuple[str, Any]]
    outline: Any
    floors: list[Any]
    doors: list[Gap]
    glass: list[Gap]
    wells: list[Well]
    pillars: list[Any]

    @cached_property
    def masonry(self) -> Any:
        return shapely.union_all([shape for _, shape in self.parts])

    @cached_property
    def walls(self) -> Any:
        """What a map must show. A wall that is drawn as one line gets a thickness."""
        lines = (grown(shape, 0.025) for fill, shape in self.parts if fill == "line")
        glass = (gap.at_least(_THINNEST_M) for gap in self.glass)
        return shapely.union_all([self.masonry, *lines, *glass])


def structure_of(layout: Layout, style: Style, rng: np.random.Generator) -> Structure:
    zoom = 1.0 if layout.kind == "home" else pick(rng, 1, 1, 1.3, 1.7)
    rooms = [shapely.Polygon(zoom * room.corners) for room in layout.rooms]
    whole = shapely.union_all([grown(room, 1e-4) for room in rooms])
    half_m = spread(rng, 0.035 if style.inner_fill == "solid" else 0.045, 0.17)
    outer_m = half_m + pick(rng, 0, rng.uniform(0, 0.2), rng.uniform(0, 0.5))
    light_m = pick(rng, min(half_m, rng.uniform(0.035, 0.06)), rng.uniform(0.04, 0.2))
    if style.light_fill == "line":
        light_m = max(style.wall_pen_m / 2, 0.009)
    if style.outer_fill == "line":
        half_m = outer_m = light_m

    middles = shapely.union_all([room.exterior for room in rooms], grid_size=1e-3)
    inner = shapely.get_parts(middles.difference(whole.boundary.buffer(0.01)))
    is_light = rng.random(len(inner)) < pick(rng, 0.15, 0.3, 0.6)
    outline = grown(whole, outer_m)
    parts = [
        (style.outer_fill, outline.difference(grown(whole, -half_m))),
        (style.inner_fill, grown(shapely.union_all(inner[~is_light]), half_m)),
        (style.light_fill, grown(shapely.union_all(inner[is_light]), light_m) & outline),
    ]
    walls = shapely.union_all([shape for _, shape in parts])
    gaps = gaps_of(layout, zoom, whole, walls, rng)
    floors = [p for room in rooms for p in shapely.get_parts(room - walls) if p.area > 0.5]

    taken = shapely.union_all([gap.shape(1) for gap in gaps if gap.kind not in GLASS])
    wells = wells_in(floors, taken, half_m, rng)
    gaps += [well.door for well in wells if well.door]
    parts += [(style.inner_fill, well.walls) for well in wells]
    taken = shapely.union_all([taken, *(well.shape.buffer(0.4) for well in wells)])
    closets = list(closets_in(floors, taken, light_m, rng))
    taken = shapely.union_all([taken, *(closet.shape.buffer(0.6) for closet in closets)])
    facade_m, in_the_way = outer_m + half_m, shapely.union_all([taken, *inner])
    annexes = list(bays_and_balconies(outline, facade_m, in_the_way, half_m, rng))
    parts += [(style.light_fill, closet.walls) for closet in closets]
    parts += [(style.outer_fill, annex.walls) for annex in annexes]
    behind = shapely.union_all([annex.shape.buffer(facade_m) for annex in annexes])
    gaps = [gap for gap in gaps if not (gap.kind == "window" and gap.shape().intersects(behind))]
    gaps += [gap for annex in closets + annexes for gap in annex.gaps]
    taken = shapely.union_all([taken, behind])
    stubs = [stub for stub in _stubs(floors, style, half_m, rng) if not stub.intersects(taken)]
    parts += [(style.inner_fill, stub) for stub in stubs]
    holes = shapely.union_all([gap.shape(0.002) for gap in gaps] + [a.floor for a in annexes])
    parts = [(fill, shape - holes) for fill, shape in _by_fill([p for p in parts if p[1].area])]
    pillars = [p for p in _pillars(whole, rooms, rng) if not p.intersects(taken)]
    fill = pick(
        rng, style.outer_fill, style.outer_fill, "solid", "hollow", "hollow", "hollow", "hatched"
    )
    parts.append(("hollow" if fill == "line" else fill, shapely.union_all(pillars)))
    return Structure(
        [part for part in (_by_fill(parts) if rng.random() < 0.5 else parts) if part[1].area],
        shapely.union_all([outline, *(annex.shape for annex in annexes)]),
        floors,
        [gap for gap in gaps if gap.kind not in GLASS],
        [gap for gap in gaps if gap.kind in GLASS],
        wells,
        pillars,
    )


def _by_fill(parts: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
    """Outer walls come last, and so are drawn over the ends of the inner ones."""
    fills = reversed(dict.fromkeys(fill for fill, _ in parts))
    return [(fill, shapely.union_all([s for f, s in parts if f == fill])) for fill in fills]


def _stubs(
    floors: list[Any], style: Style, half_m: float, rng: np.random.Generator
) -> Iterator[Any]:
    """Ends of wall, closets, free screens, and chimneys unless they would look like cupboards."""
    for floor in floors:
        edge, length_m = pick(rng, *sides_of(floor))
        foot = edge @ Pose(length_m * rng.uniform(0.15, 0.85))
        reach_m, chance = rng.uniform(0.4, 0.4 * floor.area**0.5 + 0.4), rng.random()
        if chance < 0.3:
            hook_m, slant_m = pick(rng, 0.01, rng.uniform(-1.5, 1.5)), pick(rng, 0, 0, 0, reach_m)
            line = np.array([(0, 0), (slant_m, -reach_m), (slant_m + hook_m, -reach_m)])
        elif chance < 0.7 and floor.area > 18 and style.inner_fill != "line":
            bend = pick(rng, (1.01, 0), (1, -0.5), (1, -1), (1.5, -0.4))
            line = np.array([(-1, 0), (1, 0), bend]) * 0.7 * reach_m - (0, rng.uniform(1.2, 3))
        else:
            if chance > 0.88 and style.inner_fill not in ("hollow", "line"):
                chimney = box(0, -rng.uniform(0.3, 1.3), rng.uniform(0.5, 2.2), 0.01)
                yield shapely.Polygon(foot.apply(chimney)) & grown(floor, 0.01)
            continue
        stout = pick(rng, 1, 1, 1.7) if style.inner_fill == "solid" else 1
        yield grown(shapely.LineString(foot.apply(line)), stout * half_m) & grown(floor, 0.01)


def _pillars(whole: Any, rooms: list[Any], rng: np.random.Generator) -> Iterator[Any]:
    """On a grid, in corners, and along walls."""
    cap, half_m = pick(rng, "square", "round"), spread(rng, 0.16, 0.6)
    left, low, right, high = whole.bounds
    pitch_m, beyond_m = rng.uniform(3.5, 8), pick(rng, 0.1, 0.1, 4)
    xs, ys = (
        np.arange(a - rng.uniform(0, 4), b + 3, pitch_m) for a, b in ((left, right), (low, high))
    )
    spots = [(x, y) for x in xs for y in ys] if rng.random() < 0.5 else []
    share = pick(rng, 0, 0.3, 0.8)
    for room in (room for room in rooms if rng.random() < share):
        edge, length_m = pick(rng, *sides_of(room))
        off_m = pick(rng, 0, half_m, half_m + rng.uniform(0, 0.5))
        spots.append((edge @ Pose(pick(rng, off_m, length_m * rng.random()), -off_m))[:2])
    for spot in (shapely.Point(spot) for spot in spots):
        if whole.distance(spot) < beyond_m:
            yield spot.buffer(half_m, 6, cap_style=cap)
