"""A room's lamps and daylight, and the soft shadows that its furniture casts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.learning.world import polygon
from discofloc_ros.learning.world.layout import Room
from discofloc_ros.learning.world.mesh import POSITION

LAMPS_PER_ROOM = 3
_VOXELS, _FINEST_M, _SHADOW_STEPS = 25_000, 0.1, 10


@dataclass(frozen=True)
class Light:
    """`lamps` and their `colours` are (LAMPS_PER_ROOM, 3); a lamp is half as bright at `reach_m`.

    `shade` (z, y, x, 4) fills the box from `low` to `high`: the share of each lamp's light, and of
    the ambient light, that arrives there.
    """

    lamps: np.ndarray
    colours: np.ndarray
    ambient: np.ndarray
    reach_m: float
    shade: np.ndarray
    low: np.ndarray
    high: np.ndarray


def random_light(
    room: Room, height_m: float, daylight: float, furniture: np.ndarray, rng: np.random.Generator
) -> Light:
    inner, warmth = polygon.inset(room.corners, 0.55), rng.normal(0.05, 0.12)
    lamps = np.array(
        [(*polygon.random_point(inner, rng), height_m - rng.uniform(0.3, 0.8)) for _ in range(3)]
    )
    brightness = rng.lognormal(0, 0.4)
    colours = brightness * rng.uniform(0.1, 1.1, (3, 1)) * np.exp([warmth, 0, -1.5 * warmth])
    windows = [opening for opening in room.openings if opening.kind == "window" and daylight > 1]
    for lamp in range(min(2, len(windows))):
        window = windows[rng.integers(len(windows))]
        # A window lies on its room's own edge, so the room is at negative y.
        x, y, _ = window.start @ Pose(window.width_m / 2, -0.35)
        lamps[lamp] = x, y, (window.bottom_m + window.top_m) / 2
        colours[lamp] = daylight * rng.uniform(0.1, 0.35) * np.array([0.85, 1, 1.2])
    low, high = np.append(room.corners.min(0), 0), np.append(room.corners.max(0), height_m)
    ambient = colours.mean(0) * rng.uniform(0.35, 1.0)
    shade = _shade(furniture, (lamps - low) / (high - low), low, high)
    return Light(lamps, colours, ambient, 1.5 + 0.25 * room.area**0.5, shade, low, high)


def _shade(
    furniture: np.ndarray, lamps: np.ndarray, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """Treats the furniture as fog. `lamps` (n, 3) are in shares of the box."""
    voxel_m = max(_FINEST_M, ((high - low).prod() / _VOXELS) ** (1 / 3))
    counts = np.ceil((high - low) / voxel_m).astype(int)
    voxels = ((_on_surfaces(furniture, voxel_m / 1.5) - low) / (high - low) * counts).astype(int)
    solid = torch.zeros(1, 1, *counts[::-1].tolist())
    x, y, z = voxels.clip(0, counts - 1).T
    solid[0, 0, z, y, x] = 1

    fog = _blurred(solid)
    centres = functional.affine_grid(torch.eye(3, 4)[None], list(solid.shape), False)
    along = torch.linspace(0.08, 0.85, _SHADOW_STEPS).view(-1, 1, 1, 1, 1) ** 1.3
    layers = []
    for lamp in torch.from_numpy(2 * lamps - 1).float():
        path = torch.lerp(centres, lamp, along).flatten(0, 1)[None]
        density = functional.grid_sample(fog, path, align_corners=False)
        layers.append((-9 * density.view(_SHADOW_STEPS, *fog.shape[2:]).mean(0)).exp())
    enclosed = _blurred(_blurred(_blurred(functional.pad(solid, (1,) * 6, value=2))))
    roofed = (fog.flip(2).cumsum(2).flip(2) - fog).clamp(max=1.5)
    layers.append((-0.8 * enclosed[..., 1:-1, 1:-1, 1:-1] - 0.45 * roofed).exp()[0, 0])
    return (255 * torch.stack(layers, 3)).byte().numpy()


def _blurred(volume: torch.Tensor) -> torch.Tensor:
    return functional.avg_pool3d(functional.pad(volume, (1,) * 6, "replicate"), 3, 1)


def _on_surfaces(mesh: np.ndarray, spacing_m: float) -> np.ndarray:
    """Points (n, 3) strewn evenly over the triangles."""
    first, second, third = mesh[:, POSITION].reshape(-1, 3, 3).transpose(1, 0, 2)
    shares = np.linalg.norm(np.cross(second - first, third - first), axis=1) / 2 / spacing_m**2
    rng = np.random.default_rng(0)
    owner = np.repeat(np.arange(len(shares)), (shares + rng.random(len(shares))).astype(int))
    near, far = np.sort(rng.random((2, len(owner), 1)), axis=0)
    return near * first[owner] + (far - near) * second[owner] + (1 - far) * third[owner]
