"""`discofloc localize`."""

from __future__ import annotations

import argparse
import io
import logging
import math
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TextIO

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.camera import Camera
from discofloc_ros.core.localizer import Localizer
from discofloc_ros.core.settings import MemorySettings, ModelSettings
from discofloc_ros.io import visuals
from discofloc_ros.io.atomic import replacing
from discofloc_ros.io.map_yaml import files_of_map
from discofloc_ros.io.model_folder import read_predictor
from discofloc_ros.io.opening import open_memory
from discofloc_ros.io.recordings.recording import Recording, select
from discofloc_ros.io.recordings.results import FORMATS, ResultWriter, is_result
from discofloc_ros.tools.cli import options, outputs
from discofloc_ros.tools.cli.replay import replay

_PLOT_SIZE = 1200, 900
_FOCAL_SLACK = 0.04
_log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_map_and_recording(parser)
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="for the poses (default: standard output)"
    )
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
    options.add_fields(parser, MemorySettings, "memory")


def run(arguments: argparse.Namespace) -> None:
    model_settings = options.from_fields(arguments, ModelSettings)
    recording = options.open_recording(arguments)
    settings = options.settings_for(arguments, recording)
    numbers = select(recording, arguments.frames)
    _check_outputs(arguments, recording)
    single = arguments.single or not (recording.has_odometry or settings.visual_odometry)
    if single and not arguments.single:
        remedy = "--visual-odometry true takes the motion from the images"
        if arguments.start:
            raise InputError(f"{recording.path}: has no odometry to carry --start; {remedy}")
        _log.warning("%s has no odometry: each image stands alone; %s", recording.path, remedy)
    remembering = options.from_fields(arguments, MemorySettings)
    if remembering.model_fields_set and not remembering.memory:
        raise InputError("option: --memory must name a folder, and --learn needs it")
    if remembering.memory and single:
        raise InputError("option: --memory cannot be used where each image stands alone")
    is_tum = arguments.out and arguments.out.suffix.lower() == ".tum"

    with ExitStack() as stack:
        plot = stack.enter_context(outputs.plotting(arguments.plot)) if arguments.plot else None
        film = arguments.video and stack.enter_context(
            outputs.filming(arguments.video, visuals.MOMENT_SIZE)
        )
        file_format = arguments.format or ("tum" if is_tum else "csv")
        writer = ResultWriter(_table(arguments, stack), file_format)
        table = options.open_table(arguments.map, model_settings)
        model, memory = read_predictor(model_settings), None
        if remembering.memory:
            memory = open_memory(remembering.memory, table, model, remembering.learn)
            if memory is None:
                _log.warning("%s remembers nothing of this map", remembering.memory)
        localizer = stack.enter_context(closing(Localizer(table, model, settings, memory)))
        localizer.reset(arguments.start)
        plotted = visuals.PlanPicture(table.grid, _PLOT_SIZE) if plot else None
        filmed = visuals.PlanPicture(table.grid, visuals.PLAN_SIZE) if film else None
        for shot, estimate in replay(localizer, recording, numbers, single):
            writer.write(shot, estimate.base_in_map, estimate.localized)
            for picture in filter(None, (plotted, filmed)):
                picture.note(estimate)
            if film and filmed and localizer.update and not localizer.update.rested:
                frame = shot.frame if single else localizer.frame
                film(visuals.moment(frame, localizer.update, filmed))
        writer.finish()
        if plot and plotted:
            image = plotted.showing(
                localizer.last_seen.dafpm, "last image's DAFPM", estimate.base_in_map
            )
            plot(image)
    if not single:
        print(*_summary(localizer, shot.frame.camera), sep="\n", file=sys.stderr)
    if memory is not None and memory.store.trouble:
        raise InputError(memory.store.trouble)


def _table(arguments: argparse.Namespace, stack: ExitStack) -> TextIO:
    if arguments.out:
        out = stack.enter_context(replacing(arguments.out))
        return stack.enter_context(out.open("w", encoding="utf-8", errors="surrogateescape"))
    # Someone at a terminal who asks for a picture does not want thousands of rows as well.
    wants_a_picture = (arguments.plot or arguments.video) and sys.stdout.isatty()
    return io.StringIO() if wants_a_picture else sys.stdout


def _summary(localizer: Localizer, given: Camera) -> list[str]:
    summary, found = localizer.summary, localizer.frame.camera
    lines = [
        f"Localized at {summary.localized} of {summary.images} images "
        f"({summary.localized / summary.images:.0%}), over {summary.travel_m:.1f} m."
    ]
    if summary.first_fix_m is not None:
        lost = {0: "never lost", 1: "lost once"}.get(summary.losses, f"lost {summary.losses} times")
        lines.append(f"The first fix came after {summary.first_fix_m:.1f} m, and was {lost}.")
    if localizer.memory is not None:
        lines.append(f"The memory has {len(localizer.memory)} keyframes of this map.")
    if abs(math.log(found.fx / given.fx)) > _FOCAL_SLACK:
        lines.append(f"The video fits --fov {math.degrees(found.field_of_view):.0f} better.")
    return lines + [f"Warning: {warning}." for warning in summary.warnings(ended=True)]


def _check_outputs(arguments: argparse.Namespace, recording: Recording) -> None:
    names = "images", "odometry.csv", "poses.csv", "camera.yaml", "mount.yaml", "metadata.yaml"
    inputs = [*files_of_map(arguments.map), *filter(Path.is_file, [recording.path])]
    inputs += [recording.path / name for name in names]
    outputs.refuse_to_clobber([arguments.out, arguments.plot, arguments.video], inputs)
    if arguments.out:
        outputs.refuse_other_kind(arguments.out, "a table of poses", is_result)
