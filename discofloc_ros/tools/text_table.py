"""Columns of text, lined up for a terminal."""

from __future__ import annotations

from collections.abc import Mapping


def text_table(columns: Mapping[str, Mapping[str, str]]) -> str:
    """Each column maps the names of rows to its cells, and may lack some rows."""
    names = dict.fromkeys(name for column in columns.values() for name in column)
    rows = [["", *columns]]
    rows += [[name, *(column.get(name, "") for column in columns.values())] for name in names]
    width = max(map(len, names), default=0)
    return "\n".join(
        f"{name:<{width}}" + "".join(f" {cell:>22}" for cell in cells) for name, *cells in rows
    )
