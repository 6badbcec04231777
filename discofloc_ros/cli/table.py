"""`discofloc table`."""

from __future__ import annotations

import argparse
from pathlib import Path

from discofloc_ros.cli import options
from discofloc_ros.files.atomic import replacing
from discofloc_ros.files.table_file import table_path, table_to_bytes
from discofloc_ros.matching.ray_table import RayTable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("map", type=Path, metavar="MAP", help="the table is written beside it")
    parser.add_argument("--device", default="auto")


def run(arguments: argparse.Namespace) -> None:
    grid, path = options.open_grid(arguments.map, arguments.device), table_path(arguments.map)
    with replacing(path) as partial:
        partial.write_bytes(table_to_bytes(RayTable.cast(grid, show_progress=True)))
    print(f"{path}: {len(grid):,} cells, {path.stat().st_size / 1e6:.1f} MB")
