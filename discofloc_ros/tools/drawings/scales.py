"""The scales that a drawing is likely to have, as options to suggest."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from discofloc_ros.tools.drawings.sheet import MAX_SHEET_M2, Box

UNITS_M = {"mm": 0.001, "cm": 0.01, "m": 1.0, "in": 0.0254, "ft": 0.3048}
BY_UNITS = {f"--units {name}": unit_m for name, unit_m in UNITS_M.items()}
# 1:48 and 1:96 are a quarter and an eighth of an inch to the foot.
_RATIOS = 20, 48, 50, 96, 100, 200, 250, 500
_LONGER_SIDE_M, _USUAL_SIDE_M, _MOST_SHOWN = (4, 600), 35, 5
_DOOR_LEAF_M, _FEWEST_DOORS = (0.55, 1.25), 3


def by_ratio(paper_m: float, suffix: str = "") -> dict[str, float]:
    """Options, each with the metres that it gives a unit which is `paper_m` long on paper."""
    return {f"--scale 1:{ratio}{suffix}": ratio * paper_m for ratio in _RATIOS}


def unit_of_doors(swing_radii: Sequence[float]) -> str | None:
    """The one unit, if any, in which a drawing's quarter circles are the swings of doors."""
    radii_m = np.outer(list(UNITS_M.values()), swing_radii)
    counts = ((radii_m > _DOOR_LEAF_M[0]) & (radii_m < _DOOR_LEAF_M[1])).sum(axis=1)
    second, first = np.sort(counts)[-2:]
    return list(UNITS_M)[counts.argmax()] if first >= _FEWEST_DOORS and not second else None


def suggestions(extent: Box, options: Mapping[str, float]) -> str:
    """A line for each of the options that gives a plausible size."""
    sides = np.subtract(extent[2:], extent[:2])
    sizes_m = {option: sides * unit_m for option, unit_m in options.items()}
    plausible = [
        option
        for option, size_m in sizes_m.items()
        if _LONGER_SIDE_M[0] <= size_m.max() <= _LONGER_SIDE_M[1] and size_m.prod() <= MAX_SHEET_M2
    ]
    plausible.sort(key=lambda option: abs(np.log(sizes_m[option].max() / _USUAL_SIDE_M)))
    return "".join(
        f"\n  {option} makes the drawing {sizes_m[option][0]:.1f} m by {sizes_m[option][1]:.1f} m"
        for option in sorted(plausible[:_MOST_SHOWN], key=options.__getitem__)
    )
