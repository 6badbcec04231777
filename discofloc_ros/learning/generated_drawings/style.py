"""One draughtsman's habits."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from discofloc_ros.learning.generated_drawings.marks import pick, spread

WALL_FILLS = "solid", "hollow", "hatched", "grey", "crossed", "line"
_SHARES = 0.27, 0.33, 0.12, 0.11, 0.08, 0.09


@dataclass(frozen=True)
class Style:
    """Greys run from 0, which is black. `furniture_fill` is None for outlines alone.

    Some inner walls are lighter partitions, of `light_fill`.
    """

    outer_fill: str
    inner_fill: str
    light_fill: str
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
        outer = inner = light = fill or str(rng.choice(WALL_FILLS, p=_SHARES))
        if not fill and outer != "line":
            inner = pick(rng, *WALL_FILLS[:-1]) if rng.random() < 0.3 else outer
            light = pick(rng, inner, inner, "line", "line", "hollow", pick(rng, *WALL_FILLS))
        wall_pen_m = spread(rng, 0.028, 0.09) if outer == "line" else spread(rng, 0.01, 0.055)
        alike = outer != "line" and rng.random() < 0.5
        wall_grey = pick(rng, 0, 0, int(rng.integers(125)))
        tint = int(rng.integers(wall_grey + 80, 245))
        return cls(
            outer,
            inner,
            light,
            wall_pen_m,
            min(wall_pen_m, 0.04) if alike else max(0.006, wall_pen_m * rng.uniform(0.3, 0.6)),
            wall_grey,
            wall_grey if alike or rng.random() < 0.5 else int(rng.integers(wall_grey, 190)),
            pick(rng, None, None, 255, 255, tint, tint),
            pick(rng, 0.0, 0.1, 0.3, 0.6, 1.0, 1.3) * (0.3 if outer == "line" else 1),
            spread(rng, 0.13, 0.65),
        )
