"""Prints the accuracy with the motion from the images alone.

Usage: python -m benchmarks.no_wheels DATA [--buildings PATTERN]

The measures are those of `discofloc eval --visual-odometry true`, over its windows of 200 images.
"""

from __future__ import annotations

import argparse
import functools
import re
from dataclasses import replace
from pathlib import Path

from benchmarks.drives import Case, predictor
from benchmarks.setups import buildings
from discofloc_ros.core.settings import Settings
from discofloc_ros.io.recordings.folder import FolderRecording
from discofloc_ros.tools.evaluation import metrics, report, runs
from discofloc_ros.tools.evaluation.metrics import Errors, Metrics
from discofloc_ros.tools.evaluation.trials import play

_WINDOW = 200


def measures_of(case: Case) -> Metrics:
    subject = replace(case, settings=Settings(visual_odometry=True)).subject()
    windows = [window for window in subject.windows() if len(window.run.numbers) == _WINDOW]
    shots, tracked = FolderRecording(case.recording).shots(subject.numbers), subject.tracked()
    source = functools.partial(runs.measure, shots, predictor(""), subject.settings)
    play([*windows, tracked], source, predictor(""))
    found = metrics.success([Errors.of(window) for window in windows], [_WINDOW])
    return found | metrics.tracking(Errors.of(tracked))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="holds freiburg079, house and warehouse")
    parser.add_argument("--buildings", default="", metavar="PATTERN")
    arguments, generated = parser.parse_args(), []
    for name, case in buildings(arguments.data).items():
        if re.search(arguments.buildings, name):
            print(report.as_table({name: (found := measures_of(case))}), end="\n\n", flush=True)
            generated += [found] * name.startswith("generated")
    if generated:
        print(report.as_table({"generated, pooled": metrics.pooled(generated)}))


if __name__ == "__main__":
    main()
