"""A floor plan: where the walls are and where a robot can be."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry import limits
from discofloc_ros.core.geometry.distances import distance_to
from discofloc_ros.core.geometry.outside import outside_of_building
from discofloc_ros.core.geometry.pose import Pose

FREE, OCCUPIED, UNKNOWN = 0, 100, -1
# map_saver's thresholds, for the values in between that SLAM maps carry.
MAX_FREE, MIN_OCCUPIED = 25, 65
_ROUGH_M = 0.5
_UNKNOWN_GAP_M = 0.3
SPECK_M, _CLUTTER_M = 0.21, 0.9
_CLUTTERED_PER_M2, _FEWEST_CLUTTER = 0.03, 4
# Pillars whose sizes differ by less are of one kind.
ALIKE_M = 0.06


@dataclass(frozen=True, eq=False)
class FloorPlan:
    """`occupancy` is int8 (rows, columns) as in an OccupancyGrid: rows run along y.

    The plan frame has its origin at the outer corner of cell (0, 0).
    """

    occupancy: np.ndarray
    resolution_m: float
    plan_in_map: Pose = Pose()

    def __post_init__(self) -> None:
        limits.refuse_large_sheet(self.occupancy.shape, self.resolution_m)
        # An OccupancyGrid carries float32: a map must be the same from a file and from a topic.
        object.__setattr__(self, "resolution_m", float(f"{self.resolution_m:.6g}"))
        if not np.isfinite(self.plan_in_map).all():
            raise InputError("the map's origin is not finite")
        if not self.walls.any():
            raise InputError("the map has no walls: check its picture, `negate` and thresholds")
        if not self.free.any():
            raise InputError("the map has no free floor: check its picture and thresholds")
        pixel_m2 = self.resolution_m**2
        if np.count_nonzero(self.free) * pixel_m2 > limits.MAX_FLOOR_M2:
            outside = outside_of_building(self.walls, self.free, self.resolution_m, _ROUGH_M)
            floor_px = np.count_nonzero(self.free) - np.count_nonzero(outside)
            limits.refuse_large_floor(self.free.size, floor_px * pixel_m2)

    @cached_property
    def walls(self) -> np.ndarray:
        return self.occupancy >= MIN_OCCUPIED

    @cached_property
    def free(self) -> np.ndarray:
        return self.occupancy.astype(np.int8, copy=False).view(np.uint8) <= MAX_FREE

    @cached_property
    def floor(self) -> np.ndarray:
        """Free cells, less the blank paper around a drawn building."""
        return self.free & ~outside_of_building(self.walls, self.free, self.resolution_m)

    @cached_property
    def obstacles(self) -> np.ndarray:
        """What stops a ray: walls, and unknown areas too wide to be gaps between laser beams.

        A camera looks past specks such as chair legs, so they do not count.
        """
        unknown = (~self.free).astype(np.uint8)
        side = 2 * round(_UNKNOWN_GAP_M / 2 / self.resolution_m) + 1
        wide = cv2.morphologyEx(unknown, cv2.MORPH_OPEN, np.ones((side, side), np.uint8))
        return self.larger_than(SPECK_M, self.walls | (wide > 0))

    @cached_property
    def structure(self) -> np.ndarray:
        """The obstacles that rays are matched against.

        Small free-standing ones that are many and of many sizes are a laser map's chairs and bins,
        which a camera looks over and people move. Those that are few, or all alike, are pillars.
        Stray pixels are no obstacles, and so have no say in this.
        """
        extents_m = self.blobs(self.obstacles)[1][1:]
        small_m = np.sort(extents_m[extents_m <= _CLUTTER_M])
        alike = np.searchsorted(small_m, small_m + ALIKE_M) - np.arange(len(small_m))
        floor_m2 = self.floor.sum() * self.resolution_m**2
        if len(small_m) - alike.max(initial=0) < max(_FEWEST_CLUTTER, _CLUTTERED_PER_M2 * floor_m2):
            return self.obstacles
        return self.larger_than(_CLUTTER_M, self.obstacles)

    @property
    def wall_distance_m(self) -> np.ndarray:
        distance = distance_to(self.walls)
        distance *= self.resolution_m
        return distance

    @cached_property
    def fingerprint(self) -> str:
        """Equal for plans with the same walls and floor, wherever their origins are."""
        digest = hashlib.sha256(f"{self.occupancy.shape} {self.resolution_m}".encode())
        digest.update(np.packbits(self.walls).tobytes())
        digest.update(np.packbits(self.free).tobytes())
        return digest.hexdigest()

    def sample(self, raster: np.ndarray, xy_in_plan: np.ndarray) -> np.ndarray:
        """`raster` (rows, columns) at points (..., 2); its nearest edge for those outside."""
        cells = np.floor(xy_in_plan / self.resolution_m).astype(int)
        rows, columns = raster.shape
        return raster[cells[..., 1].clip(0, rows - 1), cells[..., 0].clip(0, columns - 1)]

    def resampled(self, raster: np.ndarray, cell_m: float) -> np.ndarray:
        """`raster` (rows, columns) at the centres of cells of `cell_m` that cover the sheet."""
        stride = cell_m / self.resolution_m
        centres = [(np.arange(np.ceil(round(n / stride, 6))) + 0.5) * stride for n in raster.shape]
        rows, columns = (np.floor(axis + 1e-6).astype(int) for axis in centres)
        return raster.take(rows, 0, mode="clip").take(columns, 1, mode="clip")

    def larger_than(self, extent_m: float, mask: np.ndarray) -> np.ndarray:
        """`mask` (rows, columns) without its connected parts of up to this size."""
        labels, extents_m = self.blobs(mask)
        return mask & (extents_m > extent_m)[labels]

    def blobs(self, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Labels (rows, columns) of the connected parts, and each label's longer side in metres."""
        _, labels, boxes, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
        return labels, boxes[:, 2:4].max(axis=1) * self.resolution_m
