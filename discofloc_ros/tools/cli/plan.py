"""`discofloc plan`."""

from __future__ import annotations

import argparse
import functools
import math
from dataclasses import fields
from pathlib import Path
from typing import NamedTuple

import numpy as np

from discofloc_ros.core.errors import InputError
from discofloc_ros.io.atomic import replacing_together
from discofloc_ros.io.documents import encode_picture
from discofloc_ros.io.map_yaml import encoded_map, files_of_map
from discofloc_ros.learning.wall_finder import WALLS_M, WallFinder
from discofloc_ros.tools.cli import options, outputs
from discofloc_ros.tools.drawings.checks import doubts_about
from discofloc_ros.tools.drawings.conversion import Conversion
from discofloc_ros.tools.drawings.converting import converted
from discofloc_ros.tools.drawings.corrections import KINDS, Correction, as_yaml, read_corrections
from discofloc_ros.tools.drawings.masks import CELL_M2, Pieces
from discofloc_ros.tools.drawings.preview import preview
from discofloc_ros.tools.drawings.reading import Choices, opened
from discofloc_ros.tools.drawings.scales import UNITS_M
from discofloc_ros.tools.drawings.sheet import Box

# No plain .png, which is likely to be the drawing's own name.
_SUFFIXES = ".map.png", ".preview.png", ".keepout.yaml", ".keepout.map.png", ".corrections.yaml"


class _Files(NamedTuple):
    header: Path
    picture: Path
    preview: Path
    mask: Path
    mask_picture: Path
    corrections: Path

    @property
    def results(self) -> tuple[Path, ...]:
        return self[:-1]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "drawing", type=Path, metavar="DRAWING", help="PNG, JPEG, TIFF, PDF, SVG or DXF"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="MAP.yaml")
    parser.add_argument("--force", action="store_true", help="overwrite a map that `plan` made")
    parser.add_argument("--strict", action="store_true", help="exit with 1 if the map is in doubt")
    parser.epilog = (
        "Coordinates are a picture's pixels or a PDF's millimetres, from the top left corner; "
        "or an SVG's or a DXF's own. The preview's axes show them."
    )
    scale = parser.add_argument_group("the scale")
    scale.add_argument("--scale", type=_ratio, metavar="1:N", help="of a PDF, an SVG or a picture")
    scale.add_argument("--dpi", type=_positive, metavar="N", help="of a picture, with --scale")
    scale.add_argument("--units", type=str.lower, choices=UNITS_M, help="of a DXF or an SVG")
    scale.add_argument("--points", type=_two_points, metavar="X1,Y1,X2,Y2", help="of any drawing")
    scale.add_argument(
        "--distance", dest="distance_m", type=_positive, metavar="M", help="between the points"
    )
    part = parser.add_argument_group("what to use")
    part.add_argument("--page", type=int, metavar="N", help="of a PDF, from 1")
    part.add_argument("--crop", type=_box, metavar="X1,Y1,X2,Y2", help="two opposite corners")
    part.add_argument("--layers", nargs="+", metavar="NAME", help="of a DXF; * matches anything")
    part.add_argument("--keep-all", action="store_true", help="every line is a wall")
    fixes = parser.add_argument_group(
        "corrections", "Each may be given many times. They are saved, and hold in later runs."
    )
    for kind, (forms, purpose) in KINDS.items():
        fixes.add_argument(
            f"--{kind}",
            dest="corrections",
            action="append",
            default=[],
            type=functools.partial(Correction.parsed, kind),
            metavar="|".join(forms),
            help=purpose,
        )


def run(arguments: argparse.Namespace) -> None:
    drawing, out = arguments.drawing, arguments.out
    if out.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"{out}: a map's name must end in .yaml")
    files = _Files(out, *(out.with_suffix(suffix) for suffix in _SUFFIXES))
    _refuse_to_lose(files, drawing, arguments.force)
    name = drawing.name + (f", page {arguments.page}" if (arguments.page or 1) > 1 else "")
    saved = read_corrections(files.corrections, name)
    # A command that is run again gives its corrections again.
    corrections = [old for old in saved if old not in arguments.corrections] + arguments.corrections
    contents = (
        {files.corrections: as_yaml(corrections, name).encode()} if corrections != saved else {}
    )

    choices = Choices(**{field.name: getattr(arguments, field.name) for field in fields(Choices)})
    paths = [*files.results, *contents]
    with replacing_together(*paths) as partials:
        with opened(drawing, choices) as source:
            finder = None if arguments.keep_all else WallFinder.shipped()
            made = converted(source.sheet(), finder, corrections)
            doubts = doubts_about(made, by_finder=finder is not None)
            other_scales = source.other_scales() if any(d.is_of_scale for d in doubts) else ""
            plan, keep_out = made.maps()
        contents |= encoded_map(out, plan, files.picture)
        contents |= encoded_map(files.mask, plan, files.mask_picture, keep_out)
        contents[files.preview] = encode_picture(preview(made, doubts), ".png")
        for path, partial in zip(paths, partials, strict=True):
            partial.write_bytes(contents[path])

    _describe(made, files, len(corrections))
    if not doubts:
        print(f"Its checks found no fault. Check that size, and look at {files.preview}.")
        return
    print(f"NOT READY TO DRIVE ON: look at these doubts in {files.preview}.")
    for number, doubt in enumerate(doubts, 1):
        print(f"{number}. {doubt.written(made.sheet)}")
    if other_scales:
        print(f"Other scales:{other_scales}")
    if arguments.strict:
        raise InputError(f"{out}: written, but in doubt")


def _refuse_to_lose(files: _Files, drawing: Path, force: bool) -> None:
    outputs.refuse_to_clobber(files, [drawing])
    for path in files.results:
        if path.exists() and not force:
            raise InputError(f"{path}: already exists; --force overwrites it")
    for header, picture in ((files.header, files.picture), (files.mask, files.mask_picture)):
        outputs.refuse_other_kind(header, "a map", functools.partial(_is_map_of, picture))


def _describe(made: Conversion, files: _Files, corrections: int) -> None:
    height_m, width_m = ((np.ptp(axis) + 1) * WALLS_M for axis in made.walls.nonzero())
    floor_m2, wells_m2 = (mask.sum() * CELL_M2 for mask in (made.floor, made.wells))
    print(
        f"{files.header}: a building of {width_m:.1f} m by {height_m:.1f} m, "
        f"{floor_m2:,.0f} m² of floor. Doors: {Pieces(made.doors).count - 1}."
    )
    print(f"{files.mask}: {wells_m2:,.0f} m² of stairs, lifts, shafts and voids to keep out of.")
    if corrections:
        print(f"{files.corrections}: corrections applied: {corrections}.")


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
