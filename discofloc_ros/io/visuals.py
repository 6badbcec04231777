"""Pictures of what the localizer thinks, as RGB bytes."""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np

from discofloc_ros.core.estimate import Estimate, Update
from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.pose import Pose, UncertainPose
from discofloc_ros.core.matching.cells import CELL_M
from discofloc_ros.core.matching.grid import Grid
from discofloc_ros.core.matching.rays import Rays
from discofloc_ros.core.matching.volume import Volume
from discofloc_ros.core.perception.upright import upright_warp

GREEN, ORANGE, GREY, RED = (0, 150, 60), (245, 150, 0), (90, 90, 90), (225, 30, 30)
BLUE, BLACK = (20, 95, 245), (0, 0, 0)
Colour = tuple[int, int, int]
_FONT, _LEGEND_PX, _NARROWEST_LEGEND_PX = cv2.FONT_HERSHEY_SIMPLEX, 28, 600
_MOMENT_VIEW_SIZE, PLAN_SIZE = (560, 420), (640, 420)
MOMENT_SIZE = _MOMENT_VIEW_SIZE[0] + PLAN_SIZE[0], PLAN_SIZE[1] + _LEGEND_PX
_DECADES_SHOWN = 3


def brightness(probability: np.ndarray) -> np.ndarray:
    """0 to 1 on a logarithmic scale that ends at the peak."""
    relative = np.maximum(probability / probability.max(), 1e-30)
    return (1 + np.log10(relative) / _DECADES_SHOWN).clip(0)


def wall_line(frame: Frame, rays: Rays | None, size: tuple[int, int] = (400, 300)) -> np.ndarray:
    """The upright view, with the foot of each predicted wall and a band at the camera's height.

    The band is 40 cm tall, and shows the distance where the floor is out of the picture.
    """
    warp = upright_warp(frame.camera, frame.mount, size)
    image, view = warp(frame.image), warp.view
    if rays is None:
        return image
    columns = (view.width - 1) / 2 - view.focal_px * np.tan(rays.angles)
    pixels_per_m = view.focal_px / (rays.ranges_m() * np.cos(rays.angles))
    for below_m, colour in ((view.height_m, RED), (0.2, ORANGE), (-0.2, ORANGE)):
        line = np.stack([columns, view.horizon_row + below_m * pixels_per_m], 1)
        cv2.polylines(image, [line.round().astype(np.int32)], False, colour, 2, cv2.LINE_AA)
    return image


def with_legend(image: np.ndarray, px_per_m: float, entries: dict[str, Colour]) -> np.ndarray:
    """With a strip below it that holds a scale bar and these words."""
    width = max(image.shape[1], _NARROWEST_LEGEND_PX)
    bar_m = next((m for m in (1, 2, 5, 10, 20, 50) if m * px_per_m > width / 16), 100)
    strip, left = np.full((_LEGEND_PX, width, 3), 255, np.uint8), 8 + round(bar_m * px_per_m)
    cv2.rectangle(strip, (8, 11), (left - 1, 16), BLACK, cv2.FILLED)
    for text, colour in {f"{bar_m} m": BLACK, **entries}.items():
        _write(strip, text, left + 6, colour)
        left += cv2.getTextSize(text, _FONT, 0.5, 1)[0][0] + 20
    padding = (0, 0), (0, width - image.shape[1]), (0, 0)
    return np.vstack([np.pad(image, padding, constant_values=255), strip])


