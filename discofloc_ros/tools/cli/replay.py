"""Runs the localizer over a recording and shows what it did, for `localize` and `demo`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.localizer import Estimate, Localizer
from discofloc_ros.io.atomic import replacing
from discofloc_ros.io.recordings.recording import Recording, Shot

_CODECS = {".mp4": "mp4v", ".avi": "MJPG"}
_UPDATES_PER_S = 6


def replay(
    localizer: Localizer, recording: Recording, numbers: range, single: bool = False
) -> Iterator[tuple[Shot, Estimate]]:
    shots = tqdm(recording.shots(numbers), "localizing", len(numbers), unit="image", disable=None)
    for shot in shots:
        yield shot, localizer.locate_alone(shot.frame) if single else localizer.process(shot.frame)


def check_picture_name(path: Path) -> None:
    if not cv2.haveImageWriter(path.name):
        raise InputError(f"{path}: a picture's name must end in .png or .jpg")


@contextmanager
def filming(path: Path, size: tuple[int, int]) -> Iterator[Callable[[np.ndarray], None]]:
    """Gives a function that adds RGB pictures of this width and height to a video."""
    if path.suffix.lower() not in _CODECS:
        raise InputError(f"{path}: a video's name must end in {' or '.join(_CODECS)}")
    codec = cv2.VideoWriter_fourcc(*_CODECS[path.suffix.lower()])
    with replacing(path) as partial:
        writer = cv2.VideoWriter(str(partial.resolve()), codec, _UPDATES_PER_S, size)
        try:
            if not writer.isOpened():
                raise InputError(f"{path}: this OpenCV cannot write it; try .avi")
            yield lambda picture: writer.write(cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))
        finally:
            writer.release()
