"""Draws stairs, escalators, lifts, shafts and voids."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.learning.generated_drawings.marks import Pen, arc, arrow, box, crossed, pick
from discofloc_ros.learning.generated_drawings.wells import Well


def draw_wells(fine: Pen, wells: list[Well], rng: np.random.Generator) -> None:
    for well in wells:
        pen = replace(fine, role="well").at(well.frame)
        rim = well.frame.inverse().apply(np.array(well.shape.exterior.coords))
        pen.fill(
            rim, grey=pick(rng, 255, 255, 255, int(rng.integers(max(pen.grey + 40, 150), 250)))
        )
        if well.kind in ("lift", "shaft", "void"):
            _draw_hole(pen, well, rng)
            continue
        pen.stroke(rim)
        draw = {"dogleg": _draw_dogleg, "spiral": _draw_spiral, "escalator": _draw_escalator}
        draw.get(well.kind, _draw_straight)(pen, well.length_m, well.width_m, rng)
        if rng.random() < 0.3:
            pen.write(pick(rng, "UP", "DN", "DOWN"), Pose(-0.3, well.width_m / 4), 0.2)


def _draw_flight(pen: Pen, length_m: float, width_m: float, rng: np.random.Generator) -> None:
    treads = np.linspace(0, length_m, max(4, round(length_m / rng.uniform(0.21, 0.34)) + 1))
    cut = int(rng.integers(len(treads) // 2, len(treads))) if rng.random() < 0.35 else len(treads)
    for nose_m in (0, 0.04)[: pick(rng, 1, 1, 1, 2)]:
        lines = [[(x + nose_m, 0), (x + nose_m, width_m)] for x in treads]
        pen.stroke(*lines[:cut])
        pen.stroke(*lines[cut:], dash_m=pick(rng, 0, 0.15))
    if cut < len(treads):  # Where the plan's plane cuts the flight.
        zigzag = np.array([(-0.6, 0), (-0.35, 0.45), (-0.5, 0.55), (-0.1, 0.45), (0, 1)])
        for shift_m in (0, 0.1)[: rng.integers(1, 3)]:
            pen.stroke(zigzag * (1, width_m) + (treads[cut] - shift_m, 0))
    if rng.random() < 0.6:
        pen.stroke(*arrow((0, width_m / 2), (length_m, width_m / 2), rng.uniform(0.12, 0.35)))
    for y in (0.03, width_m - 0.09)[: rng.integers(3)]:
        pen.stroke(box(0, y, length_m, y + 0.06))


def _draw_straight(pen: Pen, length_m: float, width_m: float, rng: np.random.Generator) -> None:
    """One flight; two with a landing between them; or one that winds round a corner at its end."""
    if width_m < 1.25 and length_m > 2.2 and rng.random() < 0.6:
        turn_m, y = length_m - width_m, pick(rng, 0, width_m)
        _draw_flight(pen, turn_m, width_m, rng)
        tips = [(turn_m + 0.55 * width_m, width_m - y), (length_m, abs(0.55 * width_m - y))]
        pen.stroke(*([(turn_m, y), tip] for tip in pick(rng, tips, [(length_m, width_m - y)])))
    elif length_m > 3.6 and rng.random() < 0.4:
        for x in (0, length_m / 2 + 0.5):
            _draw_flight(pen.at(Pose(x)), length_m / 2 - 0.5, width_m, rng)
    else:
        _draw_flight(pen, length_m, width_m, rng)


def _draw_dogleg(pen: Pen, length_m: float, width_m: float, rng: np.random.Generator) -> None:
    eye_m = pick(rng, 0.02, 0.12, rng.uniform(0.1, 0.3 * width_m))
    flight_m = (width_m - eye_m) / 2
    run_m, seed = max(1.1, length_m - flight_m * rng.uniform(0.8, 1.1)), rng.integers(1000)
    for y in (0, flight_m + eye_m):
        _draw_flight(pen.at(Pose(y=y)), run_m, flight_m, np.random.default_rng(seed))
    for rail_m in (0, 0.05, 0.1)[: rng.integers(1, 4)]:
        pen.stroke(box(-rail_m, flight_m - rail_m, run_m + rail_m, flight_m + eye_m + rail_m))
    if rng.random() < 0.4:
        turn = box(run_m, flight_m / 2, (run_m + length_m) / 2, width_m - flight_m / 2)
        pen.stroke(turn[:4])
    elif rng.random() < 0.4:
        tips = [(length_m, y) for y in np.linspace(0, width_m, pick(rng, 2, 3, 5))]
        pen.stroke(*([(run_m, width_m / 2), tip] for tip in tips))


def _draw_spiral(pen: Pen, _: float, width_m: float, rng: np.random.Generator) -> None:
    pen, newel_m = pen.at(Pose(width_m / 2, width_m / 2)), rng.uniform(0.06, 0.2) * width_m
    turns = np.arange(0, rng.uniform(4.5, math.tau), rng.uniform(0.3, 0.5))
    tread = np.array([(newel_m, 0), (width_m / 2, 0)])
    pen.stroke(arc((0, 0), newel_m), *(Pose(yaw=turn).apply(tread) for turn in turns))


def _draw_escalator(pen: Pen, length_m: float, width_m: float, rng: np.random.Generator) -> None:
    count, plate_m = 1 + (width_m > 2.3), rng.uniform(0.5, 1.2)
    each_m, steps = width_m / count, np.arange(plate_m, length_m - plate_m, pick(rng, 0.2, 0.4))
    for lane in (pen.at(Pose(y=each_m * number)) for number in range(count)):
        lane.stroke(*([(x, 0.25), (x, each_m - 0.25)] for x in steps))
        lane.stroke(*(box(0.3, y, length_m - 0.3, y + 0.13) for y in (0.12, each_m - 0.25)))
        lane.stroke(*arrow((0.5, each_m / 2), (length_m / 2, each_m / 2), 0.3))


def _draw_hole(pen: Pen, well: Well, rng: np.random.Generator) -> None:
    inset_m = pick(rng, 0, rng.uniform(0.1, 0.35), 0.2) if well.kind == "lift" else 0
    inner = inset_m, inset_m, well.length_m - inset_m, well.width_m - inset_m
    pen.stroke(box(*inner))
    if well.kind != "shaft" and rng.random() < 0.6:  # A railing, or the wall of a lift's car.
        pen.stroke(box(*np.add(inner, (0.06, 0.06, -0.06, -0.06))))
    pen.stroke(*crossed(*inner), dash_m=pick(rng, 0, 0, 0, 0.3))
    if well.kind != "shaft" and rng.random() < 0.4:
        middle = pen.at(Pose(well.length_m / 2, well.width_m / 2))
        middle.fill(box(-0.35, -0.25, 0.35, 0.25), grey=255)
        middle.write(pick(rng, "E", "LIFT", "EV", "VOID", "OPEN"), Pose(), rng.uniform(0.15, 0.4))
