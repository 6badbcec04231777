"""Writing a file so that an interruption never leaves half of it."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from discofloc_ros.core.errors import InputError
from discofloc_ros.io.documents import reading


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """An empty file beside `path` that takes its place if all goes well."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: exists, and is not a plain file")
    partial = path.with_name(f".partial-{threading.get_native_id()}-{path.name}")
    with reading(path):
        partial.touch()
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)
