"""Judges the map, and the three things that each state a scale: map, wheels and camera height."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from scipy.stats import norm

from discofloc_ros.core.geometry.camera import HEIGHT_LIMITS_M
from discofloc_ros.core.odometry.bundle import Vote
from discofloc_ros.tools.checking.camera_findings import is_sure
from discofloc_ros.tools.checking.depths import Drive
from discofloc_ros.tools.checking.placing import LOG_SCALES, Placing
from discofloc_ros.tools.checking.report import Report

# Shares of the expected evidence: of one path that fits, of one that does not, and of a search.
_FITS, _MISFITS, _SEARCH_MISFITS = 0.85, 0.8, 0.55
_MIRROR_NATS = 15.0
# The least error that is named: against wheels, against the network alone, and of the height.
_LOG_SCALE, _LOG_SCALE_BY_SIGHT, _LOG_HEIGHT, _HEIGHT_M = 0.05, 0.22, 0.12, 0.04
# Shelves along two opposite walls make a room look this much narrower, where so little bare wall is
# seen; and not at all, where so much is.
_LININGS_M, _WALL_SHARES = (1.0, 0.0), (0.3, 0.7)
# How far off ordinary wheels are, and the network over a whole drive; and how a wrong height is.
_WHEEL_SIGMA, _NETWORK_SIGMA, _WRONG_HEIGHT_SIGMA, _WRONG_HEIGHT_CHANCE = 0.02, 0.08, 0.25, 0.1
_MAP_ODDS, _SURE_ODDS = 4.0, 10.0


def judge_map(report: Report, real: Placing, mirrored: Placing) -> Placing | None:
    """Gives the one that fits, if one does."""
    lead_nats = mirrored.nats - real.nats
    if lead_nats > _MIRROR_NATS and mirrored.agreement > max(_FITS, real.agreement):
        report.blame(
            "mirror",
            "The map is mirrored: the images fit its mirror image far better. Flip its picture.",
        )
        return mirrored
    report.measured.append(f"fit to the map: {real.agreement:.2f}, where a right one gives about 1")
    if real.agreement > _FITS and real.is_unique:
        if lead_nats > -_MIRROR_NATS:
            report.notes.append("The map and its mirror image fit this drive about equally well.")
        return real
    best = max(real, mirrored, key=lambda placing: placing.agreement)
    if best.agreement < _MISFITS and best.search_share < _SEARCH_MISFITS and report.can_see:
        least, most = np.exp(LOG_SCALES[[0, -1]])
        report.blame(
            "floor",
            f"The images fit no place on this map, at any size from {least:.1f} to {most:.1f} "
            "times its own: it is probably the wrong floor or building. A drive cannot tell that "
            "from walls that furniture hides nearly everywhere.",
        )
    else:
        report.notes.append(
            "The drive could not be placed for sure, so the map was not judged: drive further, "
            "through some doors."
        )
    return None


def judge_scale(report: Report, placing: Placing, drive: Drive, has_wheels: bool) -> None:
    error, least = placing.log_scale, _LOG_SCALE if has_wheels else _LOG_SCALE_BY_SIGHT
    factor, against = math.exp(error.value), "odometry" if has_wheels else "the images"
    report.measured.append(f"{against} over the map: {factor:.3f} ± {error.sigma:.3f}")
    if has_wheels or is_sure(error, least):
        report.map_scale = round(factor, 4)
    if not is_sure(error, least):
        if not has_wheels:
            report.notes.append("Without wheels, only a map that is over 20% off can be told.")
        return
    size = f"{abs(1 / factor - 1):.0%} too {'large' if factor < 1 else 'small'}"
    lining_m = np.interp(np.mean(drive.wall_shares), _WALL_SHARES, _LININGS_M)
    if -least / 2 - lining_m / placing.room_m < error.value < 0:
        report.notes.append(
            f"Either the map is {size}, or furniture lines the walls. A drive that stays in one "
            "room cannot tell these apart: measure a wall, or drive through a door."
        )
        return
    odds = _odds_of_the_map(error.value, drive) if has_wheels else math.inf
    wheels = (
        f"odometry's distances are {abs(factor - 1):.0%} too {'long' if factor > 1 else 'short'}"
    )
    if odds < 1:
        report.map_scale, report.wheel_scale = 1.0, round(1 / factor, 4)
    if odds > _SURE_ODDS:
        report.blame("map", f"The map's scale is wrong: it is {size}.")
    elif odds < 1 / _SURE_ODDS:
        report.blame("wheels", f"The wheels' scale is wrong: {wheels}.")
    else:
        report.blame(
            "map" if odds >= 1 else "wheels",
            f"The map and the wheels differ in scale: either the map is {size}, or {wheels}. This "
            f"drive cannot tell them apart, but points to the {'map' if odds > 1 else 'wheels'}. "
            "Measure one wall, or one straight drive.",
        )
    if odds < 1:
        report.corrections.append(f"Multiply the wheels' radius by {1 / factor:.3f}")


def judge_height(report: Report, drive: Drive, is_scale_known: bool) -> None:
    floor = drive.log_height
    if floor is None:
        report.notes.append("The camera's height could not be measured: too little floor is seen.")
        return
    error, stated_m = Vote(floor.value + math.log(report.wheel_scale), floor.sigma), report.mount.z
    height_m = round(float(np.clip(stated_m * math.exp(error.value), *HEIGHT_LIMITS_M)), 3)
    report.measured.append(f"height: {height_m:.2f} m ± {height_m * error.sigma:.2f} m")
    if not is_sure(error, max(_LOG_HEIGHT, _HEIGHT_M / stated_m)):
        return
    finding = f"The camera's height is about {height_m:.2f} m, not {stated_m:.2f} m"
    if not is_scale_known:
        report.notes.append(f"{finding}, or else the wheels' scale is wrong. Only a map can tell.")
        return
    report.blame("height", f"{finding}: measure it from the floor.")
    report.mount = replace(report.mount, z=height_m)


def _odds_of_the_map(log_ratio: float, drive: Drive) -> float:
    """As the cause, against the wheels. The floor and the network each have their own scale."""
    too_long, log_likelihood = np.array([0.0, log_ratio]), np.zeros(2)
    if drive.log_depths:
        log_likelihood += norm.logpdf(np.median(drive.log_depths), too_long, _NETWORK_SIGMA)
    if floor := drive.log_height:
        right, wrong = (
            norm.pdf(floor.value, too_long, math.hypot(floor.sigma, sigma))
            for sigma in (_WHEEL_SIGMA, _WRONG_HEIGHT_SIGMA)
        )
        log_likelihood += np.log(right + _WRONG_HEIGHT_CHANCE * wrong)
    return _MAP_ODDS * math.exp(log_likelihood[0] - log_likelihood[1])
