"""Publishes a map and its ray table, latched."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from nav_msgs.msg import OccupancyGrid
from std_msgs.msg import UInt8MultiArray

from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.matching.cells import Cells
from discofloc_ros.io import table_format
from discofloc_ros.io.documents import reading
from discofloc_ros.io.map_yaml import read_map
from discofloc_ros.ros import conversions
from discofloc_ros.ros.background import Background
from discofloc_ros.ros.endpoints import LATCHED
from discofloc_ros.ros.managed_node import ManagedNode
from discofloc_ros.ros.map_services import MapServices
from discofloc_ros.ros.node_settings import RayTableSettings


class RayTableNode(ManagedNode[RayTableSettings]):
    def __init__(self) -> None:
        super().__init__("ray_table", RayTableSettings)
        self._casting: Background | None = None
        self._finished: bytes | None = None
        self._fingerprint = ""

    def set_up(self, settings: RayTableSettings) -> None:
        cv2.setNumThreads(min(settings.threads, cv2.getNumThreads()))
        self._given = settings
        self._path: Path | None = None
        if settings.map:
            # After a restart the robot is still on the floor that load_map last named.
            self._path = Path(self.notes.get(settings.map) or settings.map)
            self._plan = read_map(self._path)
            MapServices(self, self._load, lambda: self._message)

    def start(self) -> None:
        topic, endpoints = self._given.map_topic, self.while_active
        self._table_publisher = endpoints.publisher(UInt8MultiArray, "ray_table", LATCHED)
        endpoints.every(0.1, self._publish_table)
        if self._path is None:
            endpoints.subscribe(OccupancyGrid, topic, self._on_map, LATCHED)
        else:
            self._map_publisher = endpoints.publisher(OccupancyGrid, topic, LATCHED)
            self._publish_map()

    def stop(self) -> None:
        if self._casting is not None:
            self._casting.cancel()
        self._casting = self._finished = None

    def _load(self, path: Path) -> None:
        self._plan, self._path = read_map(path), path
        self._publish_map()
        self.notes.set(self._given.map, str(path))

    def _publish_map(self) -> None:
        plan, now_ns = self._plan, self.get_clock().now().nanoseconds
        header = conversions.header(self._given.global_frame_id, now_ns)
        self._message = conversions.grid_message(
            header, plan.occupancy, plan.resolution_m, plan.plan_in_map
        )
        self._message.info.map_load_time = header.stamp
        self._map_publisher.publish(self._message)
        self._cast(plan)

    def _on_map(self, message: Any) -> None:
        if self._casting is not None and self._given.first_map_only:
            return
        plan = conversions.plan_of(message)
        if self._casting is None or plan.fingerprint != self._fingerprint:
            self._cast(plan)

    def _cast(self, plan: FloorPlan) -> None:
        path, topic = self._path, self.resolve_topic_name(self._given.map_topic)

        def cast(job: Background) -> None:
            with reading(path or topic):
                cells = Cells(plan)
            casting = partial(_newly_cast, cells, self._given.threads, job)
            content = table_format.stored_or_made(cells, path, casting).content
            job.pause()
            self._finished = content

        self.stop()
        self._fingerprint, self._casting = plan.fingerprint, Background(self.log, cast)

    def _publish_table(self) -> None:
        if content := self._finished:
            self._finished = None
            self._table_publisher.publish(UInt8MultiArray(data=conversions.packed("B", content)))
            self.log.info(f"published a ray table of {len(content) / 1e6:.1f} MB")


def _newly_cast(cells: Cells, threads: int, job: Background) -> np.ndarray:
    """Only this needs torch, which takes a second to import and 200 MB."""
    from discofloc_ros.core.device import CPU, limit_threads
    from discofloc_ros.core.matching.grid import Grid
    from discofloc_ros.core.matching.ray_table import RayTable

    limit_threads(threads)
    # On the CPU, so that a Jetson's memory holds one CUDA context, not two.
    return RayTable.cast(Grid(cells.plan, CPU, cells), job.progress).bins.numpy()
