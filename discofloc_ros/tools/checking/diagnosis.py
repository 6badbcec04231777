"""The whole check: first the camera, with no map; then the map, with the camera put right."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple, replace

import numpy as np

from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.matching.rays import for_the_map
from discofloc_ros.core.odometry.bundle import Vote
from discofloc_ros.core.odometry.visual_constants import constants_for
from discofloc_ros.core.perception.prediction import Predictor
from discofloc_ros.core.settings import Settings
from discofloc_ros.core.trouble import Trouble
from discofloc_ros.io.recordings.recording import Shot
from discofloc_ros.tools.checking import camera_findings, map_findings
from discofloc_ros.tools.checking.calibration import calibrated
from discofloc_ros.tools.checking.depths import Drive, measured
from discofloc_ros.tools.checking.placing import placed
from discofloc_ros.tools.checking.report import Report
from discofloc_ros.tools.checking.survey import Survey, surveyed

# A quarter of the steps may be longer than this, and a tenth of the turns larger.
_LONG_STEP_M, _WIDE_TURN_RAD, _AT_REST_M, _FEWEST_STEPS = 0.35, 0.5, 0.01, 10
_USUAL_SHARE, _HAND_HELD_SIGMA = 0.25, 0.02

_ANGLES = "roll", "pitch", "yaw"

# Reads the recording from its start. The title is for a progress bar.
Reader = Callable[[str], Iterable[Shot]]


class Diagnosis:
    """Does all that needs no map, which is most of the work."""

    def __init__(self, read: Reader, predictor: Predictor, settings: Settings) -> None:
        survey = surveyed(read("checking the camera"), not settings.visual_odometry)
        report, self._constants = checked_camera(survey), constants_for(settings)
        self._map_shows = settings.map_shows
        frames = _mended(read("measuring depths"), survey, report)
        drive = measured(frames, predictor, settings, self._constants)
        if survey.hand_held and drive.last:
            log_focal = Vote(math.log(drive.last.camera.fx / survey.camera.fx), _HAND_HELD_SIGMA)
            camera_findings.judge_focal(report, log_focal, survey.camera, of_a_video=True)
        _judge_motion(report, drive)
        self._report, self._drive, self._has_wheels = report, drive, survey.has_wheels

    def on(self, table: RayTable, base_height_m: float = 0.0) -> Report:
        report, drive, placing = copy.deepcopy(self._report), self._drive, None
        constants = for_the_map(self._constants, table.grid, self._map_shows)
        if placings := placed(table, drive.updates, constants):
            placing = map_findings.judge_map(report, *placings)
        else:
            report.notes.append("The drive is too short to judge the map: drive 20 m or more.")
        if placing:
            map_findings.judge_scale(report, placing, drive, self._has_wheels)
        if "map" in report.causes:
            resolution_m = table.grid.plan.resolution_m * report.map_scale
            report.corrections.append(f"In the map's YAML file, resolution: {resolution_m:.5g}")
        if self._has_wheels and report.can_see:
            map_findings.judge_height(report, drive, placing is not None)
        if {*_ANGLES, "height"}.intersection(report.causes):
            report.corrections += _lines_for(report, base_height_m)
        return report


def checked_camera(survey: Survey) -> Report:
    """The part that needs neither the map nor the network."""
    report = Report(survey.mount)
    camera_findings.judge_images(report, survey.looks)
    if not survey.hand_held:
        found = calibrated(survey)
        camera_findings.judge_angles(report, found)
        camera_findings.judge_focal(report, found.log_focal, survey.camera, of_a_video=False)
        if survey.has_wheels:
            camera_findings.judge_wheels(report, found)
    return report


def _mended(shots: Iterable[Shot], survey: Survey, report: Report) -> Iterator[Frame]:
    angles = {name: getattr(report.mount, name) for name in _ANGLES if name in report.causes}
    for frame in (shot.frame for shot in shots):
        frame = replace(frame, mount=replace(frame.mount, **angles))
        if "focal" in report.causes:
            frame = replace(frame, camera=frame.camera.with_focal_scaled(report.focal_scale))
        if "delay" in report.causes:
            if (stamp_s := frame.stamp_s - survey.start_s) > survey.wheels[-1][0]:
                return
            base_in_odom = Pose(*survey.base_in_odom(np.array(stamp_s - report.delay)).tolist())
            frame = replace(frame, base_in_odom=Pose() @ base_in_odom)
        yield frame


def _judge_motion(report: Report, drive: Drive) -> None:
    steps = np.array([step for step in drive.steps if sum(step) > _AT_REST_M])
    if len(steps) >= _FEWEST_STEPS:
        step_m, turn_rad = np.percentile(steps[:, 0], 75), np.percentile(steps[:, 1], 90)
        if step_m > _LONG_STEP_M or turn_rad > _WIDE_TURN_RAD:
            report.blame(
                "rate",
                f"The frame rate is too low for this speed: between images the camera often moves "
                f"{step_m:.2f} m or turns {math.degrees(turn_rad):.0f}°. Give it one every 0.15 m "
                "and 12°, or go more slowly.",
            )
    if report.can_see:
        for trouble in Trouble:
            if (share := drive.troubles[trouble] / drive.troubles.total()) > _USUAL_SHARE:
                report.blame(trouble.name.lower(), f"In {share:.0%} of the drive, {trouble.value}.")


def _lines_for(report: Report, base_height_m: float) -> list[str]:
    mount = report.mount
    x, y, z, roll, pitch, yaw = (f"{value:.4g}" for value in astuple(mount))
    return [
        f"In mount.yaml: {{x: {x}, y: {y}, z: {z}, roll: {roll}, pitch: {pitch}, yaw: {yaw}}}",
        "For the launch file, unless you mend the robot's TF: "
        f"camera_mount:={x},{y},{mount.z - base_height_m:.4g},{roll},{pitch},{yaw}",
    ]
