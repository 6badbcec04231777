"""`discofloc check`."""

from __future__ import annotations

import argparse

from discofloc_ros.core.settings import ModelSettings
from discofloc_ros.io.model_folder import read_predictor
from discofloc_ros.io.recordings.bag_sources import BagSettings
from discofloc_ros.io.recordings.recording import select
from discofloc_ros.tools.checking.diagnosis import Diagnosis
from discofloc_ros.tools.cli import options
from discofloc_ros.tools.cli.replay import with_progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_map_and_recording(parser)
    parser.add_argument("--json", action="store_true", help="print JSON in place of the text")


def run(arguments: argparse.Namespace) -> None:
    model_settings = options.from_fields(arguments, ModelSettings)
    recording = options.open_recording(arguments)
    settings = options.settings_for(arguments, recording)
    if not recording.has_odometry:
        settings = settings.model_copy(update={"visual_odometry": True})
    numbers = select(recording, arguments.frames)
    table = options.open_table(arguments.map, model_settings)
    diagnosis = Diagnosis(
        lambda title: with_progress(recording.shots(numbers), title, len(numbers)),
        read_predictor(model_settings),
        settings,
    )
    report = diagnosis.on(table, options.from_fields(arguments, BagSettings).base_height)
    print(report.as_json() if arguments.json else report.as_text())
