"""Times named pieces of work, and notes the most memory that the process held during each."""

from __future__ import annotations

import re
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import torch

from discofloc_ros.core import timing

_PROCESS = Path("/proc/self")
_RESET_THE_PEAK = "5"


class Reading(NamedTuple):
    """The median time. Memory is the process's, plus torch's on a GPU; 0 except on Linux."""

    ms: float
    peak_mb: float
    runs: int


class Stopwatch:
    def __init__(self, device: torch.device) -> None:
        self._gpu = device if device.type == "cuda" else None
        self._runs: dict[str, list[tuple[float, float]]] = defaultdict(list)

    def readings(self) -> dict[str, Reading]:
        columns = {name: list(zip(*runs, strict=True)) for name, runs in self._runs.items()}
        return {
            name: Reading(1000 * statistics.median(seconds), max(peaks) / 1e6, len(seconds))
            for name, (seconds, peaks) in columns.items()
        }

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        """Not to be nested, since there is one peak."""
        self._reset_peak()
        started_s = self._now_s()
        yield
        self._runs[name].append((self._now_s() - started_s, self._peak_bytes()))

    @contextmanager
    def timing_stages(self, prefix: str) -> Iterator[None]:
        token = timing.observer.set(lambda name: self.timing(f"{prefix}: {name}"))
        try:
            yield
        finally:
            timing.observer.reset(token)

    @contextmanager
    def kept_if(self, wanted: Callable[[], bool]) -> Iterator[None]:
        """Forgets what was timed inside, unless it then turns out to be `wanted`."""
        before = {name: runs.copy() for name, runs in self._runs.items()}
        yield
        if not wanted():
            self._runs = defaultdict(list, before)

    def _now_s(self) -> float:
        if self._gpu:
            torch.cuda.synchronize(self._gpu)
        return time.perf_counter()

    def _reset_peak(self) -> None:
        if _PROCESS.exists():
            (_PROCESS / "clear_refs").write_text(_RESET_THE_PEAK)
        if self._gpu:
            torch.cuda.reset_peak_memory_stats(self._gpu)

    def _peak_bytes(self) -> float:
        status = (_PROCESS / "status").read_text() if _PROCESS.exists() else ""
        on_the_host = 1024 * sum(map(int, re.findall(r"VmHWM:\s*(\d+)", status)))
        return on_the_host + (torch.cuda.max_memory_allocated(self._gpu) if self._gpu else 0)
