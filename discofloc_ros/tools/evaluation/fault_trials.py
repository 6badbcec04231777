"""The trials of `faults` and `imperfect-maps`, and their metrics."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.learning.share import Share
from discofloc_ros.tools.evaluation import map_faults, metrics
from discofloc_ros.tools.evaluation.faults import Fault
from discofloc_ros.tools.evaluation.metrics import Errors, Metrics
from discofloc_ros.tools.evaluation.trials import Subject, Trial

PLACES = 4
_BEFORE, _AFTER, _SHORTEST = 15, 60, 40
# Each fault's name in `Staging`, and the travel in metres over which it lasts.
_FAULTS = {
    "pushed 2 m": ("wheels still", 2.0),
    "pushed 7 m": ("wheels still", 7.0),
    "carried": ("teleported", 8.0),
    "wheels spinning": ("wheels spinning", 0.0),
    "odometry zero": ("odometry zero", 6.0),
    "odometry restarted": ("odometry restarted", 0.0),
    "odometry jumping": ("odometry jumping", 0.0),
    "stamps late": ("stamps late", 6.0),
    "camera frozen": ("camera frozen", 4.0),
    "camera covered": ("camera covered", 4.0),
    "camera noisy": ("camera noisy", 4.0),
    "passers-by": ("passers-by", 10.0),
}
_WINDOWS_ON_FAULTY_MAPS = 4


def under_faults(subject: Subject) -> list[Trial]:
    trials = [trial for first in _places(subject) for trial in _at(subject, first)]
    plan = subject.table.grid.plan
    for name, faulty in {
        "map mirrored": map_faults.mirrored(plan),
        "map 20% large": map_faults.rescaled(plan, 1.2),
        "map 20% small": map_faults.rescaled(plan, 0.8),
    }.items():
        trials += [replace(t, name=name) for t in _some_windows(subject.on(faulty))]
    return trials


def wrong_travel(trials: list[Trial]) -> Metrics:
    gathered: Metrics = {}
    for name, group in _by_name(trials).items():
        errors = [Errors.of(trial) for trial in group]
        gathered[f"{name}: worst wrong_m"] = max(run.wrong_m for run in errors)
        if name == "passers-by":
            gathered[f"{name}: availability"] = Share.among(f for e in errors for f in e.localized)
        elif group[0].start is not None:
            waits = [_images_to_recover(*pair) for pair in zip(group, errors, strict=True)]
            gathered[f"{name}: recovered"] = Share.among(wait is not None for wait in waits)
            gathered[f"{name}: worst images"] = float(max(wait or 0 for wait in waits))
    return gathered


def on_imperfect_maps(subject: Subject) -> list[Trial]:
    trials = []
    for name, spoil in {"bent": map_faults.bent, "refurnished": map_faults.refurnished}.items():
        plan, truth = spoil(subject.table.grid.plan, subject.truth)
        there = replace(subject.on(plan), truth=truth)
        trials += [replace(t, name=name) for t in (there.tracked(), *_some_windows(there))]
    return trials


def honesty(trials: list[Trial]) -> Metrics:
    gathered: Metrics = {}
    for name, group in _by_name(trials).items():
        errors = [Errors.of(trial) for trial in group]
        both = metrics.tracking(errors[0]) | {"false_fixes": metrics.false_fixes(errors)}
        gathered |= {f"{name}: {key}": value for key, value in both.items()}
    return gathered


def _places(subject: Subject) -> list[int]:
    """Seeded first images, one from each equal part of the drive."""
    known = sorted(subject.truth)[: -_BEFORE - _SHORTEST]
    rng, parts = np.random.default_rng(0), np.array_split(known, PLACES)
    return [int(rng.choice(part)) for part in parts if len(part)]


def _at(subject: Subject, first: int) -> Iterator[Trial]:
    start, strikes, stop = subject.truth[first], first + _BEFORE, subject.numbers.stop
    for name, (staged, travel_m) in _FAULTS.items():
        ends = min(max(_reached(subject, strikes - 1, travel_m) + 1, strikes + 1), stop - 10)
        fault = Fault(staged, range(strikes, ends))
        yield replace(
            subject.trial(range(first, min(ends + _AFTER, stop)), start, fault), name=name
        )
    claims = {
        "first pose reversed": start @ Pose(yaw=math.pi),
        "first pose elsewhere": max(subject.truth.values(), key=start.distance_to),
        "first pose 1.5 m along": _along(subject, start, 1.5),
        "first pose 4 m along": _along(subject, start, 4.0),
    }
    numbers = range(first, min(first + _BEFORE + _AFTER, stop))
    for name, claim in claims.items():
        if claim is not None and claim.travel_to(start) > 1:
            yield replace(subject.trial(numbers, claim), name=name)


def _reached(subject: Subject, first: int, travel_m: float) -> int:
    """The image at which the robot has travelled so far."""
    numbers = [number for number in sorted(subject.truth) if number >= first]
    poses = [subject.truth[number] for number in numbers]
    travelled_m = np.cumsum([0, *map(Pose.travel_to, poses, poses[1:])])
    return numbers[min(int(np.searchsorted(travelled_m, travel_m)), len(numbers) - 1)]


def _along(subject: Subject, start: Pose, distance_m: float) -> Pose | None:
    shifted = (start @ Pose(sign * distance_m) for sign in (1, -1))
    return next(filter(subject.table.grid.reaches, shifted), None)


def _some_windows(subject: Subject) -> list[Trial]:
    windows = subject.windows()
    return windows[:: max(1, math.ceil(len(windows) / _WINDOWS_ON_FAULTY_MAPS))]


def _by_name(trials: list[Trial]) -> dict[str, list[Trial]]:
    groups = defaultdict(list)
    for trial in trials:
        groups[trial.name].append(trial)
    return groups


def _images_to_recover(trial: Trial, errors: Errors) -> int | None:
    """From the fault's end until it is right and `localized`, for good."""
    fault = trial.run.fault
    after = errors.between(fault.during.stop - trial.run.numbers[0] if fault else 0)
    good = after.near & after.localized
    return int(np.flatnonzero(~good).max(initial=-1)) + 1 if good[-1:].any() else None