class PlanPicture:
    """The plan, and the robot's trail on it."""

    def __init__(self, grid: Grid, size: tuple[int, int], true_path: Sequence[Pose] = ()) -> None:
        """`size` is the width and height, without the legend."""
        plan, xy = grid.plan, grid.xy.cpu().numpy()
        low, high = xy.min(axis=0) - 0.3, xy.max(axis=0) + 0.3
        self._map_in_plan, self._size = plan.plan_in_map.inverse(), size
        self._px_per_m = float(min(size / (high - low)))
        self._corner = (low + high) / 2 + np.multiply(size, (-0.5, 0.5)) / self._px_per_m
        shades = np.select([plan.walls, plan.floor], [0, 255], 225).astype(np.uint8)
        self._paper = np.dstack([self._resampled(shades, plan.resolution_m, 225)] * 3)
        self._legend = {"searching": ORANGE, "localized": GREEN}
        for pose in true_path:
            cv2.circle(self._paper, self._pixel(pose), 2, GREY, cv2.FILLED, cv2.LINE_AA)
            self._legend["true path"] = GREY

    def note(self, estimate: Estimate) -> None:
        """Adds a dot, not a line, since an unsure pose jumps."""
        at, colour = self._pixel(estimate.base_in_map.pose), GREEN if estimate.localized else ORANGE
        cv2.circle(self._paper, at, 2, colour, cv2.FILLED, cv2.LINE_AA)

    def showing(self, volume: Volume, name: str, base_in_map: UncertainPose) -> np.ndarray:
        """With a probability map, an arrow for the robot, and the ellipse that holds 95%."""
        heat = self._resampled(brightness(volume.image()).astype(np.float32), CELL_M, 0)[..., None]
        image = (self._paper * (1 - heat * (1 - np.divide(BLUE, 255)))).astype(np.uint8)
        pose, covariance = base_in_map.pose, base_in_map.seen_from(self._map_in_plan).covariance
        variances, axes = np.linalg.eigh(covariance[:2, :2])
        half_axes = np.round(2.45 * np.sqrt(variances) * self._px_per_m).astype(int).tolist()
        angle = -math.degrees(math.atan2(axes[1, 0], axes[0, 0]))
        at, tip = self._pixel(pose), self._pixel(pose @ Pose(25 / self._px_per_m))
        cv2.ellipse(image, at, half_axes, angle, 0, 360, RED, 1, cv2.LINE_AA)
        cv2.arrowedLine(image, at, tip, RED, 2, cv2.LINE_AA, 0, 0.3)
        return with_legend(image, self._px_per_m, self._legend | {name: BLUE})

    def _pixel(self, pose_in_map: Pose) -> tuple[int, int]:
        offset = ((self._map_in_plan @ pose_in_map)[:2] - self._corner) * self._px_per_m
        return round(offset[0]), round(-offset[1])

    def _resampled(self, raster: np.ndarray, cell_m: float, outside: float) -> np.ndarray:
        scale, (left, top) = cell_m * self._px_per_m, self._corner * self._px_per_m
        if scale < 1:  # Averaging first keeps thin walls.
            raster = cv2.blur(raster, (round(1 / scale),) * 2)
        affine = np.array([[scale, 0, scale / 2 - left], [0, -scale, top - scale / 2]])
        return cv2.warpAffine(raster, affine, self._size, borderValue=(outside,))


def remembered(walls: np.ndarray, records: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Points (n, 2) on the walls, and an arrow for each keyframe's record. `size` is the most."""
    cameras = records["camera"]
    everything = np.vstack([walls, cameras[:, :2]])
    low, high = everything.min(axis=0) - 0.5, everything.max(axis=0) + 0.5
    px_per_m = float(min(size / (high - low)))
    image = np.full((math.ceil((high - low)[1] * px_per_m), size[0], 3), 255, np.uint8)

    def pixels(xy: np.ndarray) -> list[list[int]]:
        return ((xy - (low[0], high[1])) * (px_per_m, -px_per_m)).round().astype(int).tolist()

    for at in pixels(walls):
        cv2.circle(image, at, round(0.06 * px_per_m), BLACK, cv2.FILLED)
    tips = cameras[:, :2] + 14 / px_per_m * np.c_[np.cos(cameras[:, 2]), np.sin(cameras[:, 2])]
    legend = {"in doubt": RED, "seen once": ORANGE, "seen again": GREEN}
    for at, tip, passes in zip(
        pixels(cameras[:, :2]), pixels(tips), records["passes"], strict=True
    ):
        cv2.arrowedLine(
            image, at, tip, list(legend.values())[min(passes, 2)], 1, cv2.LINE_AA, 0, 0.3
        )
    return with_legend(image, px_per_m, legend)


def moment(frame: Frame, update: Update, plan: PlanPicture) -> np.ndarray:
    """Of MOMENT_SIZE: the image with its rays, beside the belief on a plan of PLAN_SIZE."""
    view = wall_line(frame, update.observation.rays, _MOMENT_VIEW_SIZE)
    caption = np.full((_LEGEND_PX, view.shape[1], 3), 255, np.uint8)
    _write(caption, "predicted walls: their foot in red, a 40 cm band in orange", 8, BLACK)
    belief = plan.showing(update.belief, "belief", update.base_in_map)
    return np.hstack([np.vstack([view, caption]), belief])


def _write(strip: np.ndarray, text: str, left_px: int, colour: Colour) -> None:
    cv2.putText(strip, text, (left_px, 19), _FONT, 0.5, colour, 1, cv2.LINE_AA)
