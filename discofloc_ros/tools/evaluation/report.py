"""Metrics as a table for people and as JSON for programs."""

from __future__ import annotations

import json
from collections.abc import Mapping

from discofloc_ros.learning.share import Share
from discofloc_ros.tools.evaluation.metrics import Metrics
from discofloc_ros.tools.text_table import text_table


def as_table(columns: Mapping[str, Metrics]) -> str:
    return text_table(
        {
            title: {name: _cell(value) for name, value in metrics.items()}
            for title, metrics in columns.items()
        }
    )


def as_json(columns: Mapping[str, Metrics]) -> str:
    document = {
        title: {name: _plain(value) for name, value in metrics.items()}
        for title, metrics in columns.items()
    }
    return json.dumps(document, indent=2)


def from_json(text: str) -> dict[str, Metrics]:
    return json.loads(text, object_hook=lambda o: Share(o["count"], o["of"]) if "of" in o else o)


def _cell(value: Share | float) -> str:
    return str(value) if isinstance(value, Share) else f"{value:.3f}"


def _plain(value: Share | float) -> object:
    if not isinstance(value, Share):
        return value
    return {
        "share": value.hits / value.of if value.of else None,
        "count": value.hits,
        "of": value.of,
    }
