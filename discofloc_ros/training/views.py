"""Photographs a generated building through random cameras, and labels each picture."""

from __future__ import annotations

import math
from dataclasses import replace

import cv2
import numpy as np
import torch

from discofloc_ros.geometry.camera import Camera, Mount
from discofloc_ros.geometry.floor_plan import FloorPlan
from discofloc_ros.geometry.pose import Pose
from discofloc_ros.geometry.ray_casting import RayCaster
from discofloc_ros.perception.upright import UprightWarp
from discofloc_ros.world.building import Building
from discofloc_ros.world.renderer import Renderer
from discofloc_ros.world.sensor import Sensor

LABEL_COLUMNS = 40
_RENDER_WIDTH_PX = 384
_MAX_RANGE_M = 50.0


def photograph(
    building: Building,
    renderer: Renderer,
    count: int,
    view_size: tuple[int, int],
    rng: np.random.Generator,
) -> dict[str, np.ndarray]:
    """`count` labelled upright views.

    image (count, height, width, 3); extent (count, 4) as `View.extent`; camera_in_plan (count, 3);
    depth_m and surface (count, height / 2, width / 2), with depth 0 where the lens is blind;
    ray_depth_m (count, 2, LABEL_COLUMNS): depth along the axis on the plan and on the laser map.
    """
    renderer.load(building)
    views: list[dict[str, np.ndarray]] = []
    while len(views) < count:
        for pose in _poses(building, count - len(views), rng):
            view = _view(renderer, pose, view_size, rng)
            # Close-ups of one flat surface are common and teach little, so only some are kept.
            depth_m = view["depth_m"][view["depth_m"] > 0].astype(float)
            if np.log(depth_m).std() > rng.uniform(-0.1, 0.25):
                views.append(view)
    labelled = {name: np.stack([view[name] for view in views]) for name in views[0]}
    angles = labelled.pop("angles")
    labelled["ray_depth_m"] = np.stack(
        [
            _ranges_m(plan, labelled["camera_in_plan"], angles) * np.cos(angles)
            for plan in (building.plan, building.laser_map)
        ],
        axis=1,
    ).astype(np.float32)
    return labelled


def _ranges_m(plan: FloorPlan, poses: np.ndarray, angles: np.ndarray) -> np.ndarray:
    caster = RayCaster(plan.obstacles, plan.resolution_m)
    xy, headings = torch.from_numpy(poses[:, None, :2]), torch.from_numpy(poses[:, 2:] + angles)
    return caster.cast(xy, headings, _MAX_RANGE_M).clamp(max=_MAX_RANGE_M).numpy()


def _poses(building: Building, count: int, rng: np.random.Generator) -> list[Pose]:
    """Where robots are: anywhere free, but often in corridors and doorways, facing along them."""
    weight = (building.clearance_m() > 0.25).astype(float)
    for room in building.layout.rooms:
        weight[room.bounds.pixels()] *= 1.2 if room.is_corridor else 1
        for opening in room.openings:
            weight[opening.footprint(1.0).pixels()] *= 1.6 if opening.is_open else 1
    cells = rng.choice(weight.size, count, p=weight.ravel() / weight.sum())
    poses = []
    for row, column in zip(*np.unravel_index(cells, weight.shape), strict=True):
        x, y = (np.array([column, row]) + rng.random(2)) * building.plan.resolution_m
        along_a_wall = rng.choice([0, 0, 1, 2, 2, 3]) * math.pi / 2 + rng.normal(0, 0.25)
        poses.append(Pose(x, y, along_a_wall if rng.random() < 0.4 else rng.uniform(0, math.tau)))
    return poses


def _view(
    renderer: Renderer, camera_in_plan: Pose, view_size: tuple[int, int], rng: np.random.Generator
) -> dict[str, np.ndarray]:
    height_px = round(_RENDER_WIDTH_PX * rng.choice([3 / 4, 3 / 4, 9 / 16]))
    lens = math.radians(rng.triangular(42, 55, 120))
    camera = Camera.with_field_of_view(_RENDER_WIDTH_PX, height_px, lens)
    tilted = rng.random() < 0.25
    mount = Mount(
        z=rng.uniform(0.15, 1.85),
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
    depth_m, surface = (
        cv2.resize(warp(layer, smooth=False), half_size, interpolation=cv2.INTER_NEAREST_EXACT)
        for layer in (level_depth_m, rendering.surface)
    )
    return {
        "image": warp(Sensor.random(rng).capture(rendering, rng)),
        "extent": np.array(warp.view.extent, np.float32),
        "camera_in_plan": np.array(camera_in_plan, np.float32),
        "depth_m": depth_m.astype(np.float16),
        "surface": surface,
        "angles": warp.view.column_angles(LABEL_COLUMNS),
    }
