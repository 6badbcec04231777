"""Drives through generated layouts with a perfect network, to test all that comes after it."""

import functools
import math
from dataclasses import replace

import numpy as np
import torch

from discofloc_ros.core.frame import Frame
from discofloc_ros.core.geometry.camera import Camera, Mount
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.geometry.ray_casting import RayCaster
from discofloc_ros.core.localizer import Localizer
from discofloc_ros.core.matching.grid import Grid
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.perception import depth_bins
from discofloc_ros.core.perception.model_config import ModelConfig
from discofloc_ros.core.perception.prediction import Prediction
from discofloc_ros.core.perception.rrp import MAP_KINDS, RAYS
from discofloc_ros.core.perception.upright import upright_warp
from discofloc_ros.core.settings import Settings
from discofloc_ros.learning.world.architect import random_layout
from discofloc_ros.learning.world.drive import noisy_odometry, random_path

CPU = torch.device("cpu")
MOUNT = Mount(x=0.2, y=-0.05, z=0.8, yaw=0.1)
RAYS_ONLY = Settings(use_parallax=False, check_odometry=False, disambiguation_weight=0)


def table_of(plan):
    return RayTable.cast(Grid(plan, CPU))


def prediction_of(view, depth_m):
    middle = torch.as_tensor(depth_m).float().clamp(0.1, 30).log().expand(MAP_KINDS, -1)[..., None]
    ones = torch.ones_like(middle)
    probability = depth_bins.Logistics()(ones, middle, 0.02 * ones).numpy()
    log_depth = middle[:1, :, 0].numpy()
    on_map = np.ones((MAP_KINDS, 1, RAYS), "f")
    return Prediction(view, probability, 0.02, log_depth, on_map, None)


class IdealDrive:
    """Its own predictor: a frame's stamp says from which pose of the path the rays are cast."""

    config, device, runs_on = ModelConfig(), CPU, "true rays"

    def __init__(self, seed, lens_deg=80, images=200, kind=None, within=None):
        """`within` is a plan to use, and the corner and side in metres of a square to drive in."""
        rng = np.random.default_rng([seed, 77])
        self.layout = random_layout(rng, kind)
        self.plan, corner_m, side_m = within or (self.layout.floor_plan(), (0, 0), 1000)
        (x, y), side = (
            np.divide(m, self.plan.resolution_m).astype(int) for m in (corner_m, side_m)
        )
        clearance_m = ((self.plan.wall_distance_m - 0.15) * self.plan.floor)[y:, x:][:side, :side]
        clearance_m[:2] = clearance_m[:, :2] = 0  # Paths would wrap round the raster.
        corner = Pose(x * self.plan.resolution_m, y * self.plan.resolution_m)
        path = random_path(clearance_m, self.plan.resolution_m, images, rng)
        self.path = [corner @ pose for pose in path]
        self.caster = RayCaster(self.plan.obstacles, self.plan.resolution_m)
        camera = Camera.with_field_of_view(32, 24, math.radians(lens_deg))
        self.frames = [
            Frame(np.zeros((24, 32, 3), np.uint8), camera, MOUNT, Pose(3, -2, 0.7) @ pose, number)
            for number, pose in enumerate(noisy_odometry(self.path, rng))
        ]

    @functools.cached_property
    def table(self):
        return table_of(self.plan)

    def localizer(self, table=None):
        return Localizer(table or self.table, self, RAYS_ONLY)

    def seen_from_elsewhere(self, number, elsewhere):
        return replace(self.frames[number], stamp_s=elsewhere)

    def carried(self, lifted, put):
        """The frames without those in between, over which the wheels stand still."""
        shift = self.frames[lifted - 1].base_in_odom @ self.frames[put].base_in_odom.inverse()
        later = [replace(f, base_in_odom=shift @ f.base_in_odom) for f in self.frames[put:]]
        return self.frames[:lifted] + later

    def predict(self, frame):
        view = upright_warp(frame.camera, frame.mount, self.config.view_size).view
        x, y, yaw = self.path[int(frame.stamp_s)] @ frame.mount.camera_in_base
        angles = torch.from_numpy(view.column_angles(RAYS))
        return prediction_of(
            view, self.caster.cast(torch.tensor([x, y]), yaw + angles, 30) * angles.cos()
        )
