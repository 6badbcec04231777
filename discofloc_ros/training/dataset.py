"""Reads the labelled views of a work folder back in batches."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from torch.nn import functional

from discofloc_ros.geometry.floor_plan import FloorPlan
from discofloc_ros.training.generation import tokens_file, views_file
from discofloc_ros.world.layout import PLAN_RESOLUTION_M

_DENSE_SIZE = 30, 40


class Views:
    """Labels are held in memory; tokens, which are far larger, stay on disk.

    `plans[building][kind]` are the maps. Per view: `building`, and as `photograph` made them
    `extent`, `camera_in_plan` and `ray_depth_m`; `log_depth` (rows, columns), NaN where the lens is
    blind; `on_map` (kinds, rows, columns), the share of each cell that lies where its ray ends.
    """

    def __init__(self, work: Path, buildings: Sequence[int]) -> None:
        self.plans: list[list[FloorPlan]] = []
        self._tokens = [safe_open(tokens_file(work, number), "pt") for number in buildings]
        parts = []
        for index, number in enumerate(buildings):
            with safe_open(views_file(work, number), "pt") as file:
                maps = file.get_tensor("occupancy").numpy()
                self.plans.append([FloorPlan(cells.copy(), PLAN_RESOLUTION_M) for cells in maps])
                extent, pose, rays, depth_m = (
                    file.get_tensor(name).float().clone()
                    for name in ("extent", "camera_in_plan", "ray_depth_m", "depth_m")
                )
            within = torch.arange(len(extent))
            building = torch.full_like(within, index)
            parts.append((building, within, extent, pose, rays, *_dense_labels(depth_m, rays)))
        columns = [torch.cat(column) for column in zip(*parts, strict=True)]
        self.building, self._within, self.extent, self.camera_in_plan = columns[:4]
        self.ray_depth_m, self.log_depth, self.on_map = columns[4:]

    def __len__(self) -> int:
        return len(self.extent)

    def tokens(self, views: torch.Tensor, device: torch.device) -> torch.Tensor:
        """(views, 1 + patches, channels)."""
        places = zip(self.building[views].tolist(), self._within[views].tolist(), strict=True)
        tokens = [self._tokens[file].get_slice("tokens")[row : row + 1] for file, row in places]
        return torch.cat(tokens).to(device).float()


def _dense_labels(depth_m: torch.Tensor, rays_m: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    depth_m = depth_m[:, None]
    log_depth = torch.where(depth_m > 0, depth_m.clamp(0.1, 30).log(), np.nan)
    wall_m = functional.interpolate(rays_m.log(), depth_m.shape[-1], mode="linear").exp()[
        :, :, None
    ]
    on_map = ((depth_m - wall_m).abs() < 0.1 + 0.03 * wall_m).float()
    return (
        functional.adaptive_avg_pool2d(log_depth, _DENSE_SIZE)[:, 0],
        functional.adaptive_avg_pool2d(on_map, _DENSE_SIZE),
    )
