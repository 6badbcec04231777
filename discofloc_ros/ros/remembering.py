"""The node's memory: where it is kept, and when it is saved."""

from __future__ import annotations

import time
from pathlib import Path

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.localizer import Localizer
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.memory.memory import Memory
from discofloc_ros.core.perception.prediction import Predictor
from discofloc_ros.io.cache import memory_folder
from discofloc_ros.io.opening import open_memory
from discofloc_ros.ros.log import Log
from discofloc_ros.ros.node_settings import FlocSettings


class Remembering:
    """`fault` is why the present map has no memory, although it should."""

    def __init__(self, settings: FlocSettings, log: Log) -> None:
        self._settings, self._log = settings, log
        self._saves_pose = settings.save_pose_rate > 0
        self._due_s = 0.0
        self.fault = ""

    def open(self, table: RayTable, model: Predictor) -> Memory | None:
        settings, self.fault = self._settings, ""
        if not (settings.use_memory and settings.use_odometry):
            return None
        folder = Path(settings.memory).expanduser() if settings.memory else memory_folder()
        try:
            memory = open_memory(folder, table, model, settings.learn)
        except InputError as error:
            self.fault = f"running without a memory: {error}"
            self._log.error(self.fault)
            return None
        self._log.info(f"the memory in {folder} has {len(memory or ())} keyframes of this map")
        return memory

    def wake(self, localizer: Localizer) -> None:
        if self._saves_pose and not self._settings.always_reset_initial_pose:
            localizer.wake()

    def save_if_due(self, localizer: Localizer) -> None:
        localizer.save_learning()
        if self._saves_pose and time.monotonic() >= self._due_s:
            self._due_s = time.monotonic() + 1 / self._settings.save_pose_rate
            localizer.save_pose()

    def close(self, localizer: Localizer) -> None:
        self._due_s = 0.0
        self.save_if_due(localizer)
        localizer.close()
