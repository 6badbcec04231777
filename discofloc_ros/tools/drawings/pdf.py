"""A page of a PDF. Its coordinates are millimetres from the top left corner."""

from __future__ import annotations

import re
from pathlib import Path

import cv2
import pypdfium2

from discofloc_ros.core.errors import InputError
from discofloc_ros.tools.drawings.sheet import Box, Sheet, oversampling

MAX_OBJECTS = 2_000_000
_POINTS_PER_MM = 72 / 25.4
_TRAILER_BYTES = 2048


class PdfDrawing:
    def __init__(self, path: Path, page: int | None) -> None:
        """Pages count from 1."""
        content = path.read_bytes()
        # PDFium would show what is left of such a file, without a word.
        if b"%PDF" in content[:1024] and b"%%EOF" not in content.rstrip(b"\0")[-_TRAILER_BYTES:]:
            raise InputError("the PDF is cut short")
        try:
            document = pypdfium2.PdfDocument(content)
            pages = len(document)
            if (page is None and pages > 1) or not 1 <= (1 if page is None else page) <= pages:
                raise InputError(f"which page? Give --page, from 1 to {pages}")
            self._page = document[(page or 1) - 1]
        except pypdfium2.PdfiumError as error:
            if re.search("password|security", str(error), re.IGNORECASE):
                raise InputError("the PDF is encrypted: save a copy without a password") from error
            raise InputError(f"not a PDF with a page, or a damaged one ({error})") from error
        if pypdfium2.raw.FPDFPage_CountObjects(self._page) > MAX_OBJECTS:
            raise InputError(f"the page has more than {MAX_OBJECTS:,} objects")
        # PDFium ignores the key by which very large pages enlarge their unit.
        units = re.findall(rb"/UserUnit\s+(\d*\.?\d+)", content)
        self.has_true_size = all(float(unit) == 1 for unit in units)
        self.extent = Box(0, 0, *(points / _POINTS_PER_MM for points in self._page.get_size()))

    def rasterized(self, unit_m: float, crop: Box | None) -> Sheet:
        page = self.extent
        box = page.cut_to(crop)
        size_px = box.size_px(unit_m)
        margins_mm = box.left, page.high - box.high, page.right - box.right, box.low
        bitmap = self._page.render(
            scale=oversampling(size_px) * size_px[0] / (box.right - box.left) / _POINTS_PER_MM,
            crop=[margin * _POINTS_PER_MM for margin in margins_mm],
            grayscale=True,
            draw_annots=False,
        )
        grey = cv2.resize(bitmap.to_numpy(), size_px, interpolation=cv2.INTER_AREA)
        return Sheet.of_page(grey, box, page, unit_m)
