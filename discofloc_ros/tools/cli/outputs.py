"""What a command may overwrite: an earlier result of its own kind, and nothing else.

Pictures and videos carry a mark, by which a later run knows them.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from discofloc_ros.core.errors import InputError
from discofloc_ros.io.atomic import replacing
from discofloc_ros.io.documents import PICTURE_SUFFIXES, reading

_MARK = "written by discofloc"
# The codec, and the head of a block that players pass over, which holds the mark.
_VIDEOS = {
    ".mp4": ("mp4v", (8 + len(_MARK)).to_bytes(4, "big") + b"free"),
    ".avi": ("MJPG", b"JUNK" + len(_MARK).to_bytes(4, "little")),
}
_UPDATES_PER_S = 6


def refuse_to_clobber(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    """No output may take the place of an input or of another output, or join an input folder."""
    taken = {path.resolve() for path in inputs}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InputError(
                f"{path}: this command reads or writes that file already; name another"
            )
        if path.parent.resolve() in taken:
            raise InputError(f"{path}: this command reads all of that folder; name another")
        taken.add(path.resolve())


def refuse_other_kind(path: Path, kind: str, is_of_kind: Callable[[Path], bool]) -> None:
    """An empty file, as mktemp leaves, holds nothing to lose."""
    with reading(path):
        if path.is_file() and path.stat().st_size and not is_of_kind(path):
            raise InputError(
                f"exists, and is not {kind} that this command wrote; name another, or delete it"
            )


@contextmanager
def plotting(path: Path) -> Iterator[Callable[[np.ndarray], None]]:
    """Gives a function that writes an RGB picture."""
    if path.suffix.lower() not in PICTURE_SUFFIXES:
        raise InputError(f"{path}: a picture's name must end in .png or .jpg")
    refuse_other_kind(path, "a picture", _is_marked_picture)
    exif = Image.Exif()
    exif[ExifTags.Base.Software] = _MARK
    quality = {"quality": 95} if path.suffix.lower() in (".jpg", ".jpeg") else {}
    with replacing(path) as partial:
        yield lambda rgb: Image.fromarray(rgb).save(partial, None, exif=exif.tobytes(), **quality)


@contextmanager
def filming(path: Path, size: tuple[int, int]) -> Iterator[Callable[[np.ndarray], None]]:
    """Gives a function that adds RGB pictures of this width and height to a video."""
    if path.suffix.lower() not in _VIDEOS:
        raise InputError(f"{path}: a video's name must end in {' or '.join(_VIDEOS)}")
    refuse_other_kind(path, "a video", _is_marked_video)
    codec, block = _VIDEOS[path.suffix.lower()]
    with replacing(path) as partial:
        fourcc = cv2.VideoWriter_fourcc(*codec)
        writer = cv2.VideoWriter(str(partial.resolve()), fourcc, _UPDATES_PER_S, size)
        try:
            if not writer.isOpened():
                raise InputError(f"{path}: this OpenCV cannot write it; try .avi")
            yield lambda picture: writer.write(cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))
        finally:
            writer.release()
        with partial.open("ab") as file:
            file.write(block + _MARK.encode())


def _is_marked_picture(path: Path) -> bool:
    with suppress(OSError, ValueError, Image.DecompressionBombError), Image.open(path) as picture:
        return picture.getexif().get(ExifTags.Base.Software) == _MARK
    return False


def _is_marked_video(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - len(_MARK), 0))
        return file.read() == _MARK.encode()
