"""A calibrated lens, and where it sits on the robot."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.pose import Pose

# Columns: the optical axes (right, down, forward) in the body frame (forward, left, up).
OPTICAL_IN_BODY = np.array([[0.0, 0.0, 1.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0]])
# The first two are one model in OpenCV, which tells them apart by the count alone.
COEFFICIENT_COUNTS = {
    **dict.fromkeys(["plumb_bob", "rational_polynomial"], (0, 4, 5, 8, 12, 14)),
    "equidistant": (4,),
}
MAX_IMAGE_SIDE = 16384
HEIGHT_LIMITS_M = (0.05, 4.0)
# A full turn, rounded up. A larger angle was meant in degrees.
MAX_ANGLE = 6.3
MAX_TILT = math.radians(60)


@dataclass(frozen=True)
class Camera:
    """Intrinsics in pixels, with ROS's distortion models."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion_model: str = "plumb_bob"
    distortion: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if not np.isfinite([self.fx, self.fy, self.cx, self.cy, *self.distortion]).all():
            raise InputError("the calibration holds a number that is not finite")
        if self.fx <= 0 or self.fy <= 0:
            raise InputError("the camera is not calibrated: its focal length is not positive")
        if not (16 <= self.width <= MAX_IMAGE_SIDE and 16 <= self.height <= MAX_IMAGE_SIDE):
            raise InputError(
                f"the image size {self.width}x{self.height} is not within 16 to {MAX_IMAGE_SIDE}"
            )
        if not (0 < self.cx < self.width - 1 and 0 < self.cy < self.height - 1):
            raise InputError(
                f"the principal point ({self.cx:g}, {self.cy:g}) is outside the "
                f"{self.width}x{self.height} image"
            )
        counts = COEFFICIENT_COUNTS.get(self.distortion_model)
        if counts is None:
            raise InputError(
                f"the distortion model {self.distortion_model!r} is not one of "
                + ", ".join(COEFFICIENT_COUNTS)
            )
        if len(self.distortion) not in counts:
            raise InputError(
                f"{self.distortion_model} cannot have {len(self.distortion)} coefficients"
            )

    @classmethod
    def from_matrix(
        cls,
        width: int,
        height: int,
        matrix: Sequence[float],
        distortion_model: str = "plumb_bob",
        distortion: Sequence[float] = (),
    ) -> Camera:
        """`matrix` is ROS's K (9 numbers) or P (12), row by row."""
        (fx, _, cx), (_, fy, cy) = np.reshape(matrix, (3, -1))[:2, :3].tolist()
        lens = distortion_model, tuple(map(float, distortion))
        return cls(int(width), int(height), fx, fy, cx, cy, *lens)

    @classmethod
    def with_field_of_view(cls, width: int, height: int, horizontal: float) -> Camera:
        focal = width / 2 / math.tan(horizontal / 2)
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)

    @property
    def matrix(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], dtype=float)

    @property
    def field_of_view(self) -> float:
        """Horizontal, and without the distortion."""
        return 2 * math.atan(self.width / 2 / self.fx)

    def with_focal_scaled(self, factor: float) -> Camera:
        return replace(self, fx=self.fx * factor, fy=self.fy * factor)

    def check_fits(self, image: np.ndarray) -> None:
        height, width = image.shape[:2]
        if (width, height) != (self.width, self.height):
            raise InputError(
                f"the image is {width}x{height}, but the calibration is for "
                f"{self.width}x{self.height}"
            )

    def resized(self, width: int, height: int) -> Camera:
        across, down = width / self.width, height / self.height
        return replace(
            self,
            width=width,
            height=height,
            fx=self.fx * across,
            fy=self.fy * down,
            cx=(self.cx + 0.5) * across - 0.5,
            cy=(self.cy + 0.5) * down - 0.5,
        )

    def pixels_seen_by(
        self, pinhole: np.ndarray, size: tuple[int, int], optical_in_pinhole: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Where this lens shows each pixel of an ideal camera at the same place.

        `pinhole` is that camera's matrix and `size` its (width, height). Returns the pixels
        (height, width, 2) as x, y, and whether they are in the picture (height, width).
        """
        lens, coefficients = self._opencv_model()
        x, y = lens.initUndistortRectifyMap(
            self.matrix, coefficients, optical_in_pinhole, pinhole, size, cv2.CV_32FC1
        )
        inside = (x > -0.5) & (x < self.width - 0.5) & (y > -0.5) & (y < self.height - 0.5)
        column, row = np.meshgrid(np.arange(size[0]), np.arange(size[1]))
        rays = np.dstack([column, row, np.ones_like(row)]) @ np.linalg.inv(pinhole).T
        off_axis_cos = rays @ optical_in_pinhole[:, 2] / np.linalg.norm(rays, axis=2)
        return np.dstack([x, y]), inside & (off_axis_cos > math.cos(self._fold_angle()))

    def _opencv_model(self) -> tuple[Any, np.ndarray]:
        lens = cv2.fisheye if self.distortion_model == "equidistant" else cv2
        return lens, np.array(self.distortion or (0, 0, 0, 0), float)

    def _fold_angle(self) -> float:
        """The angle off the axis past which the distortion polynomial turns back on itself."""
        angles = np.radians(np.arange(90.0))
        rays = np.stack([np.tan(angles), np.zeros(90), np.ones(90)], axis=1)[:, None]
        lens, coefficients = self._opencv_model()
        pixels = lens.projectPoints(rays, np.zeros(3), np.zeros(3), self.matrix, coefficients)[0]
        outwards = np.diff(pixels[:, 0, 0]) > 0
        return float(angles[np.cumprod(outwards).sum()])


@dataclass(frozen=True)
class Mount:
    """The camera's body frame in a base frame on the floor: R = Rz(yaw) Ry(pitch) Rx(roll)."""

    x: float = 0.0
    y: float = 0.0
    z: float = 1.0
    roll: float = 0.0
    pitch: float = 0.0
    yaw: float = 0.0

    def __post_init__(self) -> None:
        if not np.isfinite([self.x, self.y, self.z, self.roll, self.pitch, self.yaw]).all():
            raise InputError("the camera's mount holds a number that is not finite")
        for name in ("roll", "pitch", "yaw"):
            if abs(getattr(self, name)) > MAX_ANGLE:
                raise InputError(f"{name} is {getattr(self, name):g}: it must be in radians")
        low, high = HEIGHT_LIMITS_M
        if not low <= self.z <= high:
            raise InputError(
                f"the camera is {self.z:.2f} m above the floor, not within {low} to {high} m"
            )
        if math.cos(self.pitch) < math.cos(MAX_TILT):
            raise InputError(
                f"the camera's pitch is {self.pitch:.2f} rad: it must look within "
                f"{math.degrees(MAX_TILT):.0f}° of the horizon to see walls"
            )

    @classmethod
    def from_optical(cls, xyz: np.ndarray, optical_in_base: np.ndarray) -> Mount:
        """From the position (3,) and rotation (3, 3) of the camera's optical frame."""
        body = optical_in_base @ OPTICAL_IN_BODY.T
        # SciPy would print a warning for a camera that looks straight up, which is refused.
        roll = math.atan2(body[2, 1], body[2, 2])
        pitch = math.atan2(-body[2, 0], math.hypot(body[0, 0], body[1, 0]))
        x, y, z = map(float, xyz)
        return cls(x, y, z, roll, pitch, math.atan2(body[1, 0], body[0, 0]))

    @property
    def camera_in_base(self) -> Pose:
        """The point on the floor under the camera, facing where it looks."""
        return Pose(self.x, self.y, self.yaw)

    @property
    def without_place(self) -> Mount:
        """The height and tilt, which alone shape an upright view; rounded to serve as a key."""
        return Mount(z=round(self.z, 3), roll=round(self.roll, 4), pitch=round(self.pitch, 4))

    @property
    def optical_in_base(self) -> np.ndarray:
        """(3, 3)."""
        body_in_base = Rotation.from_euler("xyz", [self.roll, self.pitch, self.yaw])
        return body_in_base.as_matrix() @ OPTICAL_IN_BODY

    @property
    def optical_in_level(self) -> np.ndarray:
        """(3, 3): the optical frame in the optical frame of a level camera of the same heading."""
        body_in_level = Rotation.from_euler("xy", [self.roll, self.pitch])
        return OPTICAL_IN_BODY.T @ body_in_level.as_matrix() @ OPTICAL_IN_BODY
