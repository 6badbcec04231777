"""`discofloc demo`."""

from __future__ import annotations

import argparse
import math
import shlex
from pathlib import Path

import numpy as np

from discofloc_ros.core.localizer import Localizer
from discofloc_ros.core.settings import ModelSettings, Settings
from discofloc_ros.io import visuals
from discofloc_ros.io.model_folder import read_predictor
from discofloc_ros.io.recordings.bag_writer import write_bag
from discofloc_ros.io.recordings.folder import FolderRecording
from discofloc_ros.tools.cli import options, outputs
from discofloc_ros.tools.cli.replay import replay

DEMO = Path(__file__).parents[2] / "data" / "demo"
_WHILE_SEARCHING = 24


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--plot",
        type=Path,
        default=Path("discofloc_demo.png"),
        metavar="FILE",
        help="default: %(default)s",
    )
    parser.add_argument(
        "--bag", type=Path, metavar="DIR", help="only write the drive as a ROS 2 bag"
    )
    options.add_fields(parser, ModelSettings, "model")


def run(arguments: argparse.Namespace) -> None:
    recording, map_path = FolderRecording(DEMO), DEMO / "plan.yaml"
    if arguments.bag:
        write_bag(recording, arguments.bag, "sqlite3")
        launch = f"map:={shlex.quote(str(map_path))} rviz:=true use_sim_time:=true"
        print("In two terminals:")
        print(f"  ros2 launch discofloc_ros floc.launch.py {launch}")
        print(f"  ros2 bag play {shlex.quote(str(arguments.bag))} --clock")
        return
    outputs.refuse_to_clobber([arguments.plot], [DEMO, DEMO / "images"])
    settings, numbers = options.from_fields(arguments, ModelSettings), range(len(recording))
    truth = recording.true_poses(numbers)
    with outputs.plotting(arguments.plot) as plot:
        table = options.open_table(map_path, settings)
        localizer = Localizer(table, read_predictor(settings), Settings())
        picture = visuals.PlanPicture(table.grid, visuals.PLAN_SIZE, list(truth.values()))
        estimates, moments = [], []
        for shot, estimate in replay(localizer, recording, numbers):
            estimates.append(estimate)
            picture.note(estimate)
            if localizer.update and not localizer.update.rested:
                seen = shot.frame, localizer.update
            if shot.number in (_WHILE_SEARCHING, numbers[-1]):
                moments.append(visuals.moment(*seen, picture))
        plot(np.vstack(moments))

    errors_m = np.array([e.base_in_map.pose.distance_to(truth[n]) for n, e in enumerate(estimates)])
    trusted = np.array([estimate.localized for estimate in estimates])
    print(f"{len(numbers)} images of a generated building, with no initial pose.")
    if trusted.any():
        mean_m, worst_m = errors_m[trusted].mean(), errors_m[trusted].max()
        print(f"Localized from image {trusted.argmax()} on.")
        print(f"Error while localized: {mean_m:.2f} m on average, {worst_m:.2f} m at worst.")
    else:
        print("Never localized.")
    turn = math.degrees(estimates[-1].base_in_map.pose.angle_to(truth[numbers[-1]]))
    print(f"Final error: {errors_m[-1]:.2f} m, {turn:.1f} degrees. Picture: {arguments.plot}")
