"""`discofloc localize`."""

from __future__ import annotations

import argparse
import logging
from contextlib import ExitStack
from pathlib import Path

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.localizer import Localizer
from discofloc_ros.core.settings import ModelSettings, Settings
from discofloc_ros.io import visuals
from discofloc_ros.io.atomic import replacing
from discofloc_ros.io.map_yaml import files_of_map
from discofloc_ros.io.model_folder import read_predictor
from discofloc_ros.io.recordings.recording import Recording, select
from discofloc_ros.io.recordings.results import FORMATS, ResultWriter, is_result
from discofloc_ros.tools.cli import options, outputs
from discofloc_ros.tools.cli.replay import replay

_PLOT_SIZE = 1200, 900
_log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_map_and_recording(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="for the poses")
    parser.add_argument("--format", choices=FORMATS, help="default: tum for a .tum file, else csv")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="a picture of the result")
    parser.add_argument("--video", type=Path, metavar="FILE", help="a replay, as .mp4 or .avi")
    prior = parser.add_mutually_exclusive_group()
    prior.add_argument(
        "--start",
        type=options.pose,
        metavar="X,Y,YAW",
        help="the first pose, in metres and radians",
    )
    prior.add_argument("--single", action="store_true", help="each image alone, as in the paper")


def run(arguments: argparse.Namespace) -> None:
    settings = options.from_fields(arguments, Settings)
    model_settings = options.from_fields(arguments, ModelSettings)
    recording = options.open_recording(arguments)
    numbers = select(recording, arguments.frames)
    _check_outputs(arguments, recording)
    if not recording.has_odometry and not arguments.single:
        if arguments.start:
            raise InputError(f"{recording.path}: has no odometry to carry --start")
        _log.warning("%s has no odometry: each image stands alone", recording.path)
    file_format = arguments.format or ("tum" if arguments.out.suffix.lower() == ".tum" else "csv")

    with ExitStack() as stack:
        plot = stack.enter_context(outputs.plotting(arguments.plot)) if arguments.plot else None
        film = arguments.video and stack.enter_context(
            outputs.filming(arguments.video, visuals.MOMENT_SIZE)
        )
        out = stack.enter_context(replacing(arguments.out))
        writer = ResultWriter(
            stack.enter_context(out.open("w", encoding="utf-8", errors="surrogateescape")),
            file_format,
        )
        table = options.open_table(arguments.map, model_settings)
        localizer = Localizer(table, read_predictor(model_settings), settings)
        localizer.reset(arguments.start)
        plotted = visuals.PlanPicture(table.grid, _PLOT_SIZE) if plot else None
        filmed = visuals.PlanPicture(table.grid, visuals.PLAN_SIZE) if film else None
        single = arguments.single or not recording.has_odometry
        for shot, estimate in replay(localizer, recording, numbers, single):
            writer.write(shot, estimate.base_in_map, estimate.localized)
            for picture in filter(None, (plotted, filmed)):
                picture.note(estimate)
            if film and filmed and localizer.update:
                film(visuals.moment(shot.frame, localizer.update, filmed))
        if plot and plotted:
            image = plotted.showing(
                localizer.last.dafpm, "last image's DAFPM", estimate.base_in_map
            )
            plot(image)


def _check_outputs(arguments: argparse.Namespace, recording: Recording) -> None:
    names = "images", "odometry.csv", "poses.csv", "camera.yaml", "mount.yaml", "metadata.yaml"
    inputs = [*files_of_map(arguments.map), *(recording.path / name for name in names)]
    outputs.refuse_to_clobber([arguments.out, arguments.plot, arguments.video], inputs)
    outputs.refuse_other_kind(arguments.out, "a table of poses", is_result)
