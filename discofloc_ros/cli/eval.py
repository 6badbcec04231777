"""`discofloc eval`."""

from __future__ import annotations

import argparse
from collections.abc import Iterable

from tqdm import tqdm

from discofloc_ros.cli import options
from discofloc_ros.errors import InputError
from discofloc_ros.evaluation import report
from discofloc_ros.evaluation.disturbances import DISTURBANCES, disturbed
from discofloc_ros.evaluation.protocol import MEASURES, evaluate
from discofloc_ros.files.model_folder import read_model
from discofloc_ros.recordings.recording import Shot, select
from discofloc_ros.settings import ModelSettings, Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_map_and_recording(parser)
    parser.add_argument("--json", action="store_true", help="print JSON in place of the table")
    parser.add_argument(
        "--measures", nargs="+", choices=MEASURES, help=f"default: {' '.join(MEASURES[:3])}"
    )
    sizes = ", ".join(f"{name}={size:g}{unit}" for name, (size, unit) in DISTURBANCES.items())
    parser.add_argument(
        "--disturb",
        type=_disturbance,
        action="append",
        default=[],
        metavar="NAME[=SIZE]",
        help=f"falsify the calibration; the usual sizes are {sizes.replace('%', '%%')}",
    )
    parser.add_argument("--no-network", action="store_true", help="use parallax alone")


def run(arguments: argparse.Namespace) -> None:
    settings = options.from_fields(arguments, Settings)
    model_settings = options.from_fields(arguments, ModelSettings)
    recording = options.open_recording(arguments)
    measures = arguments.measures or MEASURES[: 3 if recording.has_odometry else 1]
    if not recording.has_odometry and set(measures) != {"recall"}:
        raise InputError(f"{recording.path}: has no odometry, so only recall can be measured")
    numbers = select(recording, arguments.frames)
    truth = recording.true_poses(numbers)
    table = options.open_table(arguments.map, model_settings)
    model = None if arguments.no_network else read_model(model_settings)

    shots: Iterable[Shot] = recording.shots(numbers)
    for name, size in arguments.disturb:
        shots = disturbed(shots, name, size)
    shots = tqdm(shots, "evaluating", len(truth), unit="image", disable=None)
    columns = evaluate(table, model, settings, shots, truth, measures)
    print(report.as_json(columns) if arguments.json else report.as_table(columns))


def _disturbance(text: str) -> tuple[str, float]:
    name, _, size = text.partition("=")
    if name not in DISTURBANCES:
        raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(DISTURBANCES)}")
    (amount,) = options.numbers(size) if size else DISTURBANCES[name][:1]
    return name, amount
