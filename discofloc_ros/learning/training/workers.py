"""Runs one job for each building on all of this machine's cores."""

from __future__ import annotations

import multiprocessing
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

from tqdm import tqdm

from discofloc_ros.core.device import limit_threads

Item = TypeVar("Item")
MOST_WORKERS = 16


def for_each(
    job: Callable[[Item], None], items: Sequence[Item], title: str, most: int = MOST_WORKERS
) -> None:
    workers = max(1, min(os.cpu_count() or 1, most))
    # A forked process cannot use its parent's OpenGL or CUDA.
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(workers, context, _use_one_thread) as pool:
        try:
            for _ in tqdm(pool.map(job, items), title, len(items), mininterval=1):
                pass
        finally:
            pool.shutdown(cancel_futures=True)


def _use_one_thread() -> None:
    os.environ["LP_NUM_THREADS"] = "0"  # Of OpenGL in software.
    limit_threads(1)
