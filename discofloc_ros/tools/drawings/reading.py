"""Opens a drawing, and settles its scale from what the file and the user say. It never guesses."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from discofloc_ros.core.errors import InputError
from discofloc_ros.io.documents import reading
from discofloc_ros.tools.drawings import scales
from discofloc_ros.tools.drawings.picture import PictureDrawing
from discofloc_ros.tools.drawings.scales import UNITS_M
from discofloc_ros.tools.drawings.sheet import MAX_FILE_BYTES, Box, Drawing, ScaleError, Sheet

_DPIS = 100, 150, 200, 300, 600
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


class Source(NamedTuple):
    """An opened drawing, and the metres in its unit if those are known.

    `question` asks for them, and `options` are possible answers with the metres that each gives.
    """

    drawing: Drawing
    unit_m: float | None
    question: str
    options: dict[str, float]
    crop: Box | None = None

    def sheet(self) -> Sheet:
        if self.unit_m is None:
            raise ScaleError(f"what is its scale? Give {self.question}")
        return self.drawing.rasterized(self.unit_m, self.crop)

    def other_scales(self) -> str:
        """Lines to add to a message."""
        others = {option: m for option, m in self.options.items() if m != self.unit_m}
        return scales.suggestions(self.drawing.extent.cut_to(self.crop), others)


@contextmanager
def opened(path: Path, choices: Choices) -> Iterator[Source]:
    """Errors within name the file, and those of scale suggest others."""
    openers = {".pdf": _pdf, ".dxf": _dxf, ".svg": _svg} | dict.fromkeys(_PICTURES, _picture)
    with reading(path):
        size = path.stat().st_size
        if path.suffix.lower() not in openers:
            raise InputError(f"its name must end in {', '.join(openers)}; export a DWG as DXF")
        if not 0 < size <= MAX_FILE_BYTES:
            raise InputError(f"larger than {MAX_FILE_BYTES:,} bytes" if size else "empty")
        source = openers[path.suffix.lower()](path, choices)
        unit_m = choices.measured_unit_m() or source.unit_m
        source = source._replace(unit_m=unit_m, crop=choices.crop)
        try:
            yield source
        except ScaleError as error:
            raise InputError(f"{error}{source.other_scales()}") from error


def _picture(path: Path, choices: Choices) -> Source:
    choices.refuse("a picture", "units", "page", "layers")
    drawing, inch_m = PictureDrawing(path), UNITS_M["in"]
    unit_m = choices.scale * inch_m / choices.dpi if choices.scale and choices.dpi else None
    # The dpi in a picture's header is too often a program's default to do more than suggest.
    dpi = choices.dpi or (drawing.stated_dpi if drawing.stated_dpi > 96 else 200)
    options = scales.by_ratio(inch_m / dpi, f" --dpi {dpi:g}")
    if choices.scale and not choices.dpi:
        ratio = f"--scale 1:{choices.scale:g}"
        options = {f"{ratio} --dpi {n}": choices.scale * inch_m / n for n in {*_DPIS, dpi}}
    by_points = _BY_POINTS.format("pixels from the top left")
    return Source(
        drawing, unit_m, f"--scale 1:N with the --dpi of the scan, or {by_points}", options
    )


def _pdf(path: Path, choices: Choices) -> Source:
    from discofloc_ros.tools.drawings.pdf import PdfDrawing  # Of an optional extra.

    choices.refuse("a PDF", "dpi", "units", "layers")
    drawing, by_points = PdfDrawing(path, choices.page), _BY_POINTS.format("mm from the top left")
    if not drawing.has_true_size:
        question = f"{by_points}: it has a /UserUnit, so its paper's size is not known"
        return Source(drawing, None, question, {})
    unit_m = choices.scale and choices.scale * UNITS_M["mm"]
    return Source(drawing, unit_m, f"--scale 1:N, or {by_points}", scales.by_ratio(UNITS_M["mm"]))


def _svg(path: Path, choices: Choices) -> Source:
    from discofloc_ros.tools.drawings.svg import SvgDrawing  # Of an optional extra.

    choices.refuse("an SVG", "dpi", "page", "layers")
    drawing, by_points = SvgDrawing(path), _BY_POINTS.format("its coordinates")
    unit_m = None
    if choices.units:
        choices.refuse("a scale that --units give", "scale")
        unit_m = UNITS_M[choices.units]
    if drawing.paper_mm is None:
        question = f"the --units of its coordinates, or {by_points}: it names no size of paper"
        return Source(drawing, unit_m, question, scales.BY_UNITS)
    paper_m = drawing.paper_mm * UNITS_M["mm"]
    unit_m = choices.scale * paper_m if choices.scale else unit_m
    question = f"--scale 1:N, the --units of its coordinates, or {by_points}"
    return Source(drawing, unit_m, question, scales.by_ratio(paper_m) | scales.BY_UNITS)


def _dxf(path: Path, choices: Choices) -> Source:
    from discofloc_ros.tools.drawings.dxf import DxfDrawing  # Of an optional extra.

    choices.refuse("a DXF, which is drawn at full size", "scale", "dpi", "page")
    drawing = DxfDrawing(path, choices.layers or ())
    unit_m = UNITS_M[choices.units] if choices.units else drawing.unit_m
    question = f"its --units, or {_BY_POINTS.format('its coordinates')}"
    by_doors = None if choices.units else scales.unit_of_doors(drawing.swing_radii())
    if by_doors and not math.isclose(unit_m or 0, UNITS_M[by_doors], rel_tol=0.01):
        question += f". Its doors are of the usual width in {by_doors}"
        question += ", and not in the units that it names" if unit_m else ""
        unit_m = None
    return Source(drawing, unit_m, question, scales.BY_UNITS)
