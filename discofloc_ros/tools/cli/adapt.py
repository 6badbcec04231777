"""`discofloc adapt`."""

from __future__ import annotations

import argparse
from contextlib import closing, nullcontext
from pathlib import Path

from tqdm import tqdm

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.settings import ModelSettings, Settings
from discofloc_ros.io.documents import reading
from discofloc_ros.io.model_folder import read_card, read_model, refuse_to_overwrite, write_model
from discofloc_ros.io.opening import open_memory
from discofloc_ros.io.recordings.recording import select
from discofloc_ros.learning.adaptation.lesson import Lesson
from discofloc_ros.learning.adaptation.survey import survey
from discofloc_ros.learning.training.card import adapted_card, table_of
from discofloc_ros.tools.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_map_and_recording(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new model folder")
    parser.add_argument(
        "--memory",
        type=Path,
        metavar="DIR",
        help="a memory of this map, whose poses and points help; it is left unchanged",
    )
    known = parser.add_mutually_exclusive_group()
    known.add_argument(
        "--start", type=options.pose, metavar="X,Y,YAW", help="the first pose, if you know it"
    )
    known.add_argument(
        "--use-poses",
        action="store_true",
        help="trust the recording's own poses, from AMCL or SLAM, in place of the localizer's",
    )


def run(arguments: argparse.Namespace) -> None:
    settings = options.from_fields(arguments, Settings)
    model_settings = options.from_fields(arguments, ModelSettings)
    refuse_to_overwrite(arguments.out)
    recording = options.open_recording(arguments)
    if not recording.has_odometry:
        raise InputError(f"{recording.path}: has no odometry, which adapting needs")
    numbers = select(recording, arguments.frames)
    own_poses = recording.true_poses(numbers) if arguments.use_poses else None
    table, model = options.open_table(arguments.map, model_settings), read_model(model_settings)

    memory = arguments.memory and open_memory(arguments.memory, table, model, learn=False)
    if arguments.memory and memory is None:
        raise InputError(f"{arguments.memory}: remembers nothing of this map")

    shots = tqdm(recording.shots(numbers), "localizing", len(numbers), unit="image", disable=None)
    with closing(memory) if memory is not None else nullcontext():
        drive = survey(table, model, settings, shots, arguments.start, memory)
        with reading(recording.path):
            lesson = Lesson(drive, table, own_poses, memory)
    print(lesson.summary, flush=True)
    adapted = lesson.taught_to(model)
    before, after = (lesson.examined(either, settings) for either in (model, adapted))
    figures = table_of({"Before": before, "After": after})
    print(figures)
    if after.is_worse_than(before):
        raise InputError(
            "the adapted model is worse on the held-out stretches, and was not written"
        )
    card = adapted_card(lesson.summary, arguments.use_poses, figures, read_card(model_settings))
    write_model(arguments.out, adapted.config, adapted.heads, card)
    print(f"The model is in {arguments.out}. Name it in model:= or --model.")
