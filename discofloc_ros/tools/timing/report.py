"""Readings as a table for people and as JSON for programs."""

from __future__ import annotations

import json

from discofloc_ros.tools.text_table import text_table
from discofloc_ros.tools.timing.stopwatch import Reading

Floors = dict[int, dict[str, Reading]]
_RATIOS = {
    "matching: baseline / ours": ("baseline matching, our grid", "global matching"),
    "the same, every cell": ("baseline matching, our grid", "global matching, every cell"),
    "update: baseline / tracking": ("baseline update", "tracking update"),
    "tracking update / backbone": ("tracking update", "backbone"),
    "ray table / baseline update": ("ray table", "baseline update"),
}


def ratios(readings: dict[str, Reading]) -> dict[str, float]:
    return {
        name: readings[above].ms / readings[below].ms
        for name, (above, below) in _RATIOS.items()
        if above in readings and below in readings
    }


def as_table(device: str, floors: Floors) -> str:
    columns = {
        f"{area:,} m²": {
            name: f"{r.ms:,.1f} ms {r.peak_mb:5.0f} MB" for name, r in readings.items()
        }
        | {name: f"{ratio:.2f}" for name, ratio in ratios(readings).items()}
        for area, readings in floors.items()
    }
    return f"Median time and peak memory on {device}\n{text_table(columns)}"


def as_json(device: str, floors: Floors) -> str:
    by_area = {
        area: {name: reading._asdict() for name, reading in readings.items()}
        | {"ratios": ratios(readings)}
        for area, readings in floors.items()
    }
    return json.dumps({"device": device, "floors_m2": by_area}, indent=2)
