"""A camera's calibration and mount. Files and CameraInfo messages go through the one reader."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, AliasChoices, BaseModel, BeforeValidator, Field

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.camera import Camera, Mount
from discofloc_ros.io.documents import read_yaml, read_yaml_documents, reading

_MODEL_BY_NAME = {
    **dict.fromkeys(["plumb_bob", "radtan", "radial_tangential", "brown_conrady"], "plumb_bob"),
    **dict.fromkeys(["rational_polynomial", "rational"], "rational_polynomial"),
    **dict.fromkeys(
        ["equidistant", "equi", "fisheye", "kannala_brandt", "kannala_brandt4", "kb4"],
        "equidistant",
    ),
}
_OF_A_MESSAGE = "width", "height", "k", "d", "p", "distortion_model", "binning_x", "binning_y"


def _flattened(value: Any) -> Any:
    """A matrix is a list, a list of rows, or has its list under `data`."""
    if isinstance(value, dict):
        value = {key.lower(): part for key, part in value.items()}.get("data")
    if isinstance(value, list) and len(value) <= 14 and all(isinstance(r, list) for r in value):
        return [number for row in value for number in row]
    return value


_Numbers = Annotated[list[float], BeforeValidator(_flattened)]
_Name = Annotated[str, AfterValidator(lambda name: re.sub("[ -]", "_", name.strip().lower()))]


def _named(*names: str, **limits: Any) -> Any:
    return Field(validation_alias=AliasChoices(*names), **limits)


class _Region(BaseModel):
    x_offset: int = 0
    y_offset: int = 0
    width: int = 0
    height: int = 0


class _Calibration(BaseModel):
    """The names of camera_calibration, of CameraInfo, and of OpenCV's samples."""

    width: int = _named("image_width", "width")
    height: int = _named("image_height", "height")
    k: _Numbers = _named("camera_matrix", "k", "cameramatrix", min_length=9, max_length=9)
    d: _Numbers = _named(
        "distortion_coefficients", "d", "distortion_coeffs", "dist_coeffs", "distcoeffs"
    )
    p: _Numbers = _named("projection_matrix", "p", default=[], min_length=12, max_length=12)
    distortion_model: _Name = ""
    camera_model: _Name = ""
    fisheye_model: bool | None = None
    binning_x: int = 0
    binning_y: int = 0
    roi: _Region = _Region()

    def camera(self, rectified: bool) -> Camera:
        if rectified and not self.p:
            raise InputError("has no projection_matrix, which rectified images need")
        lens = (self.p,) if rectified else (self.k, *self._distortion())
        camera, roi = Camera.from_matrix(self.width, self.height, *lens), self.roi
        if roi.width and roi.height:
            cx, cy = camera.cx - roi.x_offset, camera.cy - roi.y_offset
            camera = replace(camera, width=roi.width, height=roi.height, cx=cx, cy=cy)
        across, down = max(self.binning_x, 1), max(self.binning_y, 1)
        if across * down > 1:
            camera = camera.resized(camera.width // across, camera.height // down)
        return camera

    def _distortion(self) -> tuple[str, list[float]]:
        model = self._model()
        # Drivers fill an array of fixed length up with zeros.
        if model == "equidistant" and not any(self.d[4:]):
            return model, self.d[:4] or [0.0] * 4
        return model, self.d if any(self.d) or len(self.d) == 5 else []

    def _model(self) -> str:
        flag = {None: "", True: "fisheye", False: "plumb_bob"}[self.fisheye_model]
        names = [self.distortion_model, self.camera_model, flag]
        names = [name for name in names if name not in ("", "pinhole", "none")]
        if unknown := [name for name in names if name not in _MODEL_BY_NAME]:
            raise InputError(
                f"the lens model {unknown[0]!r} is not plumb_bob (radtan), rational_polynomial "
                "or equidistant (fisheye): calibrate with one of those"
            )
        models = [_MODEL_BY_NAME[name] for name in names]
        if len({model == "equidistant" for model in models}) > 1:
            raise InputError(f"names two lens models, {' and '.join(names)}: keep the right one")
        if not models and len(self.d) == 4 and any(self.d):
            raise InputError(
                "has four coefficients and no distortion_model: say whether it is plumb_bob, "
                "or equidistant for a fisheye"
            )
        return models[0] if models else "plumb_bob"


class _KalibrCamera(BaseModel):
    camera_model: str
    resolution: tuple[int, int]
    intrinsics: list[float]


class _MountFile(BaseModel):
    x: float
    y: float
    z: float
    roll: float
    pitch: float
    yaw: float


def read_camera(path: Path | str, rectified: bool = False, image_topic: str = "") -> Camera:
    """`image_topic` picks one of a Kalibr chain's cameras."""
    documents = read_yaml_documents(path := Path(path))
    with reading(path):
        fields = (_out_of_kalibr(document, image_topic) for document in documents)
        cameras = {_Calibration.model_validate(each).camera(rectified) for each in fields}
        if len(cameras) > 1:  # `ros2 topic echo` prints the same one over and over.
            raise InputError(f"holds {len(cameras)} different calibrations: keep one")
        return cameras.pop()


def camera_of(info: Any, rectified: bool = False) -> Camera:
    """From a CameraInfo. ROS 1 spells its matrices in capitals."""
    fields = {
        name: getattr(info, name if hasattr(info, name) else name.upper()) for name in _OF_A_MESSAGE
    }
    fields["roi"] = {name: getattr(info.roi, name) for name in _Region.model_fields}
    return _Calibration.model_validate(fields).camera(rectified)


def _out_of_kalibr(document: Mapping[str, Any], image_topic: str) -> Mapping[str, Any]:
    """Any other document stays as it is."""
    chain = {
        name: {key.lower(): value for key, value in part.items()}
        for name, part in document.items()
        if name.startswith("cam") and name[3:].isdecimal() and isinstance(part, dict)
    }
    ours = [part for part in chain.values() if part.get("rostopic") == image_topic]
    if len(chain) > 1 and len(ours) != 1:
        raise InputError(f"holds the cameras {', '.join(chain)}: keep the one that took the images")
    fields = next(iter(ours or chain.values()), document)
    if "intrinsics" not in fields:
        return fields
    kalibr = _KalibrCamera.model_validate(fields)
    if kalibr.camera_model.lower() != "pinhole" or len(kalibr.intrinsics) != 4:
        raise InputError(
            f"its camera_model is {kalibr.camera_model} with {len(kalibr.intrinsics)} intrinsics: "
            "calibrate with pinhole-radtan or pinhole-equi"
        )
    (width, height), (fx, fy, cx, cy) = kalibr.resolution, kalibr.intrinsics
    return {**fields, "width": width, "height": height, "k": [fx, 0, cx, 0, fy, cy, 0, 0, 1]}


def read_mount(path: Path | str) -> Mount:
    file = read_yaml(path := Path(path), _MountFile)
    with reading(path):
        return typed_mount(list(file.model_dump().values()))


def typed_mount(values: Sequence[float]) -> Mount:
    """From x, y, z, roll, pitch and yaw as a person gave them."""
    for name, angle in zip(("roll", "pitch", "yaw"), values[3:], strict=True):
        # No camera sits at a whole number of radians.
        if angle and float(angle).is_integer():
            raise InputError(f"{name} is {angle:g}, which looks like degrees: give it in radians")
    return Mount(*values)
