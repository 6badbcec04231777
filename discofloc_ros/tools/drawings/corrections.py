"""What a user has put right, in the drawing's own coordinates, and the file that keeps it."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from discofloc_ros.core.errors import InputError
from discofloc_ros.io.documents import read_yaml, reading

_POINT, _PAIR = "X,Y", "X1,Y1,X2,Y2"
# Each kind's forms, and what it does.
KINDS = {
    "inside": ([_POINT], "this place is floor, not outdoors or a well"),
    "outside": ([_POINT], "this place is outdoors"),
    "door": ([_POINT, _PAIR], "open a doorway at a point, or between two jambs"),
    "wall": ([_PAIR], "add a wall between two points"),
    "erase": ([_PAIR], "remove the walls in a box"),
    "keep-out": ([_PAIR], "a box in which there is no floor"),
}
MAX_CORRECTIONS = 500


class Correction(NamedTuple):
    kind: str
    numbers: tuple[float, ...]

    @classmethod
    def parsed(cls, kind: str, text: str) -> Correction:
        kind = re.sub("[ _]", "-", kind.strip(" -").lower())
        if kind not in KINDS:
            raise InputError(f"`{kind}` is no correction; there are {', '.join(KINDS)}")
        forms = KINDS[kind][0]
        try:
            numbers = tuple(float(part) for part in text.split(","))
        except ValueError:
            numbers = ()
        fits = any(len(numbers) == form.count(",") + 1 for form in forms)
        if not fits or not all(map(math.isfinite, numbers)):
            raise InputError(f"`{kind}` takes {' or '.join(forms)}, not {text!r}")
        return cls(kind, numbers)

    def __str__(self) -> str:
        return f"--{self.kind} {','.join(f'{number:.12g}' for number in self.numbers)}"


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid")

    drawing: str
    # A list from which every entry was deleted reads as no text.
    corrections: Annotated[
        list[dict[str, str | list[str]]], BeforeValidator(lambda entries: entries or [])
    ] = Field(default=[], max_length=MAX_CORRECTIONS)


def read_corrections(path: Path, drawing: str) -> list[Correction]:
    """`drawing` names the file, and the page, that they must be for."""
    if not path.exists() or not path.stat().st_size:
        return []
    saved = read_yaml(path, _File)
    with reading(path):
        if saved.corrections and _folded(saved.drawing) != _folded(drawing):
            raise InputError(
                f"its corrections are for `{saved.drawing}`, not for `{drawing}`: delete it, "
                "or change its `drawing` if they still hold"
            )
        return [
            Correction.parsed(kind, value if isinstance(value, str) else ",".join(value))
            for entry in saved.corrections
            for kind, value in entry.items()
        ]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def as_yaml(corrections: Sequence[Correction], drawing: str) -> str:
    if len(corrections) > MAX_CORRECTIONS:
        raise InputError(f"more than {MAX_CORRECTIONS} corrections")
    entries: list[Any] = [{kind: list(numbers)} for kind, numbers in corrections]
    document = {"drawing": drawing, "corrections": entries}
    return yaml.safe_dump(document, default_flow_style=None, sort_keys=False, allow_unicode=True)
