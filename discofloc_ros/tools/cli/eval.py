"""`discofloc eval`."""

from __future__ import annotations

import argparse
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path

from tqdm import tqdm

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.matching.grid import Grid
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.perception.prediction import Predictor
from discofloc_ros.core.settings import ModelSettings, Settings
from discofloc_ros.io.documents import reading
from discofloc_ros.io.model_folder import read_predictor
from discofloc_ros.io.recordings.datasets import SPLIT, BenchmarkScene, scenes_of
from discofloc_ros.io.recordings.recording import Recording, select
from discofloc_ros.tools.cli import options
from discofloc_ros.tools.evaluation import report
from discofloc_ros.tools.evaluation.boot import Drive, boot
from discofloc_ros.tools.evaluation.disturbances import DISTURBANCES, disturbed
from discofloc_ros.tools.evaluation.metrics import Metrics, pooled
from discofloc_ros.tools.evaluation.protocol import MEASURES, evaluate
from discofloc_ros.tools.evaluation.runs import Source, measure
from discofloc_ros.tools.evaluation.trials import Subject

_USUAL = "recall", "success", "tracking"
_BOOT = "boot"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_map_and_recording(parser, nargs="?")
    parser.epilog = "A Structured3D or Gibson folder, given alone, is measured on its test scenes."
    parser.add_argument("--json", action="store_true", help="print JSON in place of the table")
    parser.add_argument(
        "--measures", nargs="+", choices=[*MEASURES, _BOOT], help=f"default: {' '.join(_USUAL)}"
    )
    parser.add_argument(
        "--teach",
        type=Path,
        metavar="RECORDING",
        help="the drive that teaches the memory for boot (default: the first half of RECORDING)",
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
    columns = _of_recording(arguments) if arguments.recording else _of_benchmark(arguments)
    print(report.as_json(columns) if arguments.json else report.as_table(columns))


def _of_benchmark(arguments: argparse.Namespace) -> dict[str, Metrics]:
    if not (arguments.map / SPLIT).is_file():
        raise InputError(f"{arguments.map}: name a RECORDING too, or a folder that has a {SPLIT}")
    if set(arguments.measures or ["recall"]) != {"recall"} or arguments.no_network:
        raise InputError(f"{arguments.map}: has no odometry, so only recall can be measured")
    settings, paths = options.from_fields(arguments, Settings), scenes_of(arguments.map, "test")
    model, runs = read_predictor(options.from_fields(arguments, ModelSettings)), []
    for scene in map(BenchmarkScene, tqdm(paths, "evaluating", unit="scene", disable=None)):
        with reading(scene.path):
            table = RayTable.cast(Grid(scene.plan, model.device))
            numbers = select(scene, arguments.frames)
        subject = Subject(table, settings, numbers, scene.true_poses(numbers))
        runs.append(_columns(subject, scene, ["recall"], model, arguments))
    return {column: pooled([run[column] for run in runs]) for column in runs[0]}


def _of_recording(arguments: argparse.Namespace) -> dict[str, Metrics]:
    settings = options.from_fields(arguments, Settings)
    model_settings = options.from_fields(arguments, ModelSettings)
    recording = options.open_recording(arguments)
    has_motion = recording.has_odometry or settings.visual_odometry
    measures = arguments.measures or (_USUAL if has_motion else _USUAL[:1])
    if not has_motion and set(measures) != {"recall"}:
        raise InputError(
            f"{recording.path}: has no odometry, so only recall can be measured, unless you add "
            "--visual-odometry true"
        )
    if arguments.teach and _BOOT not in measures:
        raise InputError("option: --teach is for --measures boot")
    numbers = select(recording, arguments.frames)
    truth = recording.true_poses(numbers)
    table = options.open_table(arguments.map, model_settings)
    model = None if arguments.no_network else read_predictor(model_settings)
    subject = Subject(table, settings, numbers, truth)
    columns: dict[str, Metrics] = {"camera": {}}
    if _BOOT in measures:
        columns["camera"] = _boot(subject, recording, model, arguments)
    if others := [name for name in measures if name != _BOOT]:
        rest = _columns(subject, recording, others, model, arguments)
        columns = rest | {"camera": rest["camera"] | columns["camera"]}
    return columns


def _boot(
    subject: Subject, recording: Recording, model: Predictor | None, arguments: argparse.Namespace
) -> Metrics:
    if model is None:
        raise InputError("option: a memory needs the network, so boot cannot go with --no-network")
    half = len(subject.numbers) // 2
    parts = (recording, subject.numbers[:half]), (recording, subject.numbers[half:])
    if arguments.teach:
        teacher = options.open_recording(arguments, arguments.teach)
        parts = (teacher, range(len(teacher))), (recording, subject.numbers)
    drives = []
    for part, numbers in parts:
        own = replace(subject, numbers=numbers, truth=part.true_poses(numbers))
        drives.append(Drive(own, _source(own, part, model, arguments)))
    return boot(drives[0], drives[1], model)


def _columns(
    subject: Subject,
    recording: Recording,
    measures: Collection[str],
    model: Predictor | None,
    arguments: argparse.Namespace,
) -> dict[str, Metrics]:
    """The metrics with the `camera`, and `blind`: the same filter with the images ignored."""
    source = _source(subject, recording, model, arguments)
    camera, blind = evaluate([subject, replace(subject, blind=True)], measures, source, model)
    return {"camera": camera, "blind": blind}


def _source(
    subject: Subject, recording: Recording, model: Predictor | None, arguments: argparse.Namespace
) -> Source:
    shots = recording.shots(subject.numbers)
    for name, size in arguments.disturb:
        shots = disturbed(shots, name, size)
    shots = tqdm(shots, "evaluating", len(subject.numbers), False, unit="image", disable=None)
    return partial(measure, shots, model, subject.settings)


def _disturbance(text: str) -> tuple[str, float]:
    name, _, size = text.partition("=")
    if name not in DISTURBANCES:
        raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(DISTURBANCES)}")
    (amount,) = options.numbers(size) if size else DISTURBANCES[name][:1]
    return name, amount
