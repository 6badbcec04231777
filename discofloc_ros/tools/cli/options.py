"""Options that several commands share, and what they open."""

from __future__ import annotations

import argparse
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel
from tqdm import tqdm

from discofloc_ros.core.device import choose_device, limit_threads
from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.camera import MAX_ANGLE
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.matching.grid import Grid
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.settings import ModelSettings, Settings
from discofloc_ros.io.documents import reading
from discofloc_ros.io.map_yaml import read_map
from discofloc_ros.io.recordings.bag import BagRecording
from discofloc_ros.io.recordings.bag_files import is_bag
from discofloc_ros.io.recordings.bag_sources import BagSettings
from discofloc_ros.io.recordings.folder import FolderRecording
from discofloc_ros.io.recordings.recording import Recording
from discofloc_ros.io.recordings.video import FOR_A_WALK, VideoRecording, VideoSettings, is_video
from discofloc_ros.io.table_file import stored_or_cast
from discofloc_ros.learning.world.catalog import DEBIAN_FURNITURE

Schema = TypeVar("Schema", bound=BaseModel)


def add_fields(parser: argparse.ArgumentParser, schema: type[BaseModel], title: str) -> Any:
    """A group with an option for each field. Values stay text until `from_fields`."""
    group = parser.add_argument_group(title)
    for name, field in schema.model_fields.items():
        shown = "" if field.default in ("", None) else f" (default: {field.default})"
        kind: Any = numbers if name == "camera_mount" else str
        group.add_argument(
            f"--{name.replace('_', '-')}",
            type=kind,
            metavar="V",
            help=f"{field.description}{shown}",
        )
    return group


def from_fields(arguments: argparse.Namespace, schema: type[Schema]) -> Schema:
    given = {name: getattr(arguments, name) for name in schema.model_fields}
    with reading("option"):
        return schema.model_validate({name: v for name, v in given.items() if v is not None})


def add_map_and_recording(parser: argparse.ArgumentParser, nargs: str | None = None) -> None:
    parser.add_argument("map", type=Path, metavar="MAP", help="a map_server YAML file")
    parser.add_argument(
        "recording", type=Path, nargs=nargs, metavar="RECORDING", help="a folder, bag or video"
    )
    parser.add_argument(
        "--frames",
        type=_frames,
        default=slice(None),
        metavar="A:B",
        help="images A up to, not including, B",
    )
    add_fields(parser, ModelSettings, "model")
    add_fields(parser, Settings, "localizer")
    add_fields(parser, BagSettings, "bags")
    add_fields(parser, VideoSettings, "videos")


def numbers(text: str) -> list[float]:
    values = [float(part) for part in text.split(",")]
    if not all(map(math.isfinite, values)):
        raise ValueError(text)
    return values


def pose(text: str) -> Pose:
    x, y, yaw = numbers(text)
    if abs(yaw) > MAX_ANGLE:
        raise InputError(
            f"the yaw in {text} must be in radians: {yaw:g}° is {math.radians(yaw):.4f}"
        )
    return Pose(x, y, yaw)


def _frames(text: str) -> slice:
    parts = text.split(":")
    if len(parts) != 2 or not all(part.isdecimal() for part in parts if part):
        raise argparse.ArgumentTypeError(f"{text!r} is not A:B, such as 0:900")
    return slice(*(int(part) if part else None for part in parts))


def open_grid(map_path: Path, settings: ModelSettings) -> Grid:
    limit_threads(settings.threads)
    plan, device = read_map(map_path), choose_device(settings.device)
    with reading(map_path):
        return Grid(plan, device)


def open_table(map_path: Path, settings: ModelSettings) -> RayTable:
    return stored_or_cast(open_grid(map_path, settings), map_path, casting_bar)


def casting_bar(pieces: range) -> Iterable[int]:
    return tqdm(pieces, "ray table", leave=False, disable=None)


def open_recording(arguments: argparse.Namespace, path: Path | None = None) -> Recording:
    path = path or arguments.recording
    of_bags, of_videos = from_fields(arguments, BagSettings), from_fields(arguments, VideoSettings)
    if not path.exists():
        raise InputError(f"{path}: no such folder, bag or video")
    kind = "video" if is_video(path) else "bag" if is_bag(path) else "recording folder"
    for owner, settings in (("bag", of_bags), ("video", of_videos)):
        if settings.model_fields_set and owner != kind:
            option = min(settings.model_fields_set).replace("_", "-")
            raise InputError(f"{path}: is a {kind}, and --{option} is for {owner}s")
    if kind == "video":
        return VideoRecording(path, of_videos)
    return BagRecording(path, of_bags) if kind == "bag" else FolderRecording(path)


def settings_for(arguments: argparse.Namespace, recording: Recording) -> Settings:
    given = from_fields(arguments, Settings)
    if not isinstance(recording, VideoRecording):
        return given
    return FOR_A_WALK.model_copy(update=given.model_dump(exclude_unset=True))


def add_furniture(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--furniture",
        type=lambda text: None if text == "none" else Path(text),
        default=DEBIAN_FURNITURE,
        metavar="DIR",
        help="Sweet Home 3D libraries, or none for furniture made of boxes (default: %(default)s)",
    )
