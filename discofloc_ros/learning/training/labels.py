"""What the networks should say of views whose poses are known."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.matching.crops import ScanCropper
from discofloc_ros.core.perception.rrp import MAP_KINDS, RAYS
from discofloc_ros.core.perception.upright import View

DENSE_SIZE = 30, 40


class Labels(NamedTuple):
    """Per view: `extent` (4,) as `View.extent`; `camera_in_plan` (3,); `ray_depth_m` (MAP_KINDS,
    RAYS) along the axis; `outer` (RAYS,), 1 where a ray ends on an outer wall; `log_depth`
    (DENSE_SIZE) of what is visible, NaN where unknown; and `on_map` (MAP_KINDS, DENSE_SIZE), the
    share of each cell that lies where its ray ends.
    """

    extent: torch.Tensor
    camera_in_plan: torch.Tensor
    ray_depth_m: torch.Tensor
    outer: torch.Tensor
    log_depth: torch.Tensor
    on_map: torch.Tensor

    def lenses_deg(self) -> tuple[float, float]:
        """The narrowest and the widest of these views."""
        narrowest, widest = (2 * self.extent[:, 0].atan().rad2deg()).aminmax()
        return round(float(narrowest), 1), round(float(widest), 1)

    def mirrored(self) -> Labels:
        """For the mirror images. They have no place on the plan."""
        nowhere = torch.full_like(self.camera_in_plan, math.nan)
        return Labels(self.extent, nowhere, *(column.flip(-1) for column in self[2:]))

    def scaled(self, factor: torch.Tensor) -> Labels:
        """For the same images, had building and robot been `factor` (views,) as large."""
        extent = torch.cat([self.extent[:, :3], self.extent[:, 3:] * factor[:, None]], 1)
        factor = factor[:, None, None]
        depths = {
            "ray_depth_m": self.ray_depth_m * factor,
            "log_depth": self.log_depth + factor.log(),
        }
        return self._replace(extent=extent, **depths)


def label(
    plans: Sequence[FloorPlan],
    extent: torch.Tensor,
    camera_in_plan: torch.Tensor,
    depth_m: torch.Tensor,
) -> Labels:
    """`plans` are a drawn plan and a laser map, or one map that stands for both.

    `depth_m` (views, rows, columns) spans each view, and is 0 where it is unknown.
    """
    views = (View.of_extent(row, DENSE_SIZE[::-1]) for row in extent.tolist())
    angles = torch.from_numpy(np.stack([view.column_angles(RAYS) for view in views])).float()
    sights = [ScanCropper(plan).look(camera_in_plan, angles) for plan in plans]
    rays_m = torch.stack([ranges_m * angles.cos() for ranges_m, _ in sights], 1).clamp(min=0.05)
    rays_m = rays_m.expand(-1, MAP_KINDS, -1).contiguous()

    depth_m = depth_m[:, None].float()
    log_depth = torch.where(depth_m > 0, depth_m.clamp(0.1, 30).log(), math.nan)
    wall_m = functional.interpolate(rays_m.log(), depth_m.shape[-1], mode="linear").exp()[
        :, :, None
    ]
    on_map = ((depth_m - wall_m).abs() < 0.1 + 0.03 * wall_m).float()
    return Labels(
        extent,
        camera_in_plan,
        rays_m,
        1 - sights[0][1].amax(2),
        functional.adaptive_avg_pool2d(log_depth, DENSE_SIZE)[:, 0],
        functional.adaptive_avg_pool2d(on_map, DENSE_SIZE),
    )
