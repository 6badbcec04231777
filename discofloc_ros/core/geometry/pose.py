"""Poses on the floor. A pose named `a_in_b` takes points from frame a to frame b."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

if TYPE_CHECKING:
    import torch

Angle = TypeVar("Angle", float, np.ndarray, "torch.Tensor")
# A pose that is this near the true one counts as right.
NEAR_M, NEAR_RAD = 1.0, math.radians(30)
# Odometry is not followed over a longer step.
MAX_STEP_M = 8.0


def wrap(angle: Angle) -> Angle:
    """The same angle in [-pi, pi)."""
    return (angle + math.pi) % math.tau - math.pi


class Pose(NamedTuple):
    """Metres and radians. `a_in_c = b_in_c @ a_in_b`."""

    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0

    def __matmul__(self, other: Pose) -> Pose:
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return Pose(
            self.x + cos * other.x - sin * other.y,
            self.y + sin * other.x + cos * other.y,
            wrap(self.yaw + other.yaw),
        )

    def inverse(self) -> Pose:
        return Pose(yaw=-self.yaw) @ Pose(-self.x, -self.y)

    def rotation(self) -> np.ndarray:
        """(2, 2)."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return np.array([[cos, -sin], [sin, cos]])

    def apply(self, xy: np.ndarray) -> np.ndarray:
        """Points (..., 2) of this pose's own frame, in its parent frame."""
        return xy @ self.rotation().T + (self.x, self.y)

    def distance_to(self, other: Pose) -> float:
        return math.hypot(self.x - other.x, self.y - other.y)

    def angle_to(self, other: Pose) -> float:
        return abs(wrap(self.yaw - other.yaw))

    def is_near(self, other: Pose) -> bool:
        return self.distance_to(other) <= NEAR_M and self.angle_to(other) <= NEAR_RAD

    def travel_to(self, other: Pose) -> float:
        """In metres, where a radian of turning counts as half a metre."""
        return self.distance_to(other) + self.angle_to(other) / 2


class UncertainPose(NamedTuple):
    """A pose with its covariance (3, 3) over x, y and yaw, along the parent frame's axes."""

    pose: Pose
    covariance: np.ndarray

    @property
    def sigma_m(self) -> float:
        """The position's standard deviation, in the direction in which it is largest."""
        return math.sqrt(max(np.linalg.eigvalsh(self.covariance[:2, :2])[-1], 0))

    @property
    def sigma_rad(self) -> float:
        return math.sqrt(self.covariance[2, 2])

    def widened(self, sigma_m: float, sigma_rad: float) -> UncertainPose:
        """With an independent error added."""
        return UncertainPose(
            self.pose, self.covariance + np.diag([sigma_m, sigma_m, sigma_rad]) ** 2
        )

    def then(self, child: Pose) -> UncertainPose:
        """The pose of a frame that is fixed to this one."""
        moved = self.pose @ child
        jacobian = np.eye(3)
        jacobian[:2, 2] = self.pose.y - moved.y, moved.x - self.pose.x
        return UncertainPose(moved, jacobian @ self.covariance @ jacobian.T)

    def seen_from(self, parent_in_frame: Pose) -> UncertainPose:
        """The same pose in another frame."""
        jacobian = np.eye(3)
        jacobian[:2, :2] = parent_in_frame.rotation()
        return UncertainPose(parent_in_frame @ self.pose, jacobian @ self.covariance @ jacobian.T)

    def backwards(self) -> UncertainPose:
        """This step, taken the other way."""
        turned = self.seen_from(Pose(yaw=-self.pose.yaw))
        return UncertainPose(self.pose.inverse(), turned.covariance)

    def propagated(self, step: UncertainPose) -> UncertainPose:
        """This pose after an uncertain step that is given in its own frame."""
        pose, covariance = self.then(step.pose)
        return UncertainPose(pose, covariance + step.seen_from(self.pose).covariance)


NO_STEP = UncertainPose(Pose(), np.zeros((3, 3)))
