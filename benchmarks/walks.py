"""Prints how `localize` does on generated hand-held videos.

Usage: python -m benchmarks.walks [--only NUMBER ...] [--speed THREADS]

Each walk is told a field of view that is 5° off. `--speed` times the whole command on a 1080p
video at 30 Hz instead.
"""

from __future__ import annotations

import argparse
import functools
import math
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks.drives import CACHE, predictor
from discofloc_ros.core.geometry.pose import NEAR_M, NEAR_RAD, Pose
from discofloc_ros.core.localizer import Localizer
from discofloc_ros.io.atomic import creating
from discofloc_ros.io.opening import open_map
from discofloc_ros.io.recordings.video import FOR_A_WALK, VideoRecording, VideoSettings
from discofloc_ros.learning.world.catalog import DEBIAN_FURNITURE, Catalog, load_catalog
from discofloc_ros.learning.world.renderer import Renderer
from discofloc_ros.learning.world.walk import Walk, write_walk
from discofloc_ros.tools.evaluation.cache import digest

_WITHIN_M, _FOV_ERROR_DEG = 20.0, 5.0


def walk_of(number: int) -> Walk:
    """Every fifth is filmed upright."""
    walk = Walk(number, height=(1.4, 1.2, 1.5)[number % 3], pitch=(5, 0, 12, 8)[number % 4])
    return replace(walk, size=(270, 480), fov=42) if number % 5 == 4 else walk


@functools.cache
def _studio() -> tuple[Catalog, Renderer]:
    catalog = load_catalog(DEBIAN_FURNITURE, held_out=True)
    return catalog, Renderer(catalog.textures)


def rendered(walk: Walk) -> Path:
    folder = CACHE / "walks" / digest(walk)
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with creating(folder) as partial:
            write_walk(partial, walk, *_studio())
    return folder


def localized(walk: Walk) -> tuple[float, np.ndarray, int, float]:
    """The metres walked until the first fix, the errors (n,) of the `localized` poses, how many
    of those are wrong, and the field of view that was found.
    """
    folder, told = rendered(walk), walk.fov + _FOV_ERROR_DEG * (-1) ** walk.seed
    video = VideoRecording(folder / "walk.mp4", VideoSettings(fov=told, camera_height=walk.height))
    localizer = Localizer(open_map(folder / "plan.yaml", "cpu"), predictor(""), FOR_A_WALK)
    truth = np.loadtxt(folder / "truth.txt")
    walked_m = np.r_[0, np.linalg.norm(np.diff(truth[:, :2], axis=0), axis=1).cumsum()]
    first_m, errors_m, wrong = math.inf, [], 0
    for shot in video.shots(range(len(video))):
        estimate, true = localizer.process(shot.frame), Pose(*truth[shot.number])
        if estimate.localized:
            pose, first_m = estimate.base_in_map.pose, min(first_m, walked_m[shot.number])
            errors_m.append(pose.distance_to(true))
            wrong += errors_m[-1] > NEAR_M or pose.angle_to(true) > NEAR_RAD
    return first_m, np.array(errors_m), wrong, math.degrees(localizer.frame.camera.field_of_view)


def print_accuracy(numbers: list[int]) -> None:
    firsts_m, every, wrong = [], [], 0
    for walk in map(walk_of, numbers):
        first_m, errors_m, false, fov = localized(walk)
        firsts_m, every, wrong = [*firsts_m, first_m], [*every, *errors_m], wrong + false
        print(
            f"walk {walk.seed}: first fix after {first_m:.1f} m, {len(errors_m)} poses localized, "
            f"RMSE {_rmse(errors_m):.2f} m, {false} wrong, fov {fov:.1f}° for {walk.fov:g}°",
            flush=True,
        )
    print(
        f"localized within {_WITHIN_M:g} m: {sum(m <= _WITHIN_M for m in firsts_m)}/{len(numbers)}"
        f", RMSE {_rmse(every):.2f} m, false fixes {wrong}/{len(every)}"
    )


def print_speed(threads: int) -> None:
    walk = replace(walk_of(0), rate_hz=30.0)
    folder = rendered(walk)
    if not (large := folder / "1080p.mp4").exists():
        small, size = cv2.VideoCapture(str(folder / "walk.mp4")), (1920, 1080)
        video = cv2.VideoWriter(str(large), cv2.VideoWriter_fourcc(*"mp4v"), walk.rate_hz, size)
        while (image := small.read()[1]) is not None:
            video.write(cv2.resize(image, size, interpolation=cv2.INTER_CUBIC))
        video.release()
    with tempfile.TemporaryDirectory() as scratch:
        words = ["localize", folder / "plan.yaml", large, "--out", Path(scratch, "poses.csv")]
        words += ["--fov", walk.fov, "--camera-height", walk.height, "--threads", threads]
        started_s = time.monotonic()
        subprocess.run([sys.executable, "-m", "discofloc_ros", *map(str, words)], check=True)
    used = os.times()
    print(
        f"{time.monotonic() - started_s:.1f} s, and {used.children_user + used.children_system:.1f}"
        f" processor seconds, with the start, for {walk.seconds:g} s of video"
    )


def _rmse(errors_m: np.ndarray | list[float]) -> float:
    return math.sqrt(np.mean(np.square(errors_m))) if len(errors_m) else math.nan


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", type=int, nargs="+", default=range(10), metavar="NUMBER")
    parser.add_argument("--speed", type=int, metavar="THREADS")
    arguments = parser.parse_args()
    print_speed(arguments.speed) if arguments.speed else print_accuracy(list(arguments.only))


if __name__ == "__main__":
    main()
