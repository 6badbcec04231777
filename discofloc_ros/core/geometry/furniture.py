"""Whether a map shows furniture, as a laser's does, or walls only, as a drawn plan does."""

from __future__ import annotations

import cv2
import numpy as np

from discofloc_ros.core.geometry.floor_plan import ALIKE_M, SPECK_M, FloorPlan

_FEWEST_LEGS_PER_M2 = 0.03
_THINNEST_M, _LONGEST_M, _LEAST_SHARE_OF_THE_OUTLINE = 0.35, 8.0, 0.03
_WIDEST_PILLAR_M, _FEWEST_PILLARS = 1.5, 4


def shows_furniture(plan: FloorPlan) -> bool:
    """It takes both many legs and some solid islands, since dirt and lettering are no islands, and
    pillars have no legs. In doubt the answer is no, which does less harm.
    """
    beside_the_floor = _grown(plan.floor)
    return _has_legs(plan, beside_the_floor) and _has_islands(plan, beside_the_floor)


def _has_legs(plan: FloorPlan, beside_the_floor: np.ndarray) -> bool:
    """The studs that mark a stair stand among unknown cells, and do not count."""
    labels, extents_m = plan.blobs(plan.walls)
    specks = np.setdiff1d(
        labels[plan.walls & beside_the_floor], labels[plan.walls & _grown(~plan.free & ~plan.walls)]
    )
    floor_m2 = np.count_nonzero(plan.floor) * plan.resolution_m**2
    return bool((extents_m[specks] <= SPECK_M).sum() > _FEWEST_LEGS_PER_M2 * floor_m2)


def _has_islands(plan: FloorPlan, beside_the_floor: np.ndarray) -> bool:
    labels, extents_m = plan.blobs(plan.obstacles)
    side = round(_THINNEST_M / plan.resolution_m) | 1
    thick = cv2.morphologyEx(plan.obstacles.view(np.uint8), cv2.MORPH_OPEN, np.ones((side, side)))
    outline = plan.obstacles & beside_the_floor
    cells = np.bincount(labels[outline & (thick > 0)], minlength=len(extents_m))
    cells[extents_m > _LONGEST_M] = 0
    cells[labels[plan.obstacles & _grown(plan.free & ~plan.floor)]] = 0
    cells[np.r_[labels[0], labels[-1], labels[:, 0], labels[:, -1]]] = 0
    small = np.flatnonzero((cells > 0) & (extents_m <= _WIDEST_PILLAR_M))
    sizes_m = np.sort(extents_m[small])
    first, end = (np.searchsorted(sizes_m, extents_m[small] + m) for m in (-ALIKE_M, ALIKE_M))
    cells[small[end - first >= _FEWEST_PILLARS]] = 0
    return bool(cells.sum() > _LEAST_SHARE_OF_THE_OUTLINE * np.count_nonzero(outline))


def _grown(mask: np.ndarray) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), np.ones((3, 3))) > 0
