"""What a drawing is made of, in metres of the building."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
import shapely

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io.vectors import Mark
from discofloc_ros.learning.world import polygon

Option = TypeVar("Option")


class Text(NamedTuple):
    """`middle` is the text's centre and direction; `height_m` is that of a capital."""

    role: str
    words: str
    middle: Pose
    height_m: float
    grey: int


@dataclass(frozen=True)
class Pen:
    """Adds marks of one role to `marks`; what it is given is in `frame`."""

    marks: list[Mark | Text]
    role: str
    width_m: float
    grey: int
    frame: Pose = Pose()

    def at(self, child: Pose) -> Pen:
        return replace(self, frame=self.frame @ child)

    def stroke(self, *lines: Any, dash_m: float = 0.0, dotted: bool = False) -> None:
        """`dotted` puts a dot between the dashes."""
        placed = [self.frame.apply(np.array(line, float)) for line in lines]
        if dash_m:
            placed = [dash for line in placed for dash in _dashes(line, dash_m, dotted)]
        if placed:
            self.marks.append(Mark(self.role, placed, self.width_m, self.grey))

    def fill(self, *rings: Any, grey: int | None = None) -> None:
        placed = [self.frame.apply(np.array(ring, float)) for ring in rings]
        if placed:
            self.marks.append(Mark(self.role, placed, 0, self.grey if grey is None else grey))

    def write(self, words: str, middle: Pose, height_m: float) -> None:
        self.marks.append(Text(self.role, words, self.frame @ middle, height_m, self.grey))


def pick(rng: np.random.Generator, *options: Option) -> Option:
    return options[rng.integers(len(options))]


def spread(rng: np.random.Generator, least: float, most: float) -> float:
    """Uniform in its logarithm."""
    return float(least * (most / least) ** rng.random())


def arrow(start: Sequence[float], tip: Sequence[float], head_m: float) -> list[np.ndarray]:
    at = Pose(tip[0], tip[1], math.atan2(tip[1] - start[1], tip[0] - start[0]))
    head = np.array([(-1, 0.4), (0, 0), (-1, -0.4)]) * head_m
    return [np.array([start, tip], float), at.apply(head)]


def block_arrow(rng: np.random.Generator) -> np.ndarray:
    """(7, 2): an outline 2 wide, whose tip is at the origin and points along y."""
    shaft, head = rng.uniform(0.3, 0.6), rng.uniform(0.9, 1.4)
    half = np.array([(shaft, -head - rng.uniform(0.7, 1.5)), (shaft, -head), (1, -head)])
    return np.array([*half, (0, 0), *half[::-1] * (-1, 1)])


def crossed(left: float, low: float, right: float, high: float) -> list[np.ndarray]:
    return [np.array([(left, a), (right, b)]) for a, b in ((low, high), (high, low))]


def box(left: float, low: float, right: float, high: float) -> np.ndarray:
    return np.array([(left, low), (right, low), (right, high), (left, high), (left, low)])


def arc(centre: Sequence[float], radius_m: Any, start: float = 0, end: float = math.tau) -> Any:
    """(n, 2); two radii give an ellipse."""
    angles = np.linspace(start, end, 5 + round(5 * abs(end - start)))
    return np.stack([np.cos(angles), np.sin(angles)], 1) * radius_m + centre


def lines_of(shape: Any) -> list[np.ndarray]:
    """The rings of a shapely geometry's polygons, and its lines."""
    parts = shapely.get_parts(shapely.get_parts(shape))
    is_line = shapely.get_type_id(parts) == shapely.GeometryType.LINESTRING
    lines = [*shapely.get_rings(parts), *parts[is_line]]
    xy, owners = shapely.get_coordinates(lines, return_index=True)
    return [line for line in np.split(xy, np.flatnonzero(np.diff(owners)) + 1) if len(line) > 1]


def grown(shape: Any, by_m: float) -> Any:
    return shape.buffer(by_m, cap_style="square", join_style="mitre", mitre_limit=2)


def sides_of(floor: Any) -> list[tuple[Pose, float]]:
    """Each with its length. The floor lies at a side's negative y."""
    ring = shapely.geometry.polygon.orient(floor.simplify(0.005), -1).exterior
    return list(polygon.edges(shapely.get_coordinates(ring)[:-1]))


def hatching(shape: Any, angles: Iterable[float], spacing_m: float) -> list[np.ndarray]:
    left, low, right, high = shape.bounds
    reach_m, found = math.hypot(right - left, high - low) / 2, []
    for angle in angles if not shape.is_empty else ():
        frame = Pose((left + right) / 2, (low + high) / 2, angle)
        across = np.arange(-reach_m, reach_m, spacing_m)
        ends = frame.apply(np.dstack(np.meshgrid([-reach_m, reach_m], across)))
        found += lines_of(shapely.multilinestrings(ends).intersection(shape))
    return found


def _dashes(line: np.ndarray, dash_m: float, dotted: bool) -> list[np.ndarray]:
    along = np.r_[0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum()]
    shares = [(0, 0.3, 0.6), (0.74, 0.8, 0.86)] if dotted else [(0, 0.33, 0.65)]
    spans = np.arange(0, along[-1], dash_m)[:, None, None] + dash_m * np.array(shares)
    return list(np.stack([np.interp(spans.reshape(-1, 3), along, axis) for axis in line.T], 2))
