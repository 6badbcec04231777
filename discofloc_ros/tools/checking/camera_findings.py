"""Judges the images, and the camera's angles, focal length and stamps."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from discofloc_ros.core.geometry.camera import Camera
from discofloc_ros.core.geometry.pose import wrap
from discofloc_ros.core.odometry.bundle import Vote
from discofloc_ros.tools.checking.calibration import Calibration
from discofloc_ros.tools.checking.images import Looks
from discofloc_ros.tools.checking.report import Report

# An error is named if it is large enough to matter, and this many sigmas from none.
_SIGMAS = 3.0
_ANGLE_RAD, _LOG_FOCAL, _DELAY_S, _LOG_TURN = math.radians(2.5), 0.055, 0.11, 0.1
_DARK_LEVEL, _DARK_SHARE = 30.0, 0.3
# Of an image 320 pixels wide: the blur in both directions, or in one.
_BLUR_PX, _SMEAR_PX = 1.9, 3.6
_WAYS = {
    "roll": ("leans", "further to the right", "further to the left"),
    "pitch": ("looks", "further down", "further up"),
    "yaw": ("looks", "further to the left", "further to the right"),
}


def is_sure(error: Vote, least: float) -> bool:
    return abs(error.value) > max(least, _SIGMAS * error.sigma)


def judge_images(report: Report, looks: Looks) -> None:
    dark = np.less(looks.levels, _DARK_LEVEL)
    if dark.mean() > _DARK_SHARE:
        report.blame(
            "dark",
            f"{dark.mean():.0%} of the images are too dark: raise the exposure, or add light.",
        )
    elif (blurs_px := np.median(looks.blurs_px, 0)).min() > _BLUR_PX or blurs_px.max() > _SMEAR_PX:
        report.blame(
            "blur", "The images are blurred: clean and focus the lens, or shorten the exposure."
        )


def judge_angles(report: Report, found: Calibration) -> None:
    unknown = []
    for name, (verb, more, less) in _WAYS.items():
        value, sigma = getattr(found, name)
        error = Vote(wrap(value - getattr(report.mount, name)), sigma)
        if is_sure(error, _ANGLE_RAD):
            report.blame(
                name,
                f"The mount's {name} is wrong: the camera {verb} "
                f"{math.degrees(abs(error.value)):.1f}° {more if error.value > 0 else less} than "
                "it says.",
            )
        elif sigma > _ANGLE_RAD / 2:
            unknown.append(name)
            continue
        report.mount = replace(report.mount, **{name: round(value, 4)})
        report.measured.append(f"{name}: {math.degrees(value):.1f}° ± {math.degrees(sigma):.1f}°")
    if unknown:
        report.notes.append(f"The camera's {' and '.join(unknown)} could not be measured.")


def judge_focal(report: Report, log_focal: Vote, camera: Camera, of_a_video: bool) -> None:
    wrong = is_sure(log_focal, _LOG_FOCAL)
    if not wrong and log_focal.sigma > _LOG_FOCAL / 2:
        report.notes.append(
            "The focal length could not be measured: turn more, in furnished rooms."
        )
        return
    report.focal_scale = round(math.exp(log_focal.value), 4)
    true = camera.with_focal_scaled(report.focal_scale)
    stated_deg, true_deg = (math.degrees(lens.field_of_view) for lens in (camera, true))
    report.measured.append(f"focal length: {report.focal_scale:.3f} times the stated one")
    if wrong:
        report.blame(
            "focal",
            f"The focal length is {report.focal_scale:.2f} times the stated one: the field of view "
            f"is {true_deg:.0f}°, not {stated_deg:.0f}°.",
        )
        matrix = ", ".join(f"{value:.6g}" for value in true.matrix.ravel())
        report.corrections.append(
            f"--fov {true_deg:.0f}"
            if of_a_video
            else f"In the calibration, unless you calibrate anew, camera_matrix's data: [{matrix}]"
        )


def judge_wheels(report: Report, found: Calibration) -> None:
    # Tracks that were sought by a wrong focal length take on some of its error.
    least_turn = _LOG_TURN + abs(found.log_focal.value)
    if is_sure(found.log_turn, least_turn) and found.log_focal.sigma < _LOG_FOCAL / 2:
        report.blame(
            "turns",
            f"The robot turns {math.exp(found.log_turn.value):.2f} times as far as its odometry "
            "says: check the distance between the wheels.",
        )
    delay_s, wrong = found.delay_s.value, is_sure(found.delay_s, _DELAY_S)
    if not wrong and found.delay_s.sigma > _DELAY_S / 2:
        report.notes.append("The stamps' delay could not be measured: start, stop and turn more.")
        return
    report.delay = round(delay_s, 3)
    report.measured.append(f"delay: {delay_s:.3f} s ± {found.delay_s.sigma:.3f} s")
    if wrong:
        report.blame(
            "delay",
            f"The images' stamps are {abs(delay_s):.2f} s {'late' if delay_s > 0 else 'early'}, "
            "against odometry's: stamp each image when it is taken, and by the same clock.",
        )
        report.corrections.append(f"In the camera's driver, add {-delay_s:.3f} s to each stamp")
