"""Tables of `image,stamp,x,y,yaw`, as people and spreadsheets save them."""

from __future__ import annotations

import csv
import math
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

import numpy as np

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io.documents import PICTURE_SUFFIXES, reading
from discofloc_ros.io.recordings import units

COLUMNS = ("image", "stamp", "x", "y", "yaw")
MAX_BYTES = 200_000_000
_GROUPED = re.compile(r"-?\d{1,3}(?P<mark>[,. '])\d{3}(?:(?P=mark)\d{3})*(?!(?P=mark))[.,]\d+")
_SEPARATORS = ",;\t|"


class StampedPose(NamedTuple):
    stamp: float
    pose: Pose


def read_pose_csv(path: Path, is_odometry: bool = False) -> dict[str, StampedPose]:
    """The rows by image name, in lower case; in seconds, metres and radians."""
    with reading(path):
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"larger than {MAX_BYTES:,} bytes")
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        try:
            return _rows(lines, is_odometry)
        except csv.Error as error:
            raise InputError(f"not a table: {error}") from error


def _rows(lines: list[str], is_odometry: bool) -> dict[str, StampedPose]:
    header_line, separator, header = _find_header(lines)
    names = [name for name, _ in header]
    rows: dict[str, list[float]] = {}
    reader = csv.reader(lines[header_line:], delimiter=separator, skipinitialspace=True)
    for cells in reader:
        line = header_line + reader.line_num
        cells = [cell.strip() for cell in cells]
        row = dict(zip(names, cells, strict=False))
        image = re.split(r"[/\\]", row.get("image", "").lower())[-1]
        # Such as a row of units or of totals.
        if not image.endswith(PICTURE_SUFFIXES) or cells[0].startswith("#"):
            continue
        if any(cells[len(header) :]):
            raise InputError(f"line {line} has more cells than the header")
        numbers = [_number(row.get(name, ""), name, line) for name in COLUMNS[1:]]
        if rows.setdefault(image, numbers) != numbers:
            raise InputError(f"line {line} gives a second pose for {image}")
    if not rows:
        raise InputError("no rows below the header that name a picture, such as 0001.jpg")
    stated = {name: unit for name, unit in header if unit}
    table = units.converted(np.array(list(rows.values())), stated, is_odometry).tolist()
    return {
        name: StampedPose(row[0], Pose(*row[1:])) for name, row in zip(rows, table, strict=True)
    }


def _headings(cells: list[str]) -> list[tuple[str, str]]:
    """The name and unit of each, as in `yaw`, `yaw_deg`, `Yaw (deg)` or `yaw [deg]`."""
    words = [re.findall(r"[^\s#_()\[\]]+", cell.lower()) for cell in cells]
    plain = {parts[0] for parts in words if len(parts) == 1}
    return [
        (parts[0], parts[1])
        if len(parts) == 2 and parts[0] not in plain and parts[1] in units.SCALES.get(parts[0], ())
        else (" ".join(parts), "")
        for parts in words
    ]


def _find_header(lines: list[str]) -> tuple[int, str, list[tuple[str, str]]]:
    """The header's line number, its separator and its headings."""
    for number, line in enumerate(lines[:100], 1):
        for separator in _SEPARATORS:
            header = _headings(next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
            if all([name for name, _ in header].count(column) == 1 for column in COLUMNS):
                return number, separator, header
    raise InputError(f"no header that has each of the columns {','.join(COLUMNS)} once")


def _number(text: str, column: str, line: int) -> float:
    plain = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    # A lone comma is the decimal mark: with thousands marks, a spreadsheet writes decimals too.
    if grouped := _GROUPED.fullmatch(plain):
        plain = plain.replace(grouped["mark"], "")
    try:
        number = float(plain.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"line {line}: {column} is {text!r}, not a number")
    return number
