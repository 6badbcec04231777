"""Maps in the format of Nav2's map_server."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import Annotated, Literal

import cv2
import numpy as np
import yaml
from PIL import ExifTags, Image
from pydantic import BaseModel, BeforeValidator, Field

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.camera import MAX_ANGLE
from discofloc_ros.core.geometry.floor_plan import FREE, OCCUPIED, UNKNOWN, FloorPlan
from discofloc_ros.core.geometry.limits import refuse_large_sheet
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io.atomic import replacing_together
from discofloc_ros.io.documents import picture_shape, read_yaml, reading

_SAVERS_UNKNOWN_GREY = 205
_EXIF_TURNS = {
    2: "mirrored",
    3: "rotated by 180°",
    4: "mirrored upside down",
    5: "mirrored and rotated by 90°",
    6: "rotated by 90° clockwise",
    7: "mirrored and rotated by 90°",
    8: "rotated by 90° anticlockwise",
}
_log = logging.getLogger(__name__)


class _MapFile(BaseModel):
    image: str = Field(min_length=1)
    resolution: float
    origin: tuple[float, float, float]
    negate: bool
    free_thresh: float = Field(ge=0, le=1)
    occupied_thresh: float = Field(ge=0, le=1)
    mode: Annotated[
        Literal["trinary", "scale", "raw"], BeforeValidator(lambda mode: str(mode).lower())
    ] = "trinary"


def read_map(path: Path) -> FloorPlan:
    header = read_yaml(path, _MapFile)
    picture_path = path.parent / header.image
    with reading(picture_path):
        shape = picture_shape(picture_path)
    with reading(path):
        refuse_large_sheet(shape, header.resolution)
    with reading(picture_path):
        grey, transparent = _grey_and_transparent(picture_path)
    with reading(path):
        if header.free_thresh >= header.occupied_thresh:
            raise InputError("free_thresh must be below occupied_thresh")
        if abs(yaw := header.origin[2]) > MAX_ANGLE:
            _log.warning("%s: the origin's yaw of %g counts as radians, as in Nav2", path, yaw)
        values = _value_of_each_grey(header)
        if values[_SAVERS_UNKNOWN_GREY] == FREE and (grey == _SAVERS_UNKNOWN_GREY).mean() > 0.05:
            _log.warning(
                "%s: with free_thresh %g the grey that marks unknown space counts as floor; "
                "0.196 keeps it unknown",
                path,
                header.free_thresh,
            )
        occupancy = cv2.LUT(grey, values)
        if header.mode != "raw":
            occupancy[transparent] = UNKNOWN
        return FloorPlan(occupancy[::-1].copy(), header.resolution, Pose(*header.origin))


def files_of_map(path: Path) -> tuple[Path, Path]:
    return path, path.parent / read_yaml(path, _MapFile).image


def write_map(path: Path, plan: FloorPlan, picture_path: Path | None = None) -> None:
    """The YAML file, and beside it a PNG, by default of the same name."""
    contents = encoded_map(path, plan, picture_path or path.with_suffix(".png"))
    with replacing_together(*contents) as partials:
        for partial, content in zip(partials, contents.values(), strict=True):
            partial.write_bytes(content)


def encoded_map(
    path: Path, plan: FloorPlan, picture_path: Path, keep_out: np.ndarray | None = None
) -> dict[Path, bytes]:
    """The content of a map's two files; with `keep_out` (rows, columns), of that mask over it."""
    walls, free = (plan.walls, plan.free) if keep_out is None else (keep_out, ~keep_out)
    grey = np.select([walls, free], [np.uint8(0), np.uint8(254)], np.uint8(_SAVERS_UNKNOWN_GREY))
    header = {
        "image": picture_path.name,
        "resolution": plan.resolution_m,
        "origin": [float(value) for value in plan.plan_in_map],
        "negate": 0,
        "occupied_thresh": 0.65,
        "free_thresh": 0.196,
    }
    return {
        picture_path: cv2.imencode(".png", grey[::-1])[1].tobytes(),
        path: yaml.safe_dump(header, default_flow_style=None, sort_keys=False).encode(),
    }


def _grey_and_transparent(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Pillow, like map_server and unlike OpenCV, scales a PGM by the white in its header."""
    with Image.open(path) as picture:
        try:
            turn = _EXIF_TURNS.get(picture.getexif().get(ExifTags.Base.Orientation, 1))
            picture.load()
        except (OSError, SyntaxError, ValueError) as error:
            raise InputError(f"the picture is cut short or damaged: {error}") from error
        if turn:
            raise InputError(
                f"its EXIF orientation makes viewers show it {turn}, a rotation that map_server "
                "ignores: save it as you mean it, without that tag"
            )
        opaque = np.zeros(picture.size[::-1], bool)
        if picture.mode[0] in "IF":
            pixels = np.asarray(picture)
            if picture.mode == "F" or pixels.min() < 0 or pixels.max() >= 2**16:
                raise InputError("its pixels are not of 8 or 16 bits")
            return (pixels >> 8).astype(np.uint8), opaque
        if not picture.has_transparency_data:
            return np.asarray(picture.convert("L")), opaque
        grey, alpha = picture.convert("RGBA").convert("LA").split()
        return np.asarray(grey), np.asarray(alpha) < 255


def _value_of_each_grey(header: _MapFile) -> np.ndarray:
    """(256,) occupancy values."""
    grey = np.arange(256)
    if header.mode == "raw":
        return np.where(grey <= OCCUPIED, grey, UNKNOWN).astype(np.int8)
    darkness = grey / 255 if header.negate else 1 - grey / 255
    share = (darkness - header.free_thresh) / (header.occupied_thresh - header.free_thresh)
    between = np.round(100 * share) if header.mode == "scale" else UNKNOWN
    return np.select([share >= 1, share <= 0], [OCCUPIED, FREE], between).astype(np.int8)
