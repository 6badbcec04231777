"""Makes glibc give a large map's memory back. It would keep hundreds of megabytes per thread."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
# Smaller blocks are kept for reuse, which is fast. glibc's own threshold ends up at the second.
_FRUGAL_BYTES, _FAST_BYTES = 4 << 20, 32 << 20


@contextmanager
def frugal_heap() -> Iterator[None]:
    """Meanwhile, a large array gets pages of its own, which are returned as soon as it is freed."""
    _keep_blocks_below(_FRUGAL_BYTES)
    try:
        yield
    finally:
        _keep_blocks_below(_FAST_BYTES)


def _keep_blocks_below(size_bytes: int) -> None:
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_THRESHOLD, size_bytes)
    libc.mallopt(_M_TRIM_THRESHOLD, 4 * size_bytes)
    libc.malloc_trim(0)
