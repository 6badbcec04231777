"""One draughtsman's habits."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from discofloc_ros.learning.generated_drawings.marks import pick

WALL_FILLS = "solid", "hollow", "hatched", "grey", "crossed", "line"
_SHARES = 0.24, 0.3, 0.18, 0.12, 0.08, 0.08


@dataclass(frozen=True)
class Style:
    """Greys run from 0, which is black. `furniture_fill` is None for outlines alone."""

    outer_fill: str
    inner_fill: str
    wall_pen_m: float
    fine_pen_m: float
    wall_grey: int
    fine_grey: int
    furniture_fill: int | None
    furniture_per_m2: float
    text_m: float

    @classmethod
    def random(cls, rng: np.random.Generator, fill: str | None = None) -> Style:
        """With `fill`, all walls are of that one of `WALL_FILLS`."""
        outer = inner = fill or str(rng.choice(WALL_FILLS, p=_SHARES))
        if not fill and outer != "line" and rng.random() < 0.2:
            inner = pick(rng, *WALL_FILLS[:-1])
        wall_pen_m = rng.uniform(0.028, 0.06) if outer == "line" else rng.uniform(0.01, 0.045)
        alike = outer != "line" and rng.random() < 0.4
        wall_grey = pick(rng, 0, 0, int(rng.integers(110)))
        return cls(
            outer,
            inner,
            wall_pen_m,
            min(wall_pen_m, 0.035) if alike else max(0.006, wall_pen_m * rng.uniform(0.3, 0.6)),
            wall_grey,
            wall_grey if alike or rng.random() < 0.5 else int(rng.integers(wall_grey, 180)),
            pick(rng, None, None, 255, 255, int(rng.integers(wall_grey + 90, 245))),
            pick(rng, 0.0, 0.15, 0.3, 0.6, 1.0) * (0.3 if outer == "line" else 1),
            float(np.exp(rng.uniform(np.log(0.13), np.log(0.5)))),
        )
