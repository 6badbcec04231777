"""`discofloc plan`."""

from __future__ import annotations

import argparse
import math
from dataclasses import fields
from pathlib import Path

from discofloc_ros.core.errors import InputError
from discofloc_ros.io.atomic import replacing
from discofloc_ros.io.documents import encode_picture, reading
from discofloc_ros.io.map_yaml import files_of_map, write_map
from discofloc_ros.learning.wall_finder import WallFinder
from discofloc_ros.tools.cli import options, outputs
from discofloc_ros.tools.drawings.cleaning import map_of, occupancy_of
from discofloc_ros.tools.drawings.preview import preview
from discofloc_ros.tools.drawings.reading import UNITS_M, Choices, read_drawing
from discofloc_ros.tools.drawings.sheet import Box


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("drawing", type=Path, metavar="DRAWING", help="PNG, JPEG, TIFF, PDF or DXF")
    parser.add_argument("--out", type=Path, required=True, metavar="MAP.yaml")
    parser.add_argument("--force", action="store_true", help="overwrite a map that `plan` made")
    parser.epilog = (
        "Coordinates are a picture's pixels or a PDF's millimetres, from the top left corner; "
        "or a DXF's own."
    )
    scale = parser.add_argument_group("the scale")
    scale.add_argument("--scale", type=_ratio, metavar="1:N", help="of a PDF, or of a picture")
    scale.add_argument("--dpi", type=_positive, metavar="N", help="of a picture, with --scale")
    scale.add_argument("--units", type=str.lower, choices=UNITS_M, help="in place of a DXF's own")
    scale.add_argument("--points", type=_two_points, metavar="X1,Y1,X2,Y2", help="of any drawing")
    scale.add_argument(
        "--distance", dest="distance_m", type=_positive, metavar="M", help="between the points"
    )
    part = parser.add_argument_group("what to use")
    part.add_argument("--page", type=int, metavar="N", help="of a PDF, from 1")
    part.add_argument("--crop", type=_box, metavar="X1,Y1,X2,Y2", help="two opposite corners")
    part.add_argument("--layers", nargs="+", metavar="NAME", help="of a DXF; * matches anything")
    part.add_argument("--keep-all", action="store_true", help="every line is a wall")


def run(arguments: argparse.Namespace) -> None:
    drawing, out = arguments.drawing, arguments.out
    if out.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"{out}: a map's name must end in .yaml")
    # Not plain .png, which is likely to be the drawing's own name.
    picture_path, preview_path = out.with_suffix(".map.png"), out.with_suffix(".preview.png")
    outputs.refuse_to_clobber([out, picture_path, preview_path], [drawing])
    for path in (out, picture_path, preview_path):
        if path.exists() and not arguments.force:
            raise InputError(f"{path}: already exists; --force overwrites it")
    outputs.refuse_other_kind(out, "a map", lambda path: _is_map_of(picture_path, path))

    choices = Choices(**{field.name: getattr(arguments, field.name) for field in fields(Choices)})
    with replacing(preview_path) as partial:
        sheet = read_drawing(drawing, choices)
        with reading(drawing):
            occupancy = occupancy_of(sheet, None if arguments.keep_all else WallFinder.shipped())
            plan = map_of(occupancy, sheet)
        partial.write_bytes(encode_picture(preview(sheet, occupancy), ".png"))
        write_map(out, plan, picture_path)
    height_m, width_m = (
        (axis.max() - axis.min() + 1) * plan.resolution_m for axis in plan.walls.nonzero()
    )
    floor_m2 = plan.free.sum() * plan.resolution_m**2
    print(f"{out}: a building of {width_m:.1f} m by {height_m:.1f} m, {floor_m2:,.0f} m² of floor.")
    print(f"Check that size, and the walls and doorways in {preview_path}.")


def _is_map_of(picture_path: Path, path: Path) -> bool:
    try:
        return files_of_map(path)[1] == picture_path
    except InputError:
        return False


def _positive(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a positive number, such as 12.5")


def _ratio(text: str) -> float:
    paper, colon, building = text.replace("/", ":").partition(":")
    if not colon:
        raise argparse.ArgumentTypeError(f"{text!r} is not a ratio, such as 1:100")
    return _positive(building) / _positive(paper)


def _two_points(text: str) -> list[float]:
    try:
        x1, y1, x2, y2 = options.numbers(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not X1,Y1,X2,Y2") from None
    return [x1, y1, x2, y2]


def _box(text: str) -> Box:
    x1, y1, x2, y2 = _two_points(text)
    return Box(min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2))
