"""Pictures of what the localizer thinks, as RGB bytes."""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np

from discofloc_ros.frame import Frame
from discofloc_ros.geometry.pose import Pose, UncertainPose
from discofloc_ros.matching.grid import CELL_M
from discofloc_ros.matching.volume import Volume
from discofloc_ros.perception.rays import Rays
from discofloc_ros.perception.upright import upright_warp

GREEN, ORANGE, GREY, RED = (0, 150, 60), (245, 150, 0), (90, 90, 90), (225, 30, 30)
BLUE = 20, 95, 245
_VIEW_SIZE = 400, 300
_DECADES_SHOWN = 3


def brightness(probability: np.ndarray) -> np.ndarray:
    """0 to 1 on a logarithmic scale that ends at the peak."""
    relative = np.maximum(probability / probability.max(), 1e-30)
    return (1 + np.log10(relative) / _DECADES_SHOWN).clip(0)


def wall_line(frame: Frame, rays: Rays) -> np.ndarray:
    """The upright view, with the foot of each predicted wall and a band at the camera's height.

    The band is 40 cm tall, and shows the distance where the floor is out of the picture.
    """
    warp = upright_warp(frame.camera, frame.mount, _VIEW_SIZE)
    image, view = warp(frame.image), warp.view
    columns = (view.width - 1) / 2 - view.focal_px * np.tan(rays.angles)
    pixels_per_m = view.focal_px / (rays.ranges_m() * np.cos(rays.angles))
    for below_m, colour in ((view.height_m, RED), (0.2, ORANGE), (-0.2, ORANGE)):
        line = np.stack([columns, view.horizon_row + below_m * pixels_per_m], 1)
        cv2.polylines(image, [line.round().astype(np.int32)], False, colour, 2, cv2.LINE_AA)
    return image


class PlanPicture:
    """A probability map over the plan, cut to the floor, to draw paths and poses on."""

    def __init__(self, volume: Volume, size: tuple[int, int]) -> None:
        """`size` is the largest width and height."""
        plan, xy = volume.grid.plan, volume.grid.xy.cpu().numpy()
        self._map_in_plan = plan.plan_in_map.inverse()
        low, high = xy.min(axis=0) - 0.5, xy.max(axis=0) + 0.5
        self._px_per_m = float(min(size / (high - low)))
        self._corner = np.array([low[0], high[1]])
        self._size = tuple(np.round((high - low) * self._px_per_m).astype(int).tolist())
        shades = np.select([plan.walls, plan.floor], [0, 255], 225).astype(np.uint8)
        paper = self._resampled(shades, plan.resolution_m, 225)[..., None] / 255
        heat = self._resampled(brightness(volume.image()).astype(np.float32), CELL_M, 0)[..., None]
        self.image = (paper * (255 - heat * np.subtract(255, BLUE))).astype(np.uint8)

    def path(self, poses_in_map: Sequence[Pose], colour: tuple[int, int, int]) -> None:
        """Dots, since an unsure pose jumps."""
        for pose in poses_in_map:
            cv2.circle(self.image, self._pixel(pose), 2, colour, -1, cv2.LINE_AA)

    def robot(self, base_in_map: UncertainPose, colour: tuple[int, int, int]) -> None:
        """An arrow, and the ellipse that holds 95%."""
        pose, tip = base_in_map.pose, base_in_map.pose @ Pose(25 / self._px_per_m)
        variances, axes = np.linalg.eigh(
            base_in_map.seen_from(self._map_in_plan).covariance[:2, :2]
        )
        half_axes = np.round(2.45 * np.sqrt(variances) * self._px_per_m).astype(int).tolist()
        angle = -math.degrees(math.atan2(axes[1, 0], axes[0, 0]))
        cv2.ellipse(self.image, self._pixel(pose), half_axes, angle, 0, 360, colour, 1, cv2.LINE_AA)
        cv2.arrowedLine(
            self.image, self._pixel(pose), self._pixel(tip), colour, 2, cv2.LINE_AA, 0, 0.3
        )

    def with_legend(self, entries: dict[str, tuple[int, int, int]]) -> np.ndarray:
        strip, left = np.full((28, self._size[0], 3), 255, np.uint8), 8
        cv2.line(strip, (left, 14), (left + round(self._px_per_m), 14), (0, 0, 0), 2)
        left += round(self._px_per_m) + 6
        for text, colour in {"1 m": (0, 0, 0), **entries}.items():
            cv2.putText(
                strip, text, (left, 19), cv2.FONT_HERSHEY_SIMPLEX, 0.5, colour, 1, cv2.LINE_AA
            )
            left += cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.5, 1)[0][0] + 20
        return np.vstack([self.image, strip])

    def _pixel(self, pose_in_map: Pose) -> tuple[int, int]:
        offset = ((self._map_in_plan @ pose_in_map)[:2] - self._corner) * self._px_per_m
        return round(offset[0]), round(-offset[1])

    def _resampled(self, raster: np.ndarray, cell_m: float, outside: float) -> np.ndarray:
        scale, (left, top) = cell_m * self._px_per_m, self._corner * self._px_per_m
        if scale < 1:  # Averaging first keeps thin walls.
            raster = cv2.blur(raster, (round(1 / scale),) * 2)
        affine = np.array([[scale, 0, scale / 2 - left], [0, -scale, top - scale / 2]])
        return cv2.warpAffine(raster, affine, self._size, borderValue=(outside,))
