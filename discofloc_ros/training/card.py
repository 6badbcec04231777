"""A model's card: how it was made, from what, and how it does on buildings held out."""

from __future__ import annotations

import torch

from discofloc_ros.perception import depth_bins
from discofloc_ros.perception.model import Heads
from discofloc_ros.perception.model_config import ModelConfig
from discofloc_ros.training.contrastive import Contrast
from discofloc_ros.training.dataset import Views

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


@torch.no_grad()
def held_out_figures(
    heads: Heads, config: ModelConfig, views: Views, device: torch.device
) -> dict[str, float]:
    torch.manual_seed(0)
    contrast, errors, wins = Contrast(heads, config, views, device), [], []
    for batch in torch.arange(len(views)).split(25):
        output = heads.rrp(views.tokens(batch, device), views.extent[batch].to(device))
        median_bin = (output.depth_probability[:, 0].cumsum(2) < 0.5).sum(2).cpu()
        true_m = views.ray_depth_m[batch, 0].clamp(depth_bins.MIN_M, depth_bins.MAX_M)
        errors.append((depth_bins.CENTRES_M[median_bin] / true_m).log())
        own = contrast.similarities(batch).diagonal().T
        wins.append((own[:, :1] > own[:, 1:]).float())
    error, (nearby, backwards) = torch.cat(errors), torch.cat(wins).mean(0).tolist()
    shape_error = error - error.median(1, keepdim=True).values
    return {
        "Median error of a ray's depth": float(error.abs().median().expm1()),
        "The same, with one scale per image removed": float(shape_error.abs().median().expm1()),
        "The right crop beats one 1.5 to 3 m away": nearby,
        "The right crop beats one facing backwards": backwards,
    }


def model_card(
    command: str,
    config: ModelConfig,
    view_counts: tuple[int, int],
    figures: dict[str, float],
    with_furniture: bool,
) -> str:
    trained, held_out = view_counts
    rows = "".join(f"| {name} | {share:.1%} |\n" for name, share in figures.items())
    return f"""\
# Model card

Heads for the frozen `{config.backbone}`, made by

    {command}

## Data

{trained:,} rendered views of generated homes and offices, and no photographs. The cameras have
lenses of 42° to 120°, stand 0.15 to 1.85 m high, and look between 23° up and 29° down.

{FURNITURE_CREDIT if with_furniture else "All furniture and textures are procedural."}
## Figures

On {held_out:,} views of generated buildings held out from training. They share its furniture and
textures, so real buildings are harder.

| Figure | Value |
| --- | --- |
{rows}"""
