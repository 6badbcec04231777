"""Opens a drawing, and settles its scale from what the file and the user say. It never guesses."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from discofloc_ros.core.errors import InputError
from discofloc_ros.io.documents import reading
from discofloc_ros.tools.drawings.picture import PictureDrawing
from discofloc_ros.tools.drawings.sheet import MAX_FILE_BYTES, Box, Drawing, Sheet

UNITS_M = {"mm": 0.001, "cm": 0.01, "m": 1.0, "in": 0.0254, "ft": 0.3048}
_PICTURES = ".png", ".jpg", ".jpeg", ".tif", ".tiff"
_BY_POINTS = "two --points X1,Y1,X2,Y2 in {} and their --distance in metres"


@dataclass(frozen=True)
class Choices:
    """`scale` is 100 for 1:100. `points` are two of the drawing's, `distance_m` apart."""

    scale: float | None = None
    dpi: float | None = None
    units: str | None = None
    points: Sequence[float] | None = None
    distance_m: float | None = None
    page: int | None = None
    crop: Box | None = None
    layers: Sequence[str] | None = None

    def refuse(self, kind: str, *names: str) -> None:
        for name in names:
            if getattr(self, name) is not None:
                raise InputError(f"--{name} does not apply to {kind}")

    def measured_unit_m(self) -> float | None:
        if self.points is None and self.distance_m is None:
            return None
        if self.points is None or self.distance_m is None:
            raise InputError("--points and --distance go together")
        self.refuse("a scale that --points give", "scale", "dpi", "units")
        if not (apart := math.dist(self.points[:2], self.points[2:])):
            raise InputError("the two --points are the same")
        return self.distance_m / apart


def read_drawing(path: Path, choices: Choices) -> Sheet:
    openers = {".pdf": _pdf, ".dxf": _dxf} | dict.fromkeys(_PICTURES, _picture)
    with reading(path):
        size = path.stat().st_size
        if path.suffix.lower() not in openers:
            raise InputError(f"its name must end in {', '.join(openers)}; export a DWG as DXF")
        if not 0 < size <= MAX_FILE_BYTES:
            raise InputError(f"larger than {MAX_FILE_BYTES:,} bytes" if size else "empty")
        drawing, unit_m, question = openers[path.suffix.lower()](path, choices)
        unit_m = choices.measured_unit_m() or unit_m
        if unit_m is None:
            raise InputError(f"what is its scale? Give {question}")
        return drawing.rasterized(unit_m, choices.crop)


# Each gives the drawing, the metres in its unit if those are known, and else what to ask for.
def _picture(path: Path, choices: Choices) -> tuple[Drawing, float | None, str]:
    choices.refuse("a picture", "units", "page", "layers")
    # The dpi in a picture's header is too often a program's default.
    unit_m = choices.scale * UNITS_M["in"] / choices.dpi if choices.scale and choices.dpi else None
    by_points = _BY_POINTS.format("pixels from the top left")
    return PictureDrawing(path), unit_m, f"--scale 1:N with the --dpi of the scan, or {by_points}"


def _pdf(path: Path, choices: Choices) -> tuple[Drawing, float | None, str]:
    from discofloc_ros.tools.drawings.pdf import PdfDrawing  # Of an optional extra.

    choices.refuse("a PDF", "dpi", "units", "layers")
    drawing, by_points = PdfDrawing(path, choices.page), _BY_POINTS.format("mm from the top left")
    if not drawing.has_true_size:
        return drawing, None, f"{by_points}: it has a /UserUnit, so its paper's size is not known"
    unit_m = choices.scale and choices.scale * UNITS_M["mm"]
    return drawing, unit_m, f"--scale 1:N, or {by_points}"


def _dxf(path: Path, choices: Choices) -> tuple[Drawing, float | None, str]:
    from discofloc_ros.tools.drawings.dxf import DxfDrawing  # Of an optional extra.

    choices.refuse("a DXF, which is drawn at full size", "scale", "dpi", "page")
    drawing = DxfDrawing(path, choices.layers or ())
    unit_m = UNITS_M[choices.units] if choices.units else drawing.unit_m
    return drawing, unit_m, f"its --units, or {_BY_POINTS.format('its coordinates')}"
