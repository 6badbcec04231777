"""Names the stages of an update, so that a benchmark can time the real thing."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Observer = Callable[[str], AbstractContextManager[object]]
observer: ContextVar[Observer] = ContextVar("observer", default=nullcontext)


@contextmanager
def stage(name: str) -> Iterator[None]:
    """Also a decorator."""
    with observer.get()(name):
        yield
