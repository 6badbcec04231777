"""`discofloc table`."""

from __future__ import annotations

import argparse
from pathlib import Path

from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.settings import ModelSettings, ThreadSettings
from discofloc_ros.io.atomic import replacing
from discofloc_ros.io.table_file import table_to_bytes
from discofloc_ros.io.table_format import is_table, table_path
from discofloc_ros.tools.cli import options, outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("map", type=Path, metavar="MAP", help="the table is written beside it")
    parser.add_argument("--device", default="auto")
    options.add_fields(parser, ThreadSettings, "processor")


def run(arguments: argparse.Namespace) -> None:
    threads = options.from_fields(arguments, ThreadSettings).threads
    grid = options.open_grid(arguments.map, ModelSettings(device=arguments.device, threads=threads))
    path = table_path(arguments.map)
    outputs.refuse_other_kind(path, "a ray table", is_table)
    with replacing(path) as partial:
        partial.write_bytes(table_to_bytes(RayTable.cast(grid, options.casting_bar)))
    print(f"{path}: {len(grid):,} cells, {path.stat().st_size / 1e6:.1f} MB")
