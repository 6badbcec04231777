"""An SVG file, which resvg draws. Its coordinates are those of its viewBox."""

from __future__ import annotations

import re
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import resvg_py

from discofloc_ros.core.errors import InputError
from discofloc_ros.io.documents import decode_picture
from discofloc_ros.tools.drawings.sheet import Box, Sheet

_SVG = "http://www.w3.org/2000/svg"
_PX_PER_INCH = 96
_MM = {"mm": 1, "cm": 10, "in": 25.4, "pt": 25.4 / 72, "pc": 25.4 / 6}


class SvgDrawing:
    """`paper_mm` is the length on paper of one unit, if the file gives its width in real units."""

    def __init__(self, path: Path) -> None:
        try:
            self._root = root = ElementTree.parse(path).getroot()
        except (ElementTree.ParseError, LookupError, ValueError) as error:
            raise InputError(f"not an SVG file, or one that is cut short ({error})") from error
        if root.tag not in ("svg", f"{{{_SVG}}}svg"):
            raise InputError("not an SVG file: its first element is not <svg>")
        _refuse_links(root)
        (width_px, width_mm), (height_px, height_mm) = (
            _length(root.get(side, "")) for side in ("width", "height")
        )
        view = re.findall(r"[^\s,]+", root.get("viewBox", ""))
        try:
            left, top, width, height = map(float, view) if view else (0, 0, width_px, height_px)
        except ValueError:
            raise InputError("its viewBox is not four numbers") from None
        if not (np.isfinite([left, top, width, height]).all() and width > 0 and height > 0):
            raise InputError("it has no size: give its <svg> a viewBox, or a width and a height")
        self.extent = Box(left, top, left + width, top + height)
        sizes_mm = [mm / side for mm, side in ((width_mm, width), (height_mm, height)) if mm]
        self.paper_mm = min(sizes_mm, default=None)

    def rasterized(self, unit_m: float, crop: Box | None) -> Sheet:
        box = self.extent.cut_to(crop)
        width_px, height_px = box.size_px(unit_m)
        # The drawing keeps its own viewport, to which its percentages refer, within the crop's.
        names = "x", "y", "width", "height"
        self._root.attrib.update(zip(names, _view(self.extent).split(), strict=True))
        self._root.set("viewBox", _view(self.extent))
        outer = ElementTree.Element("svg", xmlns=_SVG, width=str(width_px), height=str(height_px))
        outer.attrib.update(viewBox=_view(box), preserveAspectRatio="none")
        outer.append(self._root)
        try:
            markup = ElementTree.tostring(outer, "unicode")
            png = resvg_py.svg_to_bytes(markup, background="white", dpi=_PX_PER_INCH)
        except (ValueError, RecursionError) as error:
            raise InputError(f"the SVG cannot be drawn ({error})") from error
        grey = decode_picture(bytes(png), cv2.IMREAD_GRAYSCALE)
        return Sheet.of_page(grey, box, self.extent, unit_m)


def _length(text: str) -> tuple[float, float | None]:
    """In pixels, or 0 if there is none; and in millimetres, if it is given in real units."""
    match = re.fullmatch(
        r"\+?(\d*\.?\d+(?:e[+-]?\d+)?)\s*(px|mm|cm|in|pt|pc)?", text.strip().lower()
    )
    if not match:
        return 0, None
    if match[2] not in _MM:
        return float(match[1]), None
    length_mm = float(match[1]) * _MM[match[2]]
    return length_mm / _MM["in"] * _PX_PER_INCH, length_mm


def _view(box: Box) -> str:
    return f"{box.left} {box.low} {box.right - box.left} {box.high - box.low}"


def _refuse_links(root: ElementTree.Element) -> None:
    """A drawing may not draw other files of this computer into a map."""
    for element in root.iter():
        if element.tag.rpartition("}")[2] in ("image", "feImage"):
            for name, link in element.items():
                if name.endswith("href") and not link.startswith(("data:", "#")):
                    raise InputError(
                        f"it links to the picture {link[:80]!r}: embed that, or convert it itself"
                    )
