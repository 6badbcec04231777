"""A video from a hand-held camera as a recording. It has no odometry and no calibration."""

from __future__ import annotations

import itertools
import logging
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.camera import Camera, Mount
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.settings import Settings
from discofloc_ros.io.recordings.recording import Shot

# A person is faster than a robot, and sways. Updates this far apart still count in full.
FOR_A_WALK = Settings(visual_odometry=True, update_min_d=0.35, update_min_a=0.3)
SUFFIXES = ".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi", ".3gp", ".mts"
# A walk needs no more than ten images a second, and neither the networks nor the corners see
# more pixels than this.
_LEAST_GAP_S, _LONG_SIDE_PX = 0.095, 640
_USUAL_PERIOD_S = 1 / 30
# A header's count of frames is an estimate.
_MISSING_SHARE = 0.05
_log = logging.getLogger(__name__)

# FFmpeg would print its own lines beside our one message about a damaged file.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")


class VideoSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    fov: float | None = Field(
        None,
        ge=20,
        le=140,
        description="Degrees from the left edge of the picture to the right, as a player shows it",
    )
    camera_height: float | None = Field(
        None, ge=0.05, le=4, description="Metres from the floor up to the camera"
    )


def is_video(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() in SUFFIXES


class VideoRecording:
    """Images are numbered as they stand in the file. Most are only `passed_over` by a shot."""

    has_odometry = False

    def __init__(self, path: Path, settings: VideoSettings) -> None:
        self.path = path
        if settings.fov is None or settings.camera_height is None:
            raise InputError(
                f"{path}: a video needs --fov and --camera-height. A phone's main camera sees "
                "about 65° when it is held sideways, and 40° when it is upright"
            )
        with self._opened() as video:
            decoded, picture = video.read()
            if not decoded:
                raise InputError(f"{path}: is not a video that OpenCV can read, or it is damaged")
            self._count = int(video.get(cv2.CAP_PROP_FRAME_COUNT))
            if self._count < 1:
                self._count = 1 + sum(1 for _ in iter(video.grab, False))
        shrink = min(1.0, _LONG_SIDE_PX / max(picture.shape[:2]))
        height, width = (round(side * shrink) for side in picture.shape[:2])
        self.camera = Camera.with_field_of_view(width, height, math.radians(settings.fov))
        self.mount = Mount(z=settings.camera_height)

    def __len__(self) -> int:
        return self._count

    def shots(self, numbers: range) -> Iterator[Shot]:
        passed_over: list[tuple[str, float]] = []
        shot, number = None, -1
        with self._opened() as video:
            stamps = enumerate(_stamps(video))
            end = numbers.stop if numbers.stop < len(self) else None
            for number, stamp_s in itertools.islice(stamps, numbers.start, end):
                name = f"{number:06}"
                if shot and stamp_s < shot.frame.stamp_s + _LEAST_GAP_S:
                    passed_over.append((name, stamp_s))
                    continue
                if shot:
                    yield shot._replace(passed_over=tuple(passed_over))
                shot, passed_over = (
                    Shot(number, name, self._frame(video.retrieve()[1], stamp_s)),
                    [],
                )
        if shot is None:
            raise InputError(f"{self.path}: ends before frame {numbers.start}")
        yield shot._replace(passed_over=tuple(passed_over))
        if numbers.stop - number - 1 > _MISSING_SHARE * len(self):
            _log.warning("%s: only %d of %d frames can be read", self.path, number + 1, len(self))

    def true_poses(self, numbers: range) -> dict[int, Pose]:
        raise InputError(f"{self.path}: a video has no true poses")

    def _frame(self, bgr: np.ndarray, stamp_s: float) -> Frame:
        size = self.camera.width, self.camera.height
        image = cv2.cvtColor(cv2.resize(bgr, size, interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2RGB)
        return Frame(image, self.camera, self.mount, stamp_s=stamp_s, hand_held=True)

    @contextmanager
    def _opened(self) -> Iterator[cv2.VideoCapture]:
        # FFmpeg would take a relative name such as `rtp:walk.mp4` for an address.
        video = cv2.VideoCapture(str(self.path.absolute()), cv2.CAP_FFMPEG)
        video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        try:
            yield video
        finally:
            video.release()


def _stamps(video: cv2.VideoCapture) -> Iterator[float]:
    """Steps through the frames. Phones vary their rate, and some files lack a frame's time."""
    rate_hz, stamp_s = video.get(cv2.CAP_PROP_FPS), None
    period_s = 1 / rate_hz if 0 < rate_hz < 1000 else _USUAL_PERIOD_S
    while video.grab():
        stated_s = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
        stamp_s = stated_s if stamp_s is None or stated_s > stamp_s else stamp_s + period_s
        yield stamp_s
