"""Pairs each image with its calibration, and with the mount and odometry at its stamp."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.camera import Camera, Mount
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io.messages.images import decode_image
from discofloc_ros.io.messages.optics import Optics
from discofloc_ros.io.messages.transforms import (
    NS_PER_S,
    MissingTransform,
    frame_name,
    on_floor,
    stamp_ns,
)

_IMAGES_WAITING = 60

# Target frame, source frame and nanoseconds, to (4, 4) or a `MissingTransform`.
LookUp = Callable[[str, str, int], np.ndarray]


@dataclass(frozen=True)
class Capture:
    """An image that is ready to be used, but not yet decoded, which is most of the cost."""

    message: Any
    camera: Camera
    mount: Mount
    base_in_odom: Pose
    number: int = 0
    has_odometry: bool = True

    @property
    def place(self) -> tuple[float, Pose, Mount]:
        """The stamp in seconds, odometry and the mount."""
        return stamp_ns(self.message) / NS_PER_S, self.base_in_odom, self.mount

    def frame(self) -> Frame:
        stamp_s, base_in_odom, mount = self.place
        return Frame(decode_image(self.message), self.camera, mount, base_in_odom, stamp_s)


class Advice(NamedTuple):
    """What to tell a user who lacks each input: a node has parameters, and a command options."""

    camera: str
    mount: str
    odometry: str


class Pairing:
    """Each image waits until the transforms for its stamp have come by.

    An empty `odom_frame` means no odometry. `lacking` is what an image last had to wait for, and
    `lost_for` what the first image lacked that was given up.
    """

    def __init__(
        self, optics: Optics, look_up: LookUp, odom_frame: str, base_frame: str, advice: Advice
    ) -> None:
        self._optics, self._look_up, self._advice = optics, look_up, advice
        self.odom_frame, self._base_frame = odom_frame, base_frame
        self.waiting: deque[tuple[Any, int]] = deque(maxlen=_IMAGES_WAITING)
        self.lacking = self.lost_for = ""

    def add(self, image: Any, number: int = 0) -> None:
        if len(self.waiting) == _IMAGES_WAITING:
            self.lost_for = self.lost_for or self.lacking
        self.waiting.append((image, number))

    def complete(self, ended: bool = False) -> Iterator[Capture]:
        """In order. One that is incomplete is given up when a later one is not, or at the end."""
        while self.waiting:
            capture = self._try(*self.waiting[0])
            if capture is None:
                lack, later = self.lacking, {len(self.waiting) // 2, len(self.waiting) - 1} - {0}
                if not ended and not any(self._try(*self.waiting[index]) for index in later):
                    return
                self.lost_for = self.lost_for or lack
            self.waiting.popleft()
            if capture:
                yield capture

    def odometry(self, time_ns: int) -> Pose:
        """The base in the odometry frame."""
        if not self.odom_frame:
            return Pose()
        frames = self.odom_frame, self._base_frame
        return on_floor(self._transform(*frames, time_ns, self._advice.odometry))

    def _try(self, image: Any, number: int) -> Capture | None:
        optics, time_ns = self._optics, stamp_ns(image)
        if optics.camera is None:
            self.lacking = self._advice.camera
            return None
        # Some drivers name the frame in only one of their two messages.
        optical = frame_name(image.header.frame_id) or optics.info_frame
        try:
            base_in_odom = self.odometry(time_ns)
            mount = optics.mount(
                partial(self._transform, self._base_frame, optical, time_ns, self._advice.mount)
            )
            return Capture(image, optics.camera, mount, base_in_odom, number, bool(self.odom_frame))
        except MissingTransform as lack:
            self.lacking = str(lack)
        except InputError as fault:
            self.lacking = f"a usable camera mount: {fault}"
        return None

    def _transform(self, target: str, source: str, time_ns: int, advice: str) -> np.ndarray:
        if not source:
            raise MissingTransform(f"a frame_id in the images, which have none: {advice}")
        try:
            return self._look_up(target, source, time_ns)
        except MissingTransform as error:
            lack = f"TF from {target!r} to {source!r}: {advice} ({error})"
            raise MissingTransform(lack) from error
