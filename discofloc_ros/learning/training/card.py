"""A model's card: how it was made, from what, and how it does on buildings held out."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping
from typing import Protocol

from discofloc_ros.core.perception.model_config import ModelConfig
from discofloc_ros.learning.training.scoring import Score

FURNITURE_CREDIT = """\
Furniture meshes and their textures come from the Sweet Home 3D libraries in Debian's
`sweethome3d-furniture`, whose catalogues name the maker of each model:

| Library | By | Licence |
| --- | --- | --- |
| BlendSwap-CC-0 | Blend Swap artists | CC0 |
| BlendSwap-CC-BY | Blend Swap artists | CC BY 3.0 |
| KatorLegaz | Andrew Kator and Jennifer Legaz | CC BY 3.0 US |
| Reallusion | Reallusion | CC BY 3.0 US |
| Scopia | Scopia Visual Interfaces Systems | CC BY 3.0 |

The libraries were assembled by Emmanuel Puybaret, eTeks. The meshes were simplified and rendered.
"""


class Figures(Protocol):
    def rows(self) -> dict[str, str]: ...


def table_of(scores: Mapping[str, Figures]) -> str:
    """In Markdown, with a column for each score."""
    columns = [score.rows() for score in scores.values()]
    rows = [["", *scores], ["---"] * (1 + len(scores))]
    rows += [[name, *(column[name] for column in columns)] for name in columns[0]]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def model_card(
    command: str, took: str, config: ModelConfig, data: str, scores: dict[str, Score]
) -> str:
    narrowest, widest = config.lenses_deg
    parts = "Heads and low-rank adapters for" if config.adapter_rank else "Heads for the frozen"
    return f"""\
# Model card

{parts} `{config.backbone}`, for lenses of {narrowest:.0f}° to {widest:.0f}°, made by

    {command}

Its last run, which may have carried on from an earlier one, took {took}.

## Data

{data.rstrip()}

## Figures

Single views of the buildings held out from training, on their plans:

{table_of(scores)}"""


def adapted_card(summary: str, used_own_poses: bool, figures: str, earlier_card: str) -> str:
    poses = "the recording's own" if used_own_poses else "the localizer's, smoothed"
    return f"""\
# Model card

Taught one building by `discofloc adapt`. The poses were {poses}, and the labels come from the map.
{summary} On those, single images and the filter give:

{figures}
It started from this model:

{textwrap.indent(earlier_card, "> ", lambda _: True)}"""
