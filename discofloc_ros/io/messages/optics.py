"""A camera's lens and mount, from sensor_msgs/CameraInfo and TF or from settings."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.camera import HEIGHT_LIMITS_M, Camera, Mount
from discofloc_ros.core.settings import CameraSettings
from discofloc_ros.io.calibration import camera_of, read_camera, typed_mount
from discofloc_ros.io.messages.transforms import frame_name

COMPRESSED_SUFFIX = "/compressed"


def info_topic_of(image_topic: str) -> str:
    """The image's sibling, as in image_transport."""
    namespace, slash, _ = image_topic.removesuffix(COMPRESSED_SUFFIX).rpartition("/")
    return f"{namespace}{slash}camera_info"


class Optics:
    def __init__(self, settings: CameraSettings, image_topic: str) -> None:
        name = image_topic.removesuffix(COMPRESSED_SUFFIX).rpartition("/")[2]
        auto = settings.image_geometry == "auto" and "rect" in name.split("_")
        self._rectified = auto or settings.image_geometry == "rectified"
        self._base_height_m = settings.base_height
        self.camera: Camera | None = None
        self.info_frame = ""
        self.needs_info = not settings.camera_calibration
        if settings.camera_calibration:
            raw_topic = image_topic.removesuffix(COMPRESSED_SUFFIX)
            self.camera = read_camera(Path(settings.camera_calibration), self._rectified, raw_topic)
        self._given_mount = None
        if settings.camera_mount is not None:
            x, y, z, roll, pitch, yaw = settings.camera_mount
            self._given_mount = typed_mount([x, y, self._above_floor_m(z), roll, pitch, yaw])

    def take_info(self, info: Any) -> None:
        """A message that cannot be used leaves the last good lens in place."""
        self.camera = camera_of(info, self._rectified)
        self.info_frame = frame_name(info.header.frame_id)

    def mount(self, look_up_optical_in_base: Callable[[], np.ndarray]) -> Mount:
        """TF is asked, for a matrix (4, 4), only if the settings give no mount."""
        if self._given_mount is not None:
            return self._given_mount
        matrix = look_up_optical_in_base()
        x, y, z = matrix[:3, 3]
        xyz = np.array([x, y, self._above_floor_m(z)])
        try:
            return Mount.from_optical(xyz, matrix[:3, :3])
        except InputError as error:
            raise InputError(
                f"{error}. The image's frame_id must be an optical frame, with z forward"
            ) from error

    def _above_floor_m(self, above_base_m: float) -> float:
        height_m, (low, high) = above_base_m + self._base_height_m, HEIGHT_LIMITS_M
        if not low <= height_m <= high:
            raise InputError(
                f"the camera would be {height_m:.2f} m above the floor, not within {low} to "
                f"{high} m: set base_height to the height of the base frame above the floor"
            )
        return height_m
