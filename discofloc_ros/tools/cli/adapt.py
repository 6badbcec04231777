"""`discofloc adapt`."""

from __future__ import annotations

import argparse
from pathlib import Path

from tqdm import tqdm

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.settings import ModelSettings, Settings
from discofloc_ros.io.documents import reading
from discofloc_ros.io.model_folder import read_card, read_model, refuse_to_overwrite, write_model
from discofloc_ros.io.recordings.recording import select
from discofloc_ros.learning.adaptation import labelling, smoothing
from discofloc_ros.learning.adaptation.survey import survey
from discofloc_ros.learning.adaptation.tuning import tuned
from discofloc_ros.learning.training.card import adapted_card, table_of
from discofloc_ros.learning.training.scoring import score
from discofloc_ros.tools.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_map_and_recording(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new model folder")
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

    shots = tqdm(recording.shots(numbers), "localizing", len(numbers), unit="image", disable=None)
    drive = survey(table, model, settings, shots, arguments.start)
    with reading(recording.path):
        if own_poses is None:
            places = smoothing.smoothed(drive.keyframes, table)
        else:
            places = smoothing.given(drive.keyframes, own_poses, table)
        placed = [(drive.pictures[i], places[i]) for i in sorted(places) if i in drive.pictures]
        summary = f"{len(places)} of {len(drive.keyframes)} updates have a pose that can be trusted"
        if len(placed) < labelling.FEWEST_VIEWS:
            raise InputError(
                f"only {summary}, and {labelling.FEWEST_VIEWS} are needed: check the map and the "
                "calibration, drive further, or give --start or --use-poses"
            )
    taught, held_out = ([placed[at] for at in part] for part in labelling.split(len(placed)))
    summary += f". {len(taught)} teach, and {len(held_out)} in unbroken stretches are held out."
    print(summary, flush=True)

    scene, unseen = (labelling.scene_of(part, table.grid.plan) for part in (taught, held_out))
    adapted = tuned(model, scene, labelling.mirror_of(scene, [p for p, _ in taught], model), table)
    before, after = (score(either, [(unseen, table)], settings) for either in (model, adapted))
    figures = table_of({"Before": before, "After": after})
    print(figures)
    if after.is_worse_than(before):
        raise InputError(
            "the adapted model is worse on the held-out stretches, and was not written"
        )
    card = adapted_card(summary, arguments.use_poses, figures, read_card(model_settings))
    write_model(arguments.out, adapted.config, adapted.heads, card)
    print(f"The model is in {arguments.out}. Name it in model:= or --model.")
