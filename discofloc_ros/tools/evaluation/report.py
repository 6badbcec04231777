"""Figures as a table for people and as JSON for programs."""

from __future__ import annotations

import json

from discofloc_ros.tools.evaluation.metrics import Figures, Share


def as_table(columns: dict[str, Figures]) -> str:
    rows = [["", *columns]]
    for name in next(iter(columns.values())):
        rows.append([name, *(_cell(figures[name]) for figures in columns.values())])
    return "\n".join(f"{name:<22}" + "".join(f" {c:>22}" for c in cells) for name, *cells in rows)


def as_json(columns: dict[str, Figures]) -> str:
    document = {
        column: {name: _plain(value) for name, value in figures.items()}
        for column, figures in columns.items()
    }
    return json.dumps(document, indent=2)


def _cell(value: Share | float) -> str:
    if not isinstance(value, Share):
        return f"{value:.3f}"
    return f"{value.hits / value.of:.1%} ({value.hits}/{value.of})" if value.of else "- (0/0)"


def _plain(value: Share | float) -> object:
    if not isinstance(value, Share):
        return value
    return {
        "share": value.hits / value.of if value.of else None,
        "count": value.hits,
        "of": value.of,
    }
