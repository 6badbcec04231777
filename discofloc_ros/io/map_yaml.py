"""Maps in the format of Nav2's map_server."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import Annotated, Literal

import cv2
import numpy as np
import yaml
from pydantic import BaseModel, BeforeValidator, Field

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.floor_plan import FREE, OCCUPIED, UNKNOWN, FloorPlan
from discofloc_ros.core.geometry.limits import refuse_large_sheet
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io.atomic import replacing_together
from discofloc_ros.io.documents import decode_picture, picture_shape, read_yaml, reading

_SAVERS_UNKNOWN_GREY = 205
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
        grey, transparent = _grey_and_transparent(picture_path.read_bytes())
    with reading(path):
        if header.free_thresh >= header.occupied_thresh:
            raise InputError("free_thresh must be below occupied_thresh")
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
    picture_path = picture_path or path.with_suffix(".png")
    grey = np.select(
        [plan.walls, plan.free], [np.uint8(0), np.uint8(254)], np.uint8(_SAVERS_UNKNOWN_GREY)
    )
    header = {
        "image": picture_path.name,
        "resolution": plan.resolution_m,
        "origin": [float(value) for value in plan.plan_in_map],
        "negate": 0,
        "occupied_thresh": 0.65,
        "free_thresh": 0.196,
    }
    with replacing_together(picture_path, path) as (picture, document):
        picture.write_bytes(cv2.imencode(".png", grey[::-1])[1].tobytes())
        document.write_text(yaml.safe_dump(header, default_flow_style=None, sort_keys=False))


def _grey_and_transparent(content: bytes) -> tuple[np.ndarray, np.ndarray]:
    picture = decode_picture(content, cv2.IMREAD_UNCHANGED)
    if picture.dtype == np.uint16:
        picture = (picture >> 8).astype(np.uint8)
    if picture.dtype != np.uint8:
        raise InputError(f"its pixels are {picture.dtype}, not 8 or 16 bits")
    if picture.ndim == 2:
        return picture, np.zeros(picture.shape, bool)
    transparent = picture[..., 3:].min(axis=2, initial=255) < 255
    return cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), transparent


def _value_of_each_grey(header: _MapFile) -> np.ndarray:
    """(256,) occupancy values."""
    grey = np.arange(256)
    if header.mode == "raw":
        return np.where(grey <= OCCUPIED, grey, UNKNOWN).astype(np.int8)
    darkness = grey / 255 if header.negate else 1 - grey / 255
    share = (darkness - header.free_thresh) / (header.occupied_thresh - header.free_thresh)
    between = np.round(100 * share) if header.mode == "scale" else UNKNOWN
    return np.select([share >= 1, share <= 0], [OCCUPIED, FREE], between).astype(np.int8)
