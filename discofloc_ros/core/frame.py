"""One image with all that is known about it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from discofloc_ros.core.geometry.camera import Camera, Mount
from discofloc_ros.core.geometry.pose import Pose


@dataclass(frozen=True)
class Frame:
    """`image` is RGB bytes (height, width, 3). `base_in_odom` is at the instant of the image.

    A `hand_held` camera sways, so visual odometry finds its tilt and refines its focal length.
    """

    image: np.ndarray
    camera: Camera
    mount: Mount
    base_in_odom: Pose = Pose()
    stamp_s: float = 0.0
    hand_held: bool = False

    @property
    def camera_in_odom(self) -> Pose:
        return self.base_in_odom @ self.mount.camera_in_base
