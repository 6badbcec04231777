"""Tables of `image,stamp,x,y,yaw`, as people and spreadsheets save them."""

from __future__ import annotations

import csv
import math
from pathlib import Path
from typing import NamedTuple

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io.documents import reading

COLUMNS = ("image", "stamp", "x", "y", "yaw")
MAX_BYTES = 200_000_000
_SEPARATORS = ",;\t|"


class StampedPose(NamedTuple):
    stamp: float
    pose: Pose


def read_pose_csv(path: Path) -> dict[str, StampedPose]:
    """The rows by image name, in lower case."""
    with reading(path):
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"larger than {MAX_BYTES:,} bytes")
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        try:
            return _rows(lines)
        except csv.Error as error:
            raise InputError(f"not a table: {error}") from error


def _rows(lines: list[str]) -> dict[str, StampedPose]:
    header_line, separator, header = _find_header(lines)
    rows: dict[str, StampedPose] = {}
    reader = csv.reader(lines[header_line:], delimiter=separator, skipinitialspace=True)
    for cells in reader:
        line = header_line + reader.line_num
        cells = [cell.strip() for cell in cells]
        if not any(cells) or cells[0].startswith("#") or _names(cells) == header:
            continue
        if any(cells[len(header) :]):
            raise InputError(f"line {line} has more cells than the header")
        row = dict(zip(header, cells, strict=False))
        stamp, x, y, yaw = (_number(row.get(name, ""), name, line) for name in COLUMNS[1:])
        name = row.get("image", "").lower()
        if rows.setdefault(name, StampedPose(stamp, Pose(x, y, yaw))) != (stamp, (x, y, yaw)):
            raise InputError(f"line {line} gives a second pose for {name}")
    if not rows:
        raise InputError("no rows below the header")
    return rows


def _names(cells: list[str]) -> list[str]:
    return [cell.strip("# \xa0").lower() for cell in cells]


def _find_header(lines: list[str]) -> tuple[int, str, list[str]]:
    """The header's line number, its separator and its column names."""
    for number, line in enumerate(lines[:100], 1):
        for separator in _SEPARATORS:
            header = _names(next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
            if all(header.count(name) == 1 for name in COLUMNS):
                return number, separator, header
    raise InputError(f"no header that has each of the columns {','.join(COLUMNS)} once")


def _number(text: str, column: str, line: int) -> float:
    try:
        # Poses are never written with thousands marks, so a comma is the decimal mark.
        number = float(text.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"line {line}: {column} is {text!r}, not a number")
    return number
