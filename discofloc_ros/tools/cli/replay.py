"""Runs the localizer over a recording, for `localize` and `demo`."""

from __future__ import annotations

from collections.abc import Iterator

from tqdm import tqdm

from discofloc_ros.core.estimator import Estimate
from discofloc_ros.core.localizer import Localizer
from discofloc_ros.io.recordings.recording import Recording, Shot


def replay(
    localizer: Localizer, recording: Recording, numbers: range, single: bool = False
) -> Iterator[tuple[Shot, Estimate]]:
    shots = tqdm(recording.shots(numbers), "localizing", len(numbers), unit="image", disable=None)
    for shot in shots:
        yield shot, localizer.locate_alone(shot.frame) if single else localizer.process(shot.frame)
