"""The doorways and windows of a drawn building."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import shapely

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.learning.generated_drawings.marks import box, lines_of, pick, sides_of
from discofloc_ros.learning.world.layout import Layout

GLASS = "window", "partition"


class Gap(NamedTuple):
    """An opening, from `start` along x, between the wall's faces at y = `low` and `high`.

    `kind` is one of GLASS, or swing, sliding, folding, revolving, portal or passage.
    """

    kind: str
    start: Pose
    width_m: float
    low: float = 0.0
    high: float = 0.0

    def shape(self, before_and_behind_m: float = 0.0) -> Any:
        low, high = self.low - before_and_behind_m, self.high + before_and_behind_m
        return shapely.Polygon(self.start.apply(box(0, low, self.width_m, high)))

    def at_least(self, depth_m: float) -> Any:
        return self.shape(max(0, depth_m - self.high + self.low) / 2)


def gaps_of(
    layout: Layout, zoom: float, outline: Any, walls: Any, rng: np.random.Generator
) -> list[Gap]:
    """Entrances, and the layout's openings, in `walls` that are `zoom` times as large."""
    gaps: list[Gap] = []
    sides = [
        side for part in shapely.get_parts(outline) for side in sides_of(part) if side[1] > 2.5
    ]
    for gap in (*_entrances(sides, rng), *_of_the_layout(layout, zoom, rng), *_windows(sides, rng)):
        gaps += _through(gap, walls)
    shapes = np.array([gap.shape(0.05).buffer(0.01) for gap in gaps])
    clashes = np.tril(shapely.intersects(shapes[:, None], shapes), -1).any(axis=1)
    return [gap for gap, clash in zip(gaps, clashes, strict=True) if not clash]


def _entrances(sides: list[tuple[Pose, float]], rng: np.random.Generator) -> Iterator[Gap]:
    for _ in range(rng.integers(1, 6)):
        kind, least_m, most_m = pick(
            rng,
            *[("swing", 0.85, 1.1), ("swing", 1.4, 2.6)] * 2,
            *[("sliding", 1.4, 3.8)] * 2,
            ("portal", 1.2, 2.6),
            ("revolving", 1.8, 3.2),
            ("window", 3, 12),
        )
        edge, length_m = pick(rng, *sides)
        width_m = min(rng.uniform(least_m, most_m), length_m - 0.8)
        yield Gap(kind, edge @ Pose(rng.uniform(0.39, length_m - width_m - 0.39)), width_m)


def _windows(sides: list[tuple[Pose, float]], rng: np.random.Generator) -> Iterator[Gap]:
    """In rows, so that an opening in a facade is far more often a window than a door."""
    share, width_m = pick(rng, 0, 0.5, 1), rng.uniform(0.6, 2)
    for side, length_m in (side for side in sides if rng.random() < share):
        for x in np.arange(0.6, length_m - width_m - 0.5, width_m + rng.uniform(0.3, 3)):
            yield Gap("window", side @ Pose(x), width_m)


def _of_the_layout(layout: Layout, zoom: float, rng: np.random.Generator) -> Iterator[Gap]:
    glazed, windows = rng.random() < 0.4, pick(rng, 0, 0.4, 0.7, 1, 1)
    sliding = pick(rng, 0, 0, 0.1, 0.3, 0.8)
    for opening in dict.fromkeys(o for room in layout.rooms for o in room.openings):
        x, y, yaw = opening.start
        start, width_m = Pose(zoom * x, zoom * y, yaw), zoom * opening.width_m
        if opening.kind in GLASS:
            if rng.random() < (windows if opening.kind == "window" else glazed):
                yield Gap(opening.kind, start, width_m)
            continue
        kind = "sliding" if rng.random() < sliding else "swing"
        if opening.kind == "passage":
            kind = pick(rng, "passage", "passage", kind, kind, kind)
            width_m = width_m if kind == "passage" else min(width_m, rng.uniform(1.4, 3))
        elif rng.random() < 0.6:
            width_m = opening.width_m * rng.uniform(0.85, 1)
        yield Gap("folding" if rng.random() < 0.03 and width_m < 3 else kind, start, width_m)


def _through(gap: Gap, walls: Any) -> list[Gap]:
    """With its wall's faces; or nothing, if another wall ends in it."""
    bands = []
    for share in (0.1, 0.5, 0.9):
        probe = gap.start.apply(np.array([(share * gap.width_m, y) for y in (-0.9, 0.9)]))
        pieces = lines_of(shapely.LineString(probe).intersection(walls))
        spans = [np.sort(gap.start.inverse().apply(piece)[:, 1]) for piece in pieces]
        bands += [(span[0], span[-1]) for span in spans if span[0] < 0 < span[-1]]
    if not bands:
        return []
    low, high = min(bands, key=lambda band: band[1] - band[0])
    gap = gap._replace(low=low, high=high)
    middle = gap._replace(start=gap.start @ Pose(0.1), width_m=gap.width_m - 0.2)
    in_the_way = middle.shape(0.4).difference(gap.shape(0.1)).intersects(walls)
    return [] if high - low > 1 or (in_the_way and gap.kind not in GLASS) else [gap]
