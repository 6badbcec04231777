"""The parameters that `config/floc.yaml` lists, and their values from text."""

from __future__ import annotations

import difflib
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from discofloc_ros.core.errors import InputError

# A description, then a parameter. One that has no default is a comment, with an example.
_ENTRY = re.compile(r"^ +# (.+)\n +(?:# )?([\w.]+): (.+)$", re.MULTILINE)
_TRUTH = dict.fromkeys(("true", "yes", "on", "1"), True)
_TRUTH |= dict.fromkeys(("false", "no", "off", "0"), False)
_EXPECTED = {
    bool: "true or false",
    int: "a whole number",
    float: "a number, such as 0.5",
    list: "numbers with commas between them",
}


class Declared(NamedTuple):
    kind: type
    description: str


def declared_in(path: Path) -> dict[str, Declared]:
    found = _ENTRY.findall(path.read_text("utf-8"))
    declared = {name: Declared(type(yaml.safe_load(value)), said) for said, name, value in found}
    return declared | {"use_sim_time": Declared(bool, "Follow /clock")}


def typed(name: str, text: str, kind: type) -> Any:
    """By the parameter's type, not the text's looks: a frame named 1 stays a name."""
    text = text.strip()
    try:
        if kind is bool:
            return _TRUTH[text.lower()]
        if kind is list:
            return [_number(item) for item in text.strip("[]()").split(",")]
        if kind is str:
            # The shell does not expand the ~ in map:=~/plan.yaml.
            return str(Path(text).expanduser()) if text.startswith("~/") else text
        number = _number(text)
        if kind(number) != number:
            raise ValueError
        return kind(number)
    except (KeyError, ValueError):
        raise InputError(f"{name} must be {_EXPECTED[kind]}, not {text!r}") from None


def misspelling(name: str, known: Iterable[str]) -> str:
    """A warning if `name` looks like a known one, and otherwise nothing."""
    close = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.85)
    return f"{name} is ignored: did you mean {close[0]}?" if close else ""


def _number(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError
    return number
