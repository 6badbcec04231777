"""Runs the localizer over a recording, for `localize` and `demo`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
from tqdm import tqdm

from discofloc_ros import drawing
from discofloc_ros.errors import InputError
from discofloc_ros.geometry.pose import Pose
from discofloc_ros.localizer import Estimate, Localizer
from discofloc_ros.matching.volume import Volume
from discofloc_ros.recordings.recording import Recording, Shot

_PLOT_SIZE = 1200, 900


def replay(
    localizer: Localizer, recording: Recording, numbers: range, single: bool = False
) -> Iterator[tuple[Shot, Estimate]]:
    for shot in tqdm(
        recording.shots(numbers), "localizing", len(numbers), unit="image", disable=None
    ):
        yield shot, localizer.locate_alone(shot.frame) if single else localizer.process(shot.frame)


def check_picture_name(path: Path) -> None:
    if not cv2.haveImageWriter(path.name):
        raise InputError(f"{path}: a picture's name must end in .png or .jpg")


def write_plot(
    path: Path, dafpm: Volume, estimates: list[Estimate], truth: Iterable[Pose] = ()
) -> None:
    """The path, and the last image's DAFPM, over the plan."""
    picture, true_path = drawing.PlanPicture(dafpm, _PLOT_SIZE), list(truth)
    picture.path(true_path, drawing.GREY)
    for trusted, colour in ((False, drawing.ORANGE), (True, drawing.GREEN)):
        picture.path([e.base_in_map.pose for e in estimates if e.localized == trusted], colour)
    picture.robot(estimates[-1].base_in_map, drawing.RED)
    legend = {
        "searching": drawing.ORANGE,
        "localized": drawing.GREEN,
        "last image's DAFPM": drawing.BLUE,
    }
    image = picture.with_legend(legend | ({"true path": drawing.GREY} if true_path else {}))
    path.write_bytes(cv2.imencode(path.suffix, image[..., ::-1])[1].tobytes())
