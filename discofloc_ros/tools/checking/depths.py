"""What the network and the corners together say of a drive: its rays, and its true scale."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from discofloc_ros.core.constants import Constants
from discofloc_ros.core.frame import Frame
from discofloc_ros.core.front_end import FrontEnd
from discofloc_ros.core.geometry.pose import NO_STEP
from discofloc_ros.core.matching.rays import fuse
from discofloc_ros.core.measurement import Measurement
from discofloc_ros.core.odometry.bundle import Vote
from discofloc_ros.core.odometry.landmarks import log_scale_of
from discofloc_ros.core.odometry.parallax import Parallax
from discofloc_ros.core.perception.prediction import Prediction, Predictor
from discofloc_ros.core.settings import Settings
from discofloc_ros.core.tracking.hypothesis import Observation
from discofloc_ros.core.tracking.motion import camera_step, novelty
from discofloc_ros.core.trouble import Trouble

# Some 60 m of driving.
_MOST_UPDATES = 240
_SHARP_SIGMA, _LEAST_TANGENT, _FLOOR_SLACK, _NUDGE, _MOST_SLOPE = 0.15, 0.08, 0.25, 0.14, 0.4
# The floor is a peak among the corners' heights, which holds this share of them within 5%.
_FEWEST_ON_THE_FLOOR, _LEAST_SHARE, _PEAK_SIGMA = 150, 0.2, 0.025


@dataclass
class Drive:
    """Each of the `updates` says too whether the robot may have been carried before it.

    The logs are of what parallax measured in the wheels' metres: over the network's depths for each
    image, and over the camera's height for each corner on the floor. `steps` has the metres and
    radians between images, and `troubles` counts images. `last` is the front end's last frame.
    `wall_shares` says how much of each image's horizon the network takes for bare wall.
    """

    updates: list[tuple[Observation, bool]] = field(default_factory=list)
    log_depths: list[float] = field(default_factory=list)
    log_heights: list[float] = field(default_factory=list)
    wall_shares: list[float] = field(default_factory=list)
    troubles: Counter[Trouble | None] = field(default_factory=Counter)
    steps: list[tuple[float, float]] = field(default_factory=list)
    last: Frame | None = None

    @property
    def log_height(self) -> Vote | None:
        """The log of the camera's height in the wheels' metres, over the stated one."""
        if len(self.log_heights) < _FEWEST_ON_THE_FLOOR:
            return None
        tried = np.arange(-1, 1, _PEAK_SIGMA / 5)
        apart = (np.array(self.log_heights) - tried[:, None]) / _PEAK_SIGMA
        peak = np.exp(-0.5 * apart**2).sum(axis=1).argmax()
        share = (np.abs(apart[peak]) < 2).mean()
        return Vote(tried[peak], _PEAK_SIGMA / 2 / share) if share > _LEAST_SHARE else None


def measured(
    frames: Iterable[Frame], predictor: Predictor, settings: Settings, constants: Constants
) -> Drive:
    front_end, drive = FrontEnd(predictor, settings), Drive()
    before: Measurement | None = None
    for frame in frames:
        now = front_end.measure(frame)
        then, drive.last = (drive.last or front_end.frame).base_in_odom, front_end.frame
        drive.steps.append((then.distance_to(now.base_in_odom), then.angle_to(now.base_in_odom)))
        drive.troubles[now.trouble] += 1
        if now.depths is None:
            continue
        prediction, parallax, rays = now.depths.prediction, now.depths.parallax, None
        if prediction is not None:
            rays = fuse(prediction.view, prediction, parallax, constants.rays)
            drive.log_depths += filter(None, [log_scale_of(prediction, parallax)])
            drive.wall_shares.append(_wall_share(prediction))
            drive.log_heights += _floor_in(prediction, parallax)
        step = camera_step(before, now, settings, constants.motion) if before else NO_STEP
        weight = novelty(step.pose, constants.evidence) if before else 1.0
        drive.updates.append((Observation(step, rays, weight), now.doubt.cut))
        before = now
        if len(drive.updates) == _MOST_UPDATES:
            break
    return drive


def _wall_share(prediction: Prediction) -> float:
    half_width = prediction.view.extent[0]
    horizon = np.linspace((-half_width, 0, 1), (half_width, 0, 1), 20)
    return float(prediction.view.sample(prediction.on_map[0], horizon).mean())


def _floor_in(prediction: Prediction, parallax: Parallax) -> list[float]:
    """The corners that the network puts on a level surface, about where the floor should be."""
    view, points = prediction.view, parallax.points[parallax.sigma < _SHARP_SIGMA]
    points = points[points[:, 1] > _LEAST_TANGENT * points[:, 2]]
    above, at, below = (
        view.sample(prediction.log_depth, moved) + np.log(moved[:, 1] / moved[:, 2] / view.height_m)
        for moved in (points * (1, math.exp(nudge), 1) for nudge in (-_NUDGE, 0, _NUDGE))
    )
    # Down a wall the drop grows as fast as the tangent does, and along the floor it stays.
    on_floor = (np.abs(at) < _FLOOR_SLACK) & (below - above < _MOST_SLOPE * 2 * _NUDGE)
    return np.log(points[on_floor, 1] / view.height_m).tolist()
