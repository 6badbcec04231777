"""Prints what `check` makes of set-ups that are right, and of ones that are wrong on purpose.

Usage: python -m benchmarks.setups DATA [--buildings PATTERN] [--faults PATTERN]

A fault of the camera is judged by the first half of the check, which needs no map and no network.
"""

from __future__ import annotations

import argparse
import functools
import math
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks.drives import Case, generated_cases, predictor
from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.geometry.pose import wrap
from discofloc_ros.core.matching.grid import Grid
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.settings import Settings
from discofloc_ros.io.map_yaml import read_map
from discofloc_ros.io.recordings.folder import FolderRecording
from discofloc_ros.io.recordings.recording import Shot
from discofloc_ros.tools.checking.diagnosis import Diagnosis, checked_camera
from discofloc_ros.tools.checking.report import Report
from discofloc_ros.tools.checking.survey import surveyed
from discofloc_ros.tools.evaluation.disturbances import disturbed


@dataclass(frozen=True)
class Fault:
    """`causes` must be named, and nothing else. `map_size` is negative for a mirrored map, and
    None for another building's. Of the images, only each `every`th is kept.
    """

    causes: tuple[str, ...] = ()
    disturbances: dict[str, float] = field(default_factory=dict)
    map_size: float | None = 1.0
    spoil: Callable[[np.ndarray], np.ndarray] | None = None
    every: int = 1

    @property
    def is_of_the_camera(self) -> bool:
        return bool({"pitch", "yaw", "focal", "delay", "dark", "blur"}.intersection(self.causes))

    @property
    def is_of_the_map(self) -> bool:
        return not self.disturbances and not self.spoil and self.every == 1

    def shots(self, recording: FolderRecording) -> Iterator[Shot]:
        shots: Iterable[Shot] = recording.shots(range(0, len(recording), self.every))
        for name, size in self.disturbances.items():
            shots = disturbed(shots, name, size)
        for shot in shots:
            image = self.spoil(shot.frame.image) if self.spoil else shot.frame.image
            yield shot._replace(frame=replace(shot.frame, image=image))


FAULTS = {
    "right": Fault(),
    **{f"map {size}": Fault(("map",), map_size=size) for size in (0.7, 0.92, 1.08, 1.3)},
    "pitch 4": Fault(("pitch",), {"pitch": 4}),
    "yaw -4": Fault(("yaw",), {"yaw": -4}),
    "pitch -15, yaw 15": Fault(("pitch", "yaw"), {"pitch": -15, "yaw": 15}),
    "focal 10": Fault(("focal",), {"focal": 10}),
    "focal -10": Fault(("focal",), {"focal": -10}),
    "delay 150": Fault(("delay",), {"delay": 150}),
    "dark": Fault(("dark",), spoil=lambda image: image // 8),
    "blurred": Fault(("blur",), spoil=lambda image: cv2.GaussianBlur(image, (0, 0), 2.5)),
    "mirrored": Fault(("mirror",), map_size=-1.0),
    "wrong floor": Fault(("floor",), map_size=None),
    "wheels 20": Fault(("wheels",), {"scale": 20}),
    "height 0.3": Fault(("height",), {"height": 0.3}),
    "every fourth image": Fault(("rate",), every=4),
}


def buildings(data: Path) -> dict[str, Case]:
    real, house, warehouse = data / "freiburg079", data / "house", data / "warehouse"
    return {
        "freiburg079": Case(real, real / "plan.yaml"),
        "house": Case(house / "a", house / "plan.yaml"),
        "low house": Case(house / "low", house / "map.yaml"),
        "warehouse": Case(warehouse / "a", warehouse / "map.yaml"),
        **{f"generated {number}": case for number, case in enumerate(generated_cases())},
    }


def report_of(case: Case, fault: Fault, other: Case) -> Report:
    if fault.is_of_the_camera:
        shots = fault.shots(FolderRecording(case.recording))
        return checked_camera(surveyed(shots, has_wheels=True))
    plan, size = read_map((case if fault.map_size else other).map), fault.map_size or 1.0
    occupancy = plan.occupancy[:, :: int(np.sign(size))].copy()
    grid = Grid(FloorPlan(occupancy, plan.resolution_m * abs(size)), predictor("").device)
    diagnosis = _as_it_is(case) if fault.is_of_the_map else _diagnosis(case, fault)
    return diagnosis.on(RayTable.cast(grid))


def _diagnosis(case: Case, fault: Fault) -> Diagnosis:
    recording = FolderRecording(case.recording)
    return Diagnosis(lambda _: fault.shots(recording), predictor(""), Settings())


@functools.lru_cache(maxsize=1)
def _as_it_is(case: Case) -> Diagnosis:
    return _diagnosis(case, Fault())


def errors_of(report: Report, case: Case, fault: Fault) -> str:
    """What remains wrong once the report's figures are applied."""
    true, told = FolderRecording(case.recording).mount, fault.disturbances
    angles = (wrap(getattr(report.mount, n) - getattr(true, n)) for n in ("roll", "pitch", "yaw"))
    errors = [
        "roll {:+.1f}°, pitch {:+.1f}°, yaw {:+.1f}°".format(*map(math.degrees, angles)),
        f"focal {report.focal_scale * (1 + told.get('focal', 0) / 100) - 1:+.1%}",
        f"delay {1000 * report.delay - told.get('delay', 0):+.0f} ms",
    ]
    if not fault.is_of_the_camera:
        errors += [
            f"map {report.map_scale * abs(fault.map_size or 1) - 1:+.1%}",
            f"wheels {report.wheel_scale * (1 + told.get('scale', 0) / 100) - 1:+.1%}",
            f"height {report.mount.z - true.z:+.2f} m",
        ]
    return ", ".join(errors)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="holds freiburg079, house and warehouse")
    parser.add_argument("--buildings", default="", metavar="PATTERN")
    parser.add_argument("--faults", default="", metavar="PATTERN")
    arguments = parser.parse_args()
    cases = buildings(arguments.data)
    others = [*cases.values()][4:] + [*cases.values()][:4]
    for (building, case), other in zip(cases.items(), others, strict=True):
        for name, fault in FAULTS.items():
            if re.search(arguments.faults, name) and re.search(arguments.buildings, building):
                report = report_of(case, fault, other)
                verdict = "right" if set(report.causes) == set(fault.causes) else "WRONG"
                print(
                    f"{name}, {building}: {verdict}, names {report.causes}, "
                    f"{len(report.notes)} notes; {errors_of(report, case, fault)}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
