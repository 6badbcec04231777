"""Prints the accuracy on every building, beside the last accepted run.

Usage: python -m benchmarks.suite DATA [--only PATTERN] [--measures NAME ...] [--accept]

The first run renders the generated buildings and runs the front end. Later ones replay its cached
measurements, until the model or the front end's code changes.
"""

from __future__ import annotations

import argparse
import multiprocessing
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from tqdm import tqdm

from benchmarks.drives import Case, generated_cases, predictor
from discofloc_ros.core.settings import Settings
from discofloc_ros.io.atomic import write_atomically
from discofloc_ros.tools.evaluation import report
from discofloc_ros.tools.evaluation.disturbances import DISTURBANCES
from discofloc_ros.tools.evaluation.metrics import Metrics, pooled
from discofloc_ros.tools.evaluation.protocol import MEASURES, evaluate

ACCEPTED = Path(__file__).with_name("accepted.json")
_USUAL = "recall", "success", "tracking"
_HARD = "faults", "imperfect-maps"
# One measure of one case.
Job = tuple[Case, str]


def rows(data: Path) -> dict[str, tuple[Case | slice, Sequence[str]]]:
    """Each row's case and measures. A slice stands for those of the generated buildings."""
    real, house, warehouse = data / "freiburg079", data / "house", data / "warehouse"
    plan, laser = Case(real, real / "plan.yaml"), Case(real, real / "map.yaml")
    later, no_dpm = replace(plan, frames=(900, None)), Settings(disambiguation_weight=0)
    return {
        "freiburg079, plan": (plan, (*_USUAL, *_HARD, "carried", "wrong-map")),
        "freiburg079, map": (laser, (*_USUAL, *_HARD)),
        "freiburg079 900:1315, plan": (later, _USUAL),
        "freiburg079 without the DPM, plan": (replace(plan, settings=no_dpm), ["recall"]),
        "freiburg079 900:1315 blind, plan": (replace(later, blind=True), ["success", "tracking"]),
        **{
            f"freiburg079 900:1315, {name} off": (
                replace(later, disturbance=name),
                ["success", "tracking"],
            )
            for name in DISTURBANCES
        },
        "house a, plan": (Case(house / "a", house / "plan.yaml"), (*_USUAL, *_HARD)),
        "house a, map": (Case(house / "a", house / "map.yaml"), _USUAL),
        "house low, map": (Case(house / "low", house / "map.yaml"), _USUAL),
        "warehouse a, map": (Case(warehouse / "a", warehouse / "map.yaml"), _USUAL),
        "generated, all ten": (slice(None), _USUAL),
        "generated, the first three": (slice(3), _HARD),
    }


def _fill(model: str, jobs: list[Job]) -> None:
    trials = (trial for case, name in jobs for trial in MEASURES[name].trials(case.subject()))
    jobs[0][0].source(model).fill([trial.run for trial in trials])


def _replay(model: str, job: Job) -> tuple[Job, Metrics]:
    case, measure = job
    return job, evaluate([case.subject()], [measure], case.source(model), predictor(model))[0]


def run_jobs(jobs: Sequence[Job], model: str, processes: int) -> dict[Job, Metrics]:
    by_drive = defaultdict(list)
    for case, measure in jobs:
        by_drive[case.recording, case.disturbance].append((case, measure))
    with multiprocessing.get_context("spawn").Pool(processes) as pool:
        filling = pool.imap_unordered(partial(_fill, model), by_drive.values())
        list(tqdm(filling, "front end", len(by_drive), disable=None))
        replaying = pool.imap_unordered(partial(_replay, model), jobs)
        return dict(tqdm(replaying, "estimator", len(jobs), disable=None))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="holds freiburg079, house and warehouse")
    parser.add_argument("--only", default="", metavar="PATTERN", help="the rows that match it")
    parser.add_argument("--measures", nargs="+", choices=MEASURES, default=list(MEASURES))
    parser.add_argument("--model", default="", help="a model folder, in place of the shipped one")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes")
    parser.add_argument("--accept", action="store_true", help=f"write {ACCEPTED.name}")
    arguments = parser.parse_args()

    plan = {
        name: (generated_cases()[case] if isinstance(case, slice) else [case], wanted)
        for name, (case, measures) in rows(arguments.data).items()
        if re.search(arguments.only, name)
        and (wanted := [measure for measure in measures if measure in arguments.measures])
    }
    jobs = [(case, name) for cases, names in plan.values() for case in cases for name in names]
    done = run_jobs(jobs, arguments.model, arguments.jobs)
    accepted = report.from_json(ACCEPTED.read_text()) if ACCEPTED.exists() else {}
    for name, (cases, measures) in plan.items():
        now: Metrics = {}
        for measure in measures:
            now |= pooled([done[case, measure] for case in cases])
        before = {key: value for key, value in accepted.get(name, {}).items() if key in now}
        print(name, report.as_table({"now": now, "accepted": before}), sep="\n", end="\n\n")
        accepted[name] = accepted.get(name, {}) | now
    if arguments.accept:
        write_atomically(ACCEPTED, f"{report.as_json(accepted)}\n".encode())


if __name__ == "__main__":
    main()
