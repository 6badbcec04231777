"""Prints the `boot` measure on every building, and then by kind of building.

Usage: python -m benchmarks.memory DATA [--only PATTERN] [--passes N]

With --passes, the first drive is taught that many times, and only the second one's tracking is
measured. Like the suite, it caches what the front end has made of each drive.
"""

from __future__ import annotations

import argparse
import multiprocessing
import os
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.drives import Case, bare_cases, generated_cases, predictor
from discofloc_ros.tools.evaluation import report
from discofloc_ros.tools.evaluation.boot import Drive, boot, taught, tracking_with
from discofloc_ros.tools.evaluation.metrics import Metrics, pooled

Pair = tuple[Case, Case]


def buildings(data: Path) -> dict[str, list[Pair]]:
    """For each row, the drives that teach and the drives that start afresh."""
    real, house, warehouse = data / "freiburg079", data / "house", data / "warehouse"
    plan = Case(real, real / "plan.yaml")

    def again(folder: Path, name: str) -> list[Pair]:
        return [(Case(folder / "a", folder / name), Case(folder / "again", folder / name))]

    def next_day(firsts: list[Case], seconds: list[Case]) -> list[Pair]:
        return [(a, replace(b, map=a.map)) for a, b in zip(firsts, seconds, strict=True)]

    return {
        "freiburg079": [(replace(plan, frames=(0, 650)), replace(plan, frames=(650, None)))],
        "house": again(house, "plan.yaml"),
        "warehouse": again(warehouse, "map.yaml"),
        "generated": next_day(generated_cases(), generated_cases(day=1)),
        "bare": next_day(bare_cases(), bare_cases(day=1)),
    }


def measured(passes: int | None, pair: Pair) -> Metrics:
    first, second = (Drive(case.subject(), case.source("")) for case in pair)
    if passes is None:
        return boot(first, second, predictor(""))
    with taught([first] * passes, predictor("")) as memory:
        return {"keyframes": float(len(memory))} | tracking_with(memory, second, predictor(""))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="holds freiburg079, house and warehouse")
    parser.add_argument("--only", default="", metavar="PATTERN", help="the rows that match it")
    parser.add_argument("--passes", type=int, metavar="N")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes")
    arguments = parser.parse_args()
    rows = {n: p for n, p in buildings(arguments.data).items() if re.search(arguments.only, n)}
    pairs = [pair for row in rows.values() for pair in row]
    done: dict[Pair, Metrics] = {}
    with multiprocessing.get_context("spawn").Pool(arguments.jobs) as pool:
        results = pool.imap(partial(measured, arguments.passes), pairs)
        for pair, metrics in zip(pairs, results, strict=True):
            done[pair] = metrics
            print(
                report.as_table({"/".join(pair[1].recording.parts[-2:]): metrics}),
                end="\n\n",
                flush=True,
            )
    print(report.as_table({name: pooled([done[p] for p in row]) for name, row in rows.items()}))


if __name__ == "__main__":
    main()
