"""Runs the localizer over a recording, for `localize` and `demo`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from tqdm import tqdm

from discofloc_ros.core.estimate import Estimate
from discofloc_ros.core.localizer import Localizer
from discofloc_ros.io.recordings.recording import Recording, Shot


def replay(
    localizer: Localizer, recording: Recording, numbers: range, single: bool = False
) -> Iterator[tuple[Shot, Estimate]]:
    for shot in with_progress(recording.shots(numbers), "localizing", len(numbers)):
        yield shot, localizer.locate_alone(shot.frame) if single else localizer.process(shot.frame)


def with_progress(shots: Iterable[Shot], title: str, images: int) -> Iterator[Shot]:
    with tqdm(desc=title, total=images, unit="image", disable=None) as bar:
        for shot in shots:
            yield shot
            bar.update(1 + len(shot.passed_over))
