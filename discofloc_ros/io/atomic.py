"""Writing files and folders so that an interruption never leaves half of one."""

from __future__ import annotations

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from discofloc_ros.core.errors import InputError
from discofloc_ros.io.documents import reading


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """An empty file beside `path` that takes its place if all goes well."""
    with replacing_together(path) as (partial,):
        yield partial


@contextmanager
def replacing_together(*paths: Path) -> Iterator[list[Path]]:
    """`replacing` for files that belong together: a signal leaves all old, or all new."""
    for path in paths:
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: exists, and is not a plain file")
    partials = {_partial(path): path for path in paths}
    try:
        for partial, path in partials.items():
            with reading(path):
                partial.touch()
        yield list(partials)
        for partial in partials:
            _flush(partial)
        try:
            _put_in_place(partials)
        except (KeyboardInterrupt, SystemExit):
            _put_in_place({partial: path for partial, path in partials.items() if partial.exists()})
            raise
    finally:
        for partial in filter(Path.exists, partials):
            partial.unlink()


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)


@contextmanager
def creating(folder: Path) -> Iterator[Path]:
    """A free path of the same name. The folder made there becomes `folder` if all goes well.

    `folder` must be absent or empty.
    """
    target = folder.resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{folder}: already exists, and is never overwritten; name a new folder")
    scratch = _partial(target)
    made = scratch / target.name
    try:
        with reading(folder):
            shutil.rmtree(scratch, ignore_errors=True)  # A killed process had the same id.
            scratch.mkdir(parents=True)
        yield made
        for file in made.rglob("*"):
            _flush(file)
        with reading(folder):
            made.replace(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _partial(path: Path) -> Path:
    return path.with_name(f".partial-{threading.get_native_id()}-{path.name}")


def _put_in_place(partials: dict[Path, Path]) -> None:
    for partial, path in partials.items():
        partial.replace(path)


def _flush(path: Path) -> None:
    """Or a power loss could leave the new name on an empty file."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
