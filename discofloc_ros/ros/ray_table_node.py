"""Publishes a map and its ray table, latched."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch
from nav_msgs.msg import OccupancyGrid
from std_msgs.msg import UInt8MultiArray

from discofloc_ros.core.device import limit_threads
from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.matching.grid import Grid
from discofloc_ros.io.map_yaml import read_map
from discofloc_ros.io.table_file import stored_or_cast, table_to_bytes
from discofloc_ros.ros import conversions
from discofloc_ros.ros.background import Background
from discofloc_ros.ros.endpoints import LATCHED
from discofloc_ros.ros.managed_node import ManagedNode
from discofloc_ros.ros.node_settings import RayTableSettings


class RayTableNode(ManagedNode[RayTableSettings]):
    def __init__(self) -> None:
        super().__init__("ray_table", RayTableSettings)
        self._casting: Background | None = None
        self._finished: bytes | None = None
        self._fingerprint = ""

    def set_up(self, settings: RayTableSettings) -> None:
        limit_threads(settings.threads)
        self._given = settings
        self._plan = read_map(Path(settings.map)) if settings.map else None

    def start(self) -> None:
        settings, endpoints = self._given, self.while_active
        self._table_publisher = endpoints.publisher(UInt8MultiArray, "ray_table", LATCHED)
        endpoints.every(0.1, self._publish_table)
        if self._plan is None:
            endpoints.subscribe(OccupancyGrid, settings.map_topic, self._on_map, LATCHED)
            return
        plan = self._plan
        header = conversions.header(settings.global_frame_id, self.get_clock().now().nanoseconds)
        message = conversions.grid_message(
            header, plan.occupancy, plan.resolution_m, plan.plan_in_map
        )
        endpoints.publisher(OccupancyGrid, settings.map_topic, LATCHED).publish(message)
        self._cast(plan)

    def stop(self) -> None:
        if self._casting is not None:
            self._casting.cancel()
        self._casting = self._finished = None

    def _on_map(self, message: Any) -> None:
        if self._casting is not None and self._given.first_map_only:
            return
        plan = conversions.plan_of(message)
        if self._casting is None or plan.fingerprint != self._fingerprint:
            self._cast(plan)

    def _cast(self, plan: FloorPlan) -> None:
        map_path = Path(self._given.map) if self._given.map else None

        def cast(job: Background) -> None:
            # On the CPU, so that a Jetson's memory holds one CUDA context, not two.
            grid = Grid(plan, torch.device("cpu"))
            content = table_to_bytes(stored_or_cast(grid, map_path, job.progress))
            job.pause()
            self._finished = content

        self.stop()
        self._fingerprint, self._casting = plan.fingerprint, Background(self.log, cast)

    def _publish_table(self) -> None:
        if content := self._finished:
            self._finished = None
            self._table_publisher.publish(UInt8MultiArray(data=conversions.packed("B", content)))
            self.log.info(f"published a ray table of {len(content) / 1e6:.1f} MB")
