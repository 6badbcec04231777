"""Long work on a thread of its own, that reports its progress and can be given up."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress

from discofloc_ros.ros.heap import frugal_heap
from discofloc_ros.ros.log import Log

_REPORT_S = 5.0


class Background:
    def __init__(self, log: Log, work: Callable[[Background], None]) -> None:
        self._log, self._cancelled = log, threading.Event()
        threading.Thread(target=self._run, args=(work,), name="ray table", daemon=True).start()

    def cancel(self) -> None:
        self._cancelled.set()

    def pause(self, seconds: float = 0.0) -> None:
        """Ends the work, if it was cancelled."""
        if self._cancelled.wait(seconds):
            raise CancelledError

    def progress(self, pieces: range) -> Iterator[int]:
        reported_s = time.monotonic()
        for done, piece in enumerate(pieces):
            self.pause()
            if time.monotonic() - reported_s > _REPORT_S:
                reported_s = time.monotonic()
                self._log.info(f"casting the ray table: {done / len(pieces):.0%}")
            yield piece

    def _run(self, work: Callable[[Background], None]) -> None:
        with self._log.guard("map"), suppress(CancelledError), frugal_heap():
            work(self)
