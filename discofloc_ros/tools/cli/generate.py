"""`discofloc generate`."""

from __future__ import annotations

import argparse
from pathlib import Path

from discofloc_ros.learning.world.catalog import load_catalog
from discofloc_ros.learning.world.recording import Drive, write_drive
from discofloc_ros.learning.world.renderer import Renderer
from discofloc_ros.tools.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="a new recording folder"
    )
    options.add_furniture(parser)
    options.add_fields(parser, Drive, "drive")


def run(arguments: argparse.Namespace) -> None:
    drive = options.from_fields(arguments, Drive)
    catalog = load_catalog(arguments.furniture, held_out=True)
    write_drive(arguments.out, drive, catalog, Renderer(catalog.textures))
