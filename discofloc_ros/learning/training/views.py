"""Photographs a generated building through random cameras, and labels each picture."""

from __future__ import annotations

import math
from dataclasses import replace

import cv2
import numpy as np

from discofloc_ros.core.geometry.camera import Camera, Mount
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.perception.upright import UprightWarp
from discofloc_ros.learning.world import polygon
from discofloc_ros.learning.world.building import Building
from discofloc_ros.learning.world.renderer import Renderer
from discofloc_ros.learning.world.sensor import Sensor

_RENDER_WIDTH_PX = 384
# A fifth are a small robot's, and two fifths are near a person's eyes.
_HEIGHTS_M = (0.08, 0.3), (0.9, 1.7), (0.15, 1.85), (0.15, 1.85), (0.9, 1.7)
_ATTENTION = {"corridor": 1.5, "shop": 2, "warehouse": 2}


def photograph(
    building: Building,
    renderer: Renderer,
    count: int,
    view_size: tuple[int, int],
    rng: np.random.Generator,
) -> dict[str, np.ndarray]:
    """`count` upright views.

    image (count, height, width, 3); extent (count, 4) as `View.extent`; camera_in_plan (count, 3);
    depth_m (count, height / 2, width / 2), which is 0 where the lens is blind.
    """
    renderer.load(building)
    views: list[dict[str, np.ndarray]] = []
    while len(views) < count:
        for pose in _poses(building, count - len(views), rng):
            view = _view(renderer, pose, view_size, rng)
            # Close-ups of one flat surface are common and teach little, so only some are kept.
            depth_m = view["depth_m"][view["depth_m"] > 0].astype(float)
            if np.log(depth_m).std() > rng.uniform(-0.15, 0.2):
                views.append(view)
    return {name: np.stack([view[name] for view in views]) for name in views[0]}


def _poses(building: Building, count: int, rng: np.random.Generator) -> list[Pose]:
    """Where robots are: anywhere free, but often in corridors and doorways, facing along them."""
    layout = building.layout
    weight = (building.clearance_m > 0.25) * (1.0 + layout.openings_mask("door", depth_m=1.2))
    for room in layout.rooms:
        # By area alone, small rooms would hardly be seen.
        share = _ATTENTION.get(room.use, 1) / room.area**0.3
        weight[polygon.cells(room.corners, layout.shape)] *= share
    cells = rng.choice(weight.size, count, p=weight.ravel() / weight.sum())
    poses = []
    for row, column in zip(*np.unravel_index(cells, weight.shape), strict=True):
        x, y = (np.array([column, row]) + rng.random(2)) * building.plan.resolution_m
        along_a_wall = rng.choice([0, 0, 1, 2, 2, 3]) * math.pi / 2 + rng.normal(0, 0.25)
        poses.append(Pose(x, y, along_a_wall if rng.random() < 0.3 else rng.uniform(0, math.tau)))
    return poses


def _view(
    renderer: Renderer, camera_in_plan: Pose, view_size: tuple[int, int], rng: np.random.Generator
) -> dict[str, np.ndarray]:
    height_px = round(_RENDER_WIDTH_PX * rng.choice([3 / 4, 3 / 4, 3 / 4, 9 / 16]))
    lens = math.radians(rng.triangular(42, 62, 118))
    camera = Camera.with_field_of_view(_RENDER_WIDTH_PX, height_px, lens)
    tilted = rng.random() < 0.2
    mount = Mount(
        z=rng.uniform(*rng.choice(_HEIGHTS_M)),
        pitch=rng.uniform(-0.4, 0.5) if tilted else rng.normal(0, 0.04),
        roll=rng.normal(0, 0.02),
    )
    rendering = renderer.render(camera, mount, camera_in_plan)
    # The network must not lean on a perfect calibration.
    believed = replace(
        mount, pitch=mount.pitch + rng.normal(0, 0.012), z=mount.z * rng.lognormal(0, 0.025)
    )
    warp = UprightWarp(camera, believed, view_size)
    column, row = np.meshgrid(np.arange(camera.width), np.arange(camera.height))
    rays = np.dstack([column, row, np.ones_like(row)]) @ np.linalg.inv(camera.matrix).T
    level_depth_m = (rendering.depth_m * (rays @ mount.optical_in_level[2])).astype(np.float32)
    half_size = view_size[0] // 2, view_size[1] // 2
    depth_m = cv2.resize(
        warp(level_depth_m, smooth=False), half_size, interpolation=cv2.INTER_NEAREST_EXACT
    )
    return {
        "image": warp(Sensor.random(rng).capture(rendering, rng)),
        "extent": np.array(warp.view.extent, np.float32),
        "camera_in_plan": np.array(camera_in_plan, np.float32),
        "depth_m": depth_m.astype(np.float16),
    }
