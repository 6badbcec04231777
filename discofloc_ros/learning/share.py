"""A rate that keeps its counts, so that a reader can see how little it may rest on."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple


class Share(NamedTuple):
    hits: int
    of: int

    @classmethod
    def among(cls, outcomes: Iterable[object]) -> Share:
        flags = [bool(outcome) for outcome in outcomes]
        return cls(sum(flags), len(flags))

    def __str__(self) -> str:
        return f"{self.hits / self.of:.1%} ({self.hits}/{self.of})" if self.of else "- (0/0)"
