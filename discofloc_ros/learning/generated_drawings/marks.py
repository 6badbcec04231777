"""What a drawing is made of, in metres of the building."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
import shapely

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io.vectors import Mark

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

    def stroke(self, *lines: Any, dash_m: float = 0.0) -> None:
        placed = [self.frame.apply(np.array(line, float)) for line in lines]
        if dash_m:
            placed = [dash for line in placed for dash in _dashes(line, dash_m)]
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


def box(left: float, low: float, right: float, high: float) -> np.ndarray:
    return np.array([(left, low), (right, low), (right, high), (left, high), (left, low)])


def arc(centre: Sequence[float], radius_m: Any, start: float = 0, end: float = math.tau) -> Any:
    """(n, 2); two radii give an ellipse."""
    angles = np.linspace(start, end, 5 + round(5 * abs(end - start)))
    return np.stack([np.cos(angles), np.sin(angles)], 1) * radius_m + centre


def lines_of(shape: Any) -> list[np.ndarray]:
    """The rings of a shapely geometry's polygons, and its lines."""
    parts = shapely.get_parts(shapely.get_parts(shape))
    lines = [part for part in parts if part.geom_type == "LineString"]
    found = [shapely.get_coordinates(line) for line in (*shapely.get_rings(parts), *lines)]
    return [line for line in found if len(line) > 1]


def hatching(shape: Any, angles: Iterable[float], spacing_m: float) -> list[np.ndarray]:
    left, low, right, high = shape.bounds
    reach_m, found = math.hypot(right - left, high - low) / 2, []
    for angle in angles if not shape.is_empty else ():
        frame = Pose((left + right) / 2, (low + high) / 2, angle)
        across = np.arange(-reach_m, reach_m, spacing_m)
        ends = frame.apply(np.array([[(-reach_m, y), (reach_m, y)] for y in across]))
        found += lines_of(shapely.multilinestrings(ends).intersection(shape))
    return found


def _dashes(line: np.ndarray, dash_m: float) -> list[np.ndarray]:
    along = np.r_[0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum()]
    cuts = itertools.pairwise(np.arange(0, along[-1] + dash_m, dash_m))
    spans = (np.linspace(start, end - 0.35 * dash_m, 3) for start, end in cuts)
    return [np.stack([np.interp(span, along, axis) for axis in line.T], 1) for span in spans]
