"""Decides which pose the localizer starts from."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from discofloc_ros.core.geometry.pose import Pose, UncertainPose
from discofloc_ros.ros import conversions
from discofloc_ros.ros.handover import Seed
from discofloc_ros.ros.log import Log
from discofloc_ros.ros.node_settings import FlocSettings
from discofloc_ros.ros.notes import Notes

# The simple commander sleeps for 2 s before it looks whether amcl_pose has come.
_COMMANDER_LAG_S = 10.0


class InitialPoses:
    """Of the poses given, the one remembered and the one configured, the first that there is."""

    def __init__(self, log: Log, notes: Notes) -> None:
        self._log, self._notes = log, notes
        self._respawned = bool(notes.get("localized"))
        self._next: Seed | None = None
        self._next_ns = 0
        self._protected_until_s = 0.0
        self.remembered: Seed | None = None

    def activate(self, settings: FlocSettings) -> None:
        if self._next is not None:
            return
        if self.remembered is not None:
            self.give(self.remembered)
        elif settings.set_initial_pose and self._respawned:
            self._log.warn(
                "initial_pose is not used, since the node was restarted and the robot may have "
                "moved: unless it recalls the place, give an initial pose or drive by hand"
            )
        elif settings.set_initial_pose:
            pose = Pose(settings.initial_x, settings.initial_y, settings.initial_yaw)
            self.give(Seed(UncertainPose(pose, np.zeros((3, 3))), None, is_configured=True))

    def give(self, seed: Seed, time_ns: int = 0, protect: bool = True) -> None:
        self._next, self._next_ns = seed, time_ns
        self._protected_until_s = math.inf if protect else 0.0

    def take(self, odometry_at: Callable[[int], Pose | None]) -> Seed | None:
        """The new pose, if there is one, with odometry at its stamp or else the first known.

        The robot may well drive off while the model loads or before its camera starts.
        """
        seed = self._next
        if seed is not None and seed.base_in_odom is None:
            base_in_odom = odometry_at(self._next_ns)
            seed = None if base_in_odom is None else replace(seed, base_in_odom=base_in_odom)
        if seed is not None:
            self._next = None
        return seed

    def note_fix(self) -> None:
        self._protected_until_s = min(self._protected_until_s, time.monotonic() + _COMMANDER_LAG_S)
        self._notes.set("localized", "once")

    def forget(self) -> None:
        self._next = self.remembered = None
        self._protected_until_s = 0.0

    @property
    def is_waiting(self) -> bool:
        return self._next is not None

    @property
    def is_protected(self) -> bool:
        """Whether AMCL's answer to the pose would have kept the simple commander quiet."""
        return time.monotonic() < self._protected_until_s


def is_placeholder(message: Any, global_frame: str) -> bool:
    """What the simple commander sends until amcl_pose comes, if its user has set no pose."""
    origin = UncertainPose(Pose(), np.zeros((3, 3)))
    return message == conversions.uncertain_pose_message(
        conversions.header(global_frame, 0), origin
    )
