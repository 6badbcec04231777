"""Estimated poses as a CSV table or a TUM trajectory."""

from __future__ import annotations

import csv
import re
from pathlib import Path
from typing import TextIO

from discofloc_ros.core.geometry.pose import Pose, UncertainPose
from discofloc_ros.io.messages.transforms import quaternion_of_yaw
from discofloc_ros.io.recordings.pose_csv import COLUMNS
from discofloc_ros.io.recordings.recording import Shot

FORMATS = "csv", "tum"
_HEADER = (*COLUMNS, "var_x", "cov_xy", "var_y", "var_yaw", "localized")
_TUM_ROW = re.compile(rb"-?\d+\.\d{6}( -?\d+\.\d{4}){2} 0( 0\.0{6}){2}( -?\d\.\d{6}){2}")


def is_result(path: Path) -> bool:
    """Whether it starts just as a `ResultWriter`'s file does. A file of true poses does not."""
    with path.open("rb") as file:
        line = file.readline(1000).rstrip()
    return line == ",".join(_HEADER).encode() or bool(_TUM_ROW.fullmatch(line))


class ResultWriter:
    """Images that were passed over get their rows with the next shot's, or else from `finish`."""

    def __init__(self, file: TextIO, file_format: str) -> None:
        self._tum = file_format == "tum"
        self._rows = csv.writer(file, delimiter=" " if self._tum else ",", lineterminator="\n")
        self._last: tuple[Shot, UncertainPose, bool] | None = None
        if not self._tum:
            self._rows.writerow(_HEADER)

    def write(self, shot: Shot, base_in_map: UncertainPose, localized: bool) -> None:
        if self._last and self._last[0].passed_over:
            before, (pose, covariance), was_localized = self._last
            # Without a fix the pose may have jumped to another place, and nothing lies between.
            both = was_localized and localized
            step = pose.inverse() @ base_in_map.pose if both else Pose()
            for name, stamp_s in before.passed_over:
                start_s = before.frame.stamp_s
                share = (stamp_s - start_s) / (shot.frame.stamp_s - start_s)
                between = pose @ Pose(*(share * part for part in step))
                self._write(name, stamp_s, UncertainPose(between, covariance), both)
        self._write(shot.name, shot.frame.stamp_s, base_in_map, localized)
        self._last = shot, base_in_map, localized

    def finish(self) -> None:
        if self._last:
            shot, base_in_map, localized = self._last
            for name, stamp_s in shot.passed_over:
                self._write(name, stamp_s, base_in_map, localized)

    def _write(
        self, name: str, stamp_s: float, base_in_map: UncertainPose, localized: bool
    ) -> None:
        (x, y, yaw), covariance = base_in_map
        place = [f"{stamp_s:.6f}", f"{x:.4f}", f"{y:.4f}"]
        if self._tum:
            self._rows.writerow([*place, 0, *(f"{part:.6f}" for part in quaternion_of_yaw(yaw))])
            return
        # A spreadsheet would run such a name as a formula.
        name = f"'{name}" if name[0] in "=+-@\t\r" else name
        moments = [f"{value:.6g}" for value in covariance[[0, 0, 1, 2], [0, 1, 1, 2]]]
        self._rows.writerow([name, *place, f"{yaw:.5f}", *moments, int(localized)])
