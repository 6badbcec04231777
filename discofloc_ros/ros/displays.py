"""What the localizer thinks, for RViz. A message is made only if somebody reads it."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseArray
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import Image, LaserScan
from std_msgs.msg import Header

from discofloc_ros.core.geometry import range_bins
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.matching.cells import CELL_M
from discofloc_ros.core.matching.volume import Volume
from discofloc_ros.io import visuals
from discofloc_ros.ros import conversions
from discofloc_ros.ros.endpoints import LATCHED, Endpoints
from discofloc_ros.ros.grid_map import GridMap, grid_map_message
from discofloc_ros.ros.handover import Result
from discofloc_ros.ros.node_settings import FlocSettings

# RViz's costmap palette is transparent at 0, and runs from blue to red up to 98.
_PALETTE_TOP = 98
_SCAN_BEAMS, _MOST_ARROWS = 720, 1500


class Displays:
    def __init__(self, endpoints: Endpoints, settings: FlocSettings) -> None:
        self._settings, self._lock = settings, threading.Lock()
        makers: list[tuple[Any, str, Callable[[Result], Any]]] = [
            (OccupancyGrid, "dafpm", lambda result: self._map(result, result.update.dafpm)),
            (OccupancyGrid, "belief", lambda result: self._map(result, result.update.belief)),
            (GridMap, "grid_map", self._grid_map),
            (PoseArray, "candidates", self._candidates),
            (PoseArray, "memory", self._memory),
            (LaserScan, "scan", self._scan),
            (Image, "debug_image", self._debug_image),
        ]
        self._makers = {
            endpoints.publisher(kind, f"~/{name}", LATCHED): make
            for kind, name, make in makers
            if kind
        }
        self._shown: dict[Any, Result] = {}
        self._arrows: tuple[np.ndarray | None, list[Any]] = None, []

    def show(self, result: Result) -> None:
        """Called again and again, so that a reader who joins a robot at rest sees it too."""
        for publisher, make in self._makers.items():
            with self._lock:
                if not self._makers or self._shown.get(publisher) is result:
                    continue
                if publisher.get_subscription_count():
                    self._shown[publisher] = result
                    publisher.publish(make(result))

    def close(self) -> None:
        with self._lock:
            self._makers = {}

    def _header(self, result: Result, frame_id: str = "") -> Header:
        return conversions.header(frame_id or self._settings.global_frame_id, result.stamp_ns)

    def _map(self, result: Result, volume: Volume) -> OccupancyGrid:
        cells = np.round(_PALETTE_TOP * visuals.brightness(volume.image()))
        return conversions.grid_message(
            self._header(result), cells, CELL_M, volume.grid.plan.plan_in_map
        )

    def _grid_map(self, result: Result) -> Any:
        update, grid = result.update, result.update.belief.grid
        belief = update.belief.image(math.nan)
        dpm = 0 * belief
        if update.candidates is not None:
            rows_and_columns = (update.candidates.modes.poses[:, 1::-1] / CELL_M).astype(int)
            np.add.at(dpm, tuple(rows_and_columns.T), update.candidates.dpm.cpu().numpy())
        layers = {"dafpm": update.dafpm.image(math.nan), "dpm": dpm, "belief": belief}
        return grid_map_message(self._header(result), layers, CELL_M, grid.plan.plan_in_map)

    def _candidates(self, result: Result) -> PoseArray:
        belief, candidates = result.update.belief, result.update.candidates
        modes = candidates.modes if candidates else belief.modes(self._settings.candidates)
        plan_in_map = belief.grid.plan.plan_in_map
        base_in_camera = result.frame.mount.camera_in_base.inverse()
        poses = [plan_in_map @ Pose(*camera) @ base_in_camera for camera in modes.poses.tolist()]
        return PoseArray(
            header=self._header(result), poses=list(map(conversions.pose_message, poses))
        )

    def _memory(self, result: Result) -> PoseArray:
        """The cameras of the keyframes; of a large memory, an even sample."""
        records, plan_in_map = result.keyframes, result.update.belief.grid.plan.plan_in_map
        if records is not self._arrows[0] and records is not None:
            cameras = records["camera"][:: len(records) // _MOST_ARROWS + 1].tolist()
            poses = (plan_in_map @ Pose(*camera) for camera in cameras)
            self._arrows = records, list(map(conversions.pose_message, poses))
        return PoseArray(
            header=self._header(result), poses=[] if records is None else self._arrows[1]
        )

    def _scan(self, result: Result) -> LaserScan:
        """In the base frame, since TF has no level frame at the camera. 0 is no reading."""
        rays, step = result.update.observation.rays, math.tau / _SCAN_BEAMS
        ranges_m, angles = (rays.ranges_m(), rays.angles) if rays else np.empty((2, 0))
        ends = ranges_m[:, None] * np.stack([np.cos(angles), np.sin(angles)], 1)
        x, y = result.frame.mount.camera_in_base.apply(ends).T
        ranges = np.zeros(_SCAN_BEAMS)
        beams = np.round((np.arctan2(y, x) + math.pi) / step).astype(int) % _SCAN_BEAMS
        ranges[beams] = np.hypot(x, y)
        return LaserScan(
            header=self._header(result, self._settings.base_frame_id),
            angle_min=-math.pi,
            angle_max=math.pi - step,
            angle_increment=step,
            range_min=range_bins.MIN_M / 2,
            range_max=range_bins.MAX_M * 2,
            ranges=conversions.packed("f", ranges),
        )

    def _debug_image(self, result: Result) -> Image:
        image = visuals.wall_line(result.frame, result.update.observation.rays)
        height, width = image.shape[:2]
        header = self._header(result, self._settings.base_frame_id)
        data = conversions.packed("B", image)
        return Image(
            header=header, height=height, width=width, encoding="rgb8", step=3 * width, data=data
        )
