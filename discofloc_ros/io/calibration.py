"""A camera's calibration and mount as YAML files."""

from __future__ import annotations

from pathlib import Path

from pydantic import BaseModel, Field

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.camera import Camera, Mount
from discofloc_ros.io.documents import read_yaml, reading


class _Matrix(BaseModel):
    data: list[float] = Field(min_length=9, max_length=9)


class _Projection(BaseModel):
    data: list[float] = Field(min_length=12, max_length=12)


class _Coefficients(BaseModel):
    data: tuple[float, ...]


class _CameraFile(BaseModel):
    image_width: int
    image_height: int
    camera_matrix: _Matrix
    distortion_model: str = "plumb_bob"
    distortion_coefficients: _Coefficients
    projection_matrix: _Projection | None = None


class _MountFile(BaseModel):
    x: float
    y: float
    z: float
    roll: float
    pitch: float
    yaw: float


def read_camera(path: Path, rectified: bool = False) -> Camera:
    """From the format that ROS's camera_calibration writes."""
    file = read_yaml(path, _CameraFile)
    size = file.image_width, file.image_height
    with reading(path):
        if not rectified:
            lens = file.distortion_model, file.distortion_coefficients.data
            return Camera.from_matrix(*size, file.camera_matrix.data, *lens)
        if file.projection_matrix is None:
            raise InputError("has no projection_matrix, which rectified images need")
        return Camera.from_matrix(*size, file.projection_matrix.data)


def read_mount(path: Path) -> Mount:
    file = read_yaml(path, _MountFile)
    with reading(path):
        return Mount(**file.model_dump())
