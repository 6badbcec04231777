"""`discofloc memory`."""

from __future__ import annotations

import argparse
import math
from contextlib import closing
from datetime import datetime
from pathlib import Path

import numpy as np

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io import visuals
from discofloc_ros.io.memories.database import PARKED_ID, About, Database
from discofloc_ros.io.memories.folder import files_in, opening
from discofloc_ros.tools.cli import outputs

_PLOT_SIZE = 1200, 900


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="a memory's folder")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="a picture of the places")


def run(arguments: argparse.Namespace) -> None:
    folder, pictures, faults = arguments.folder, [], []
    if not folder.is_dir():
        raise InputError(f"{folder}: is no folder; name the one that was given as the memory")
    for path in files_in(folder):
        try:
            with opening(path), closing(Database(path)) as database:
                about, records = database.about(), database.records()
        except InputError as error:
            faults.append(str(error))
            continue
        is_saved = records["id"] == PARKED_ID
        print(*_described(path, about, records[~is_saved], records[is_saved]), sep="\n  ")
        if arguments.plot:
            pictures.append(visuals.remembered(about.walls, records[~is_saved], _PLOT_SIZE))
    for path in sorted(folder.glob("*.damaged-*[0-9]")):
        print(f"{path.name}: {_size(path)}, set aside because it is damaged")
    if pictures:
        with outputs.plotting(arguments.plot) as plot:
            plot(np.vstack(pictures))
    if faults or not files_in(folder):
        raise InputError("\n".join(faults) or f"{folder}: holds no memory")


def _described(path: Path, about: About, records: np.ndarray, saved: np.ndarray) -> list[str]:
    width_m, length_m = np.ptp(about.walls, axis=0) if len(about.walls) else (0, 0)
    lines = [
        f"{path.name}: {len(records)} keyframes, {_size(path)}",
        f"map: {width_m:.1f} x {length_m:.1f} m",
    ]
    if len(records):
        squares = np.unique(np.floor(records["camera"][:, :2]), axis=0)
        lenses = np.degrees(2 * np.arctan(records["half_width"]))
        cameras = np.unique(np.c_[5 * np.round(lenses / 5), records["height_m"].round(1)], axis=0)
        lines += [
            f"places: {len(squares)} m² of floor",
            f"seen on more than one pass: {(records['passes'] > 1).sum()} keyframes",
            f"last added to: {_date(records['seen_s'].max())}",
            "cameras: " + ", ".join(f"about {lens:.0f}° at {m:.1f} m" for lens, m in cameras),
        ]
    for record in saved:
        x, y, yaw = about.plan_in_map @ Pose(*record["camera"].tolist())
        where = f"the camera at ({x:.2f}, {y:.2f}), facing {math.degrees(yaw):.0f}°"
        lines.append(f"saved pose: {where}, on {_date(record['seen_s'])}")
    return lines


def _size(path: Path) -> str:
    return f"{path.stat().st_size / 1e6:.1f} MB"


def _date(unix_s: float) -> str:
    return f"{datetime.fromtimestamp(unix_s):%Y-%m-%d %H:%M}"
