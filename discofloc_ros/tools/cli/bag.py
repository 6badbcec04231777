"""`discofloc bag`."""

from __future__ import annotations

import argparse
from pathlib import Path

from discofloc_ros.io.recordings.bag_writer import write_bag
from discofloc_ros.io.recordings.folder import FolderRecording


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", type=Path, metavar="FOLDER", help="a recording folder")
    parser.add_argument("--out", type=Path, required=True, metavar="BAG", help="a new folder")
    parser.add_argument(
        "--storage",
        choices=("sqlite3", "mcap"),
        default="sqlite3",
        help="every ROS 2 plays sqlite3",
    )


def run(arguments: argparse.Namespace) -> None:
    write_bag(FolderRecording(arguments.recording), arguments.out, arguments.storage)
