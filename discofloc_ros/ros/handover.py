"""What the executor's thread and the worker's hand to each other."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from discofloc_ros.core.estimate import Estimate, Update
from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.pose import Pose, UncertainPose


@dataclass(frozen=True)
class Result:
    """The estimate at one image, whose exact stamp is kept. `update` is the newest, and
    `is_update` says whether this image made it. If the frame's odometry `is_reckoned` from the
    images, nothing has published it yet. `warnings` are about the run as a whole. `keyframes` are
    the memory's records.
    """

    frame: Frame
    stamp_ns: int
    estimate: Estimate
    update: Update
    is_update: bool
    is_reckoned: bool = False
    warnings: tuple[str, ...] = ()
    keyframes: np.ndarray | None = None


@dataclass(frozen=True)
class Seed:
    """A pose to start from, and what odometry read there if that is known.

    One that `is_configured` is only a habit, and gives way to a saved pose whose view is seen.
    """

    base_in_map: UncertainPose
    base_in_odom: Pose | None
    is_configured: bool = False
