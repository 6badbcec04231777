"""A node's log, in which a fault that keeps happening stands once."""

from __future__ import annotations

import logging
import re
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from discofloc_ros.core.errors import InputError

# A fault is logged again once it has been absent for this long.
_FORGOTTEN_S = 30.0


class Log(logging.Handler):
    """Also forwards what the ROS-free code says through `logging`."""

    def __init__(self, logger: Any) -> None:
        super().__init__(logging.WARNING)
        self._logger = logger
        self._last_seen: dict[str, float] = {}

    def info(self, text: str) -> None:
        self._logger.info(text)

    def warn(self, text: str) -> None:
        self._logger.warning(text)

    def error(self, text: str) -> None:
        self._logger.error(text)

    def emit(self, record: logging.LogRecord) -> None:
        if self._is_new(record.getMessage()):
            self.warn(record.getMessage())

    @contextmanager
    def guard(self, source: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if self._is_new(f"{source}: {error}"):
                self.error(f"{source}: {error}")
        except Exception as error:
            if self._is_new(f"{source}: {type(error)}"):
                self.error(f"{source} failed; carrying on.\n{traceback.format_exc()}")

    def _is_new(self, text: str) -> bool:
        kind, now = re.sub(r"[-\d.]+", "", text), time.monotonic()
        recent = {k: seen for k, seen in self._last_seen.items() if now - seen < _FORGOTTEN_S}
        self._last_seen = recent | {kind: now}
        return kind not in recent
