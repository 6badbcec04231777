"""Fits the estimator's constants on generated buildings, one at a time.

Usage: python -m benchmarks.fit_constants [PATTERN] [--buildings N]

Each constant whose name matches is tried lower and higher, and the best value is kept for the
next. It prints the losses, and changes no file: a new value must also hold on the suite's other
buildings, since renderings are kinder than photographs.
"""

from __future__ import annotations

import argparse
import dataclasses
import functools
import multiprocessing
import os
import re
from dataclasses import replace

import numpy as np

from benchmarks.drives import Case, generated_cases, predictor
from discofloc_ros.core.constants import FITTED, Constants
from discofloc_ros.tools.evaluation import map_faults
from discofloc_ros.tools.evaluation.metrics import Errors
from discofloc_ros.tools.evaluation.trials import Subject, play

# An image without a fix costs 1. A false fix is our worst fault.
_FALSE_FIX_COST, _NAT_COST = 50.0, 0.1
_STEP, _WORTH_A_CHANGE = 1.5, 0.01


def _scaled(value: float, name: str, factor: float) -> float:
    """Shares move by their odds, so that they stay within 0 and 1."""
    if isinstance(value, int):
        return max(1, round(value * factor))
    if re.search("share|mass|chance|agreement(?!_memory)|on_wall|behind", name):
        return value * factor / (1 - value + value * factor)
    return value * factor


@functools.cache
def _subject(case: Case, bent: bool) -> Subject:
    subject = case.subject()
    if not bent:
        return subject
    plan, truth = map_faults.bent(subject.table.grid.plan, subject.truth)
    return replace(subject.on(plan), truth=truth)


def _loss(constants: Constants, job: tuple[int, Case]) -> float:
    """Per image, of a search and of a wrong initial pose. Every second map is bent."""
    index, case = job
    subject = _subject(case, bent=index % 2 == 1)
    window, first = subject.windows()[0], subject.numbers[:60]
    elsewhere = max(subject.truth.values(), key=subject.truth[first[0]].distance_to)
    trials = [
        window,
        subject.trial(first, elsewhere),
        subject.trial(first, subject.truth[first[0]]),
    ]
    play(trials, case.source(""), predictor(""), constants)
    costs = []
    for trial in trials:
        errors = Errors.of(trial)
        areas = [np.linalg.det(e.base_in_map.covariance[:2, :2]) for e in trial.estimates]
        # The position's negative log likelihood, from that of a pose that is good to 10 cm.
        nats = (errors.chi_square + np.log(np.array(areas) / 0.1**4)) / 2
        if_localized = np.where(errors.near, _NAT_COST * nats, _FALSE_FIX_COST)
        costs += np.where(errors.localized, if_localized, 1.0).tolist()
    return float(np.mean(costs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pattern", nargs="?", default="", help="of group.name; default: all")
    parser.add_argument("--buildings", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes")
    arguments = parser.parse_args()
    jobs = list(enumerate(generated_cases()[: arguments.buildings]))

    with multiprocessing.get_context("spawn").Pool(arguments.jobs) as pool:

        def loss(constants: Constants) -> float:
            return float(np.mean(pool.map(functools.partial(_loss, constants), jobs, 1)))

        best, least = FITTED, loss(FITTED)
        print(f"loss {least:.4f}", flush=True)
        for group, values in dataclasses.asdict(FITTED).items():
            for name, value in values.items():
                if not re.search(arguments.pattern, f"{group}.{name}"):
                    continue
                tried = {}
                for other in (_scaled(value, name, factor) for factor in (1 / _STEP, _STEP)):
                    varied = replace(
                        best, **{group: replace(getattr(best, group), **{name: other})}
                    )
                    tried[other] = loss(varied), varied
                changes = ", ".join(f"{v:.4g}: {t[0] - least:+.4f}" for v, t in tried.items())
                winner = min(tried, key=lambda other: tried[other][0])
                if better := tried[winner][0] < least - _WORTH_A_CHANGE:
                    least, best = tried[winner]
                verdict = f"take {winner:.4g}" if better else "keep"
                print(f"{group}.{name} = {value:g}  ({changes})  {verdict}", flush=True)


if __name__ == "__main__":
    main()
