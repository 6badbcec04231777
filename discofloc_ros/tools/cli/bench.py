"""`discofloc bench`."""

from __future__ import annotations

import argparse

import numpy as np
import torch
from tqdm import tqdm

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.limits import MAX_FLOOR_M2
from discofloc_ros.core.settings import ModelSettings
from discofloc_ros.io.map_yaml import read_map
from discofloc_ros.io.model_folder import read_predictor
from discofloc_ros.io.recordings.folder import FolderRecording
from discofloc_ros.learning.world.campus import floor_around
from discofloc_ros.tools.cli import options
from discofloc_ros.tools.cli.demo import DEMO
from discofloc_ros.tools.timing import report
from discofloc_ros.tools.timing.runs import Workload
from discofloc_ros.tools.timing.stopwatch import Stopwatch

_SMALLEST_M2, _IMAGES = 200, 70


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--areas",
        type=int,
        nargs="+",
        default=[200, 2000, 20_000],
        metavar="M2",
        help="of the generated floors (default: 200 2000 20000)",
    )
    parser.add_argument("--repeats", type=int, default=20, metavar="N", help="default: %(default)s")
    parser.add_argument("--no-baseline", action="store_true", help="it takes minutes, and 3 GB")
    parser.add_argument("--json", action="store_true", help="print JSON in place of the table")
    options.add_fields(parser, ModelSettings, "model")


def run(arguments: argparse.Namespace) -> None:
    if not all(_SMALLEST_M2 <= area <= MAX_FLOOR_M2 for area in arguments.areas):
        raise InputError(f"--areas must be within {_SMALLEST_M2} to {MAX_FLOOR_M2} m²")
    if arguments.repeats < 1:
        raise InputError("--repeats must be 1 or more")
    settings, demo = options.from_fields(arguments, ModelSettings), FolderRecording(DEMO)
    model, path = read_predictor(settings), list(demo.true_poses(range(_IMAGES)).values())
    frames = [shot.frame for shot in demo.shots(range(_IMAGES))]
    workload, first = (
        Workload(model, frames, path[0], arguments.repeats),
        read_map(DEMO / "plan.yaml"),
    )
    watches = {area: Stopwatch(model.device) for area in sorted(arguments.areas)}
    plans = {area: floor_around(first, np.array(path)[:, :2], area) for area in watches}
    for area in tqdm(watches, "timing", unit="floor", disable=None):
        workload.time_ours(plans[area], watches[area])
    # Afterwards, so that its memory is not counted as ours.
    for area in () if arguments.no_baseline else tqdm(watches, "baseline", disable=None):
        workload.time_baseline(
            plans[area], settings.backbone or model.config.backbone, watches[area]
        )
    write = report.as_json if arguments.json else report.as_table
    floors = {area: watch.readings() for area, watch in watches.items()}
    print(write(f"{model.runs_on}, {torch.get_num_threads()} threads", floors))
