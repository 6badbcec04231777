"""What can go wrong on a robot, staged on a recording."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io.recordings.recording import Shot

_SPIN_STEP, _SPIN_STEPS, _SPIN_PERIOD_S = Pose(0.125), 24, 0.25
_JUMP = Pose(0.6, 0.5, 0.3)
_LATE_S = 2.0
_DRIFT_SCALE, _DRIFT_RAD_PER_M = 1.05, math.radians(1.5)
_SENSOR_NOISE_LEVELS = 2.0
# A passer-by is a third of the view wide, and takes the first of these many images to cross it.
_CROSSING_IMAGES, _IMAGES_PER_PASSER_BY = 8, 30


@dataclass(frozen=True)
class Fault:
    """It strikes during these image numbers. `Staging` knows the names."""

    name: str
    during: range


class Staging:
    """Gives the frames that a robot with this fault would have had in place of each shot."""

    def __init__(self, fault: Fault | None, parked: int = 0) -> None:
        self._fault, self._parked, self._rng = fault, parked, np.random.default_rng(0)
        self._recorded: deque[Frame] = deque(maxlen=100)
        self._staged: Frame | None = None
        self._waited_s = 0.0

    def __call__(self, shot: Shot) -> Iterator[Frame]:
        frame, fault = shot.frame, self._fault
        self._recorded.append(frame)
        if self._parked and self._staged is None:
            self._staged = frame
            for stamp_s in frame.stamp_s - _SPIN_PERIOD_S * np.arange(self._parked)[::-1]:
                yield replace(frame, image=self._noisy(frame.image), stamp_s=float(stamp_s))
            return
        if fault is None or self._staged is None or shot.number < fault.during.start:
            self._staged = frame
            yield frame
            return
        step = self._recorded[-2].base_in_odom.inverse() @ frame.base_in_odom
        if shot.number in fault.during:
            frames = self._stricken(fault.name, shot.number - fault.during.start, frame, step)
        else:
            frames = iter([self._after(frame, step)])
        for self._staged in frames:
            yield self._staged

    def _stricken(self, name: str, age: int, frame: Frame, step: Pose) -> Iterator[Frame]:
        assert self._staged is not None
        if name == "teleported":
            self._waited_s -= frame.stamp_s - self._recorded[-2].stamp_s
        elif name == "wheels still":
            yield self._after(frame, Pose())
        elif name == "wheels spinning":
            yield self._after(frame, step)
            for _ in range(_SPIN_STEPS):
                self._waited_s += _SPIN_PERIOD_S
                yield self._after(replace(frame, image=self._noisy(frame.image)), _SPIN_STEP)
        elif name == "odometry zero":
            yield replace(frame, base_in_odom=Pose())
        elif name == "odometry restarted":
            yield replace(frame, base_in_odom=step)
        elif name == "odometry jumping":
            yield self._after(frame, step @ _JUMP)
        elif name == "stamps late":
            then = (f for f in self._recorded if f.stamp_s >= frame.stamp_s - _LATE_S)
            yield replace(next(then), image=frame.image)
        elif name == "passers-by":
            yield replace(frame, image=_with_passer_by(frame.image, age))
        else:
            pull = _DRIFT_RAD_PER_M * math.hypot(step.x, step.y)
            drifted = Pose(_DRIFT_SCALE * step.x, _DRIFT_SCALE * step.y, step.yaw + pull)
            image = {
                "camera frozen": self._staged.image,
                "camera covered": self._noisy(np.full_like(frame.image, 6)),
                "camera noisy": self._rng.integers(0, 256, frame.image.shape, np.uint8),
            }[name]
            yield self._after(replace(frame, image=image), drifted)

    def _after(self, frame: Frame, step: Pose) -> Frame:
        assert self._staged is not None
        base_in_odom = self._staged.base_in_odom @ step
        return replace(frame, base_in_odom=base_in_odom, stamp_s=frame.stamp_s + self._waited_s)

    def _noisy(self, image: np.ndarray) -> np.ndarray:
        return self._rng.normal(image, _SENSOR_NOISE_LEVELS).round().clip(0, 255).astype(np.uint8)


def _with_passer_by(image: np.ndarray, age: int) -> np.ndarray:
    """A patterned figure of the image's height, which crosses from one side or the other."""
    (height, width), (person, moment) = image.shape[:2], divmod(age, _IMAGES_PER_PASSER_BY)
    if moment >= _CROSSING_IMAGES:
        return image
    clothes = np.random.default_rng(person).integers(20, 200, (24, 10, 3), np.uint8)
    figure = cv2.resize(clothes, (width // 3, height), interpolation=cv2.INTER_CUBIC)
    progress = (moment + 1) / (_CROSSING_IMAGES + 1)
    left = round((progress if person % 2 else 1 - progress) * (width + width // 3))
    wide = np.pad(image, ((0, 0), (width // 3,) * 2, (0, 0)))
    wide[:, left : left + width // 3] = figure
    return np.ascontiguousarray(wide[:, width // 3 : width // 3 + width])
