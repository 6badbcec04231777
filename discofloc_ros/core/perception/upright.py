"""Any camera's image as a level pinhole camera would have taken it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from scipy import ndimage

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.camera import Camera, Mount

MAX_HALF_WIDTH = math.tan(math.radians(56))
MIN_HALF_WIDTH = math.tan(math.radians(8))
_PROBE_HALF_LENGTH, _PROBE_FOCAL = 1200, 400.0


@dataclass(frozen=True)
class View:
    """A level pinhole camera with square pixels, whose axis meets the middle column."""

    width: int
    height: int
    focal_px: float
    horizon_row: float
    height_m: float

    @classmethod
    def of_extent(cls, extent: Sequence[float], size: tuple[int, int]) -> View:
        half_width, top, _, height_m = extent
        focal = size[0] / 2 / half_width
        return cls(*size, focal, -0.5 - top * focal, height_m)

    @property
    def matrix(self) -> np.ndarray:
        focal, middle = self.focal_px, (self.width - 1) / 2
        return np.array([[focal, 0, middle], [0, focal, self.horizon_row], [0, 0, 1]])

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """What the network is told: half width, top and bottom as tangents, and the height."""
        return (
            self.width / 2 / self.focal_px,
            (-0.5 - self.horizon_row) / self.focal_px,
            (self.height - 0.5 - self.horizon_row) / self.focal_px,
            self.height_m,
        )

    def shares_of(self, points: np.ndarray) -> np.ndarray:
        """Where points (n, 3) in the optical frame appear, as shares of width and height (n, 2)."""
        return (points @ self.matrix[:2].T / points[:, 2:] + 0.5) / (self.width, self.height)

    def sample(self, layer: np.ndarray, points: np.ndarray) -> np.ndarray:
        """(n,): a `layer` (rows, columns) that spans the view, where points (n, 3) appear."""
        cells = self.shares_of(points)[:, ::-1] * layer.shape - 0.5
        return ndimage.map_coordinates(layer, cells.T, order=1, mode="nearest")

    def column_angles(self, count: int) -> np.ndarray:
        """Bearings (count,) of equal strips of the image, from left (positive) to right."""
        return np.arctan((1 - (2 * np.arange(count) + 1) / count) * self.extent[0])


class UprightWarp:
    """Undistorts and levels one camera's images into a `View` of a given size."""

    def __init__(self, camera: Camera, mount: Mount, size: tuple[int, int]) -> None:
        self.view = _widest_view(camera, mount, size)
        self._camera = camera
        # Shrinking first keeps a large image from aliasing.
        shrink = min(1.0, 1.2 * self.view.focal_px / min(camera.fx, camera.fy))
        self._shrunk = max(16, round(camera.width * shrink)), max(16, round(camera.height * shrink))
        self._pixels, self.valid = camera.resized(*self._shrunk).pixels_seen_by(
            self.view.matrix, size, mount.optical_in_level
        )

    def __call__(self, image: np.ndarray, smooth: bool = True) -> np.ndarray:
        """`image` (camera height, camera width, ...) in the view; zero where the lens is blind."""
        self._camera.check_fits(image)
        shrinking = cv2.INTER_AREA if smooth else cv2.INTER_NEAREST_EXACT
        while smooth and _is_worth_halving(image, self._shrunk):
            image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        upright = cv2.remap(
            cv2.resize(image, self._shrunk, interpolation=shrinking),
            self._pixels[..., 0],
            self._pixels[..., 1],
            cv2.INTER_LINEAR if smooth else cv2.INTER_NEAREST,
            borderMode=cv2.BORDER_REPLICATE,
        )
        upright[~self.valid] = 0
        return upright


def _is_worth_halving(image: np.ndarray, size: tuple[int, int]) -> bool:
    """OpenCV halves many times as fast as it shrinks by any other factor."""
    rows, columns = image.shape[:2]
    return columns > 2.4 * size[0] and rows % 2 == columns % 2 == 0


def upright_warp(camera: Camera, mount: Mount, size: tuple[int, int]) -> UprightWarp:
    """The warp, made anew only when the lens or the tilt changes."""
    return _cached_warp(camera, mount.without_place, size)


_cached_warp = lru_cache(maxsize=4)(UprightWarp)


def _widest_view(camera: Camera, mount: Mount, size: tuple[int, int]) -> View:
    """The view that the lens fills from side to side, as near the horizon as it allows."""
    width, height = size
    axis = math.tan(mount.pitch)
    left, right = _reach(camera, mount, axis, sideways=True)
    half_width = min(left, right, MAX_HALF_WIDTH)
    if half_width < MIN_HALF_WIDTH:
        raise InputError("the calibration leaves less than 8° of view on one side of the lens")
    up, down = _reach(camera, mount, axis, sideways=False)
    half_height = half_width * height / width
    highest, lowest = axis - up + half_height, axis + down - half_height
    middle = min(max(0.0, highest), lowest) if highest < lowest else (highest + lowest) / 2
    focal = width / 2 / half_width
    return View(width, height, focal, (height - 1) / 2 - middle * focal, mount.z)


def _reach(camera: Camera, mount: Mount, axis: float, sideways: bool) -> tuple[float, float]:
    """How far the picture goes to both sides of the optical axis, as tangents of a level view."""
    half, focal = _PROBE_HALF_LENGTH, _PROBE_FOCAL
    column, row = (half, 0) if sideways else (0, half)
    probe = np.array([[focal, 0, column], [0, focal, row - axis * focal], [0, 0, 1]])
    size = 2 * column + 1, 2 * row + 1
    seen = camera.pixels_seen_by(probe, size, mount.optical_in_level)[1].ravel()
    return float(seen[:half].sum() / focal), float(seen[half + 1 :].sum() / focal)
