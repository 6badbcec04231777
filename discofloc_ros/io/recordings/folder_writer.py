"""Writes a recording folder."""

from __future__ import annotations

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np
import yaml

from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io.recordings.pose_csv import COLUMNS

_JPEG_QUALITY = 70


def write_folder(folder: Path, frames: Iterable[Frame], true_poses: Sequence[Pose]) -> None:
    """The frames share one camera and mount."""
    (folder / "images").mkdir(parents=True)
    tables: dict[str, list[Sequence[str]]] = {"odometry.csv": [COLUMNS], "poses.csv": [COLUMNS]}
    for number, (frame, true_pose) in enumerate(zip(frames, true_poses, strict=True)):
        name = f"{number:06}.jpg"
        jpeg = cv2.imencode(
            ".jpg", frame.image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY]
        )[1]
        (folder / "images" / name).write_bytes(jpeg.tobytes())
        for rows, pose in zip(tables.values(), (frame.base_in_odom, true_pose), strict=True):
            rows.append([name, f"{frame.stamp_s:.3f}", *(f"{value:.5f}" for value in pose)])
    for name, rows in tables.items():
        with (folder / name).open("w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)

    camera = frame.camera
    calibration = {
        "image_width": camera.width,
        "image_height": camera.height,
        "camera_matrix": _matrix(camera.matrix),
        "distortion_model": camera.distortion_model,
        "distortion_coefficients": _matrix(np.array([camera.distortion or (0.0,) * 5])),
    }
    mount = {name: float(value) for name, value in vars(frame.mount).items()}
    (folder / "camera.yaml").write_text(
        yaml.safe_dump(calibration, default_flow_style=None, sort_keys=False)
    )
    (folder / "mount.yaml").write_text(yaml.safe_dump(mount, sort_keys=False))


def _matrix(values: np.ndarray) -> dict[str, object]:
    return {"rows": values.shape[0], "cols": values.shape[1], "data": values.ravel().tolist()}
