"""A drawing as a picture. Its coordinates are pixels from the top left corner."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from discofloc_ros.core.errors import InputError
from discofloc_ros.io.documents import picture_shape
from discofloc_ros.learning.wall_finder import INK_M
from discofloc_ros.tools.drawings.sheet import Box, Sheet

MAX_PIXELS = 300_000_000


class PictureDrawing:
    def __init__(self, path: Path) -> None:
        rows, columns = picture_shape(path)
        if rows * columns > MAX_PIXELS:
            raise InputError(f"has {rows * columns:,} pixels, more than {MAX_PIXELS:,}")
        self._path = path
        with Image.open(path) as picture:
            self.stated_dpi = round(np.nan_to_num(float(picture.info.get("dpi", [0])[0])))
            # Asking a PNG for its EXIF data would decode it.
            exif = Image.Image.getexif(picture)
        is_turned = exif.get(ExifTags.Base.Orientation, 1) in (5, 6, 7, 8)
        self.extent = Box(0, 0, *((rows, columns) if is_turned else (columns, rows)))

    def rasterized(self, unit_m: float, crop: Box | None) -> Sheet:
        with Image.open(self._path) as stored:
            try:
                picture = _on_white(ImageOps.exif_transpose(stored))
            except (OSError, SyntaxError, ValueError) as error:
                raise InputError(f"the picture is cut short or damaged: {error}") from error
        page = Box(0, 0, *picture.size)
        box = page.cut_to(crop)
        how = Image.Resampling.HAMMING if unit_m < INK_M else Image.Resampling.BICUBIC
        grey = picture.resize(box.size_px(unit_m), how, box)
        return Sheet.of_page(np.array(grey), box, page, unit_m)


def _on_white(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith("I"):  # Pillow would clip 16 bits, not scale them.
        return Image.fromarray((np.array(picture) >> 8).astype(np.uint8))
    if not picture.has_transparency_data:
        return picture.convert("L")
    grey, alpha = picture.convert("RGBA").convert("LA").split()
    return Image.composite(grey, Image.new("L", picture.size, 255), alpha)
