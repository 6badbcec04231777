"""Keyframes made of random numbers, as large as real ones, for testing what stores them."""

import numpy as np

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.memory.keyframe import Change, Keyframe
from discofloc_ros.core.odometry.corners import DESCRIPTOR_NUMBERS, Corners
from discofloc_ros.core.perception.place_embedding import PLACE_NUMBERS


def made_up(number, camera=Pose(1, 2, 0.5), corners=300):
    rng = np.random.RandomState(number)
    place = rng.normal(size=PLACE_NUMBERS).astype(np.float32)
    descriptors = rng.binomial(7, 0.25, (corners, DESCRIPTOR_NUMBERS)).astype(np.uint8)
    found = Corners(rng.uniform(-0.5, 0.5, (corners, 2)), rng.uniform(1, 9, corners), descriptors)
    covariance, place = np.diag([0.01, 0.02, 0.001]), place / np.linalg.norm(place)
    return Keyframe(number, camera, covariance, 1, 1e9 + number, 0.75, 1.0, place, found)


def add(memory, numbers, **how):
    memory.apply([Change(None, made_up(number, **how)) for number in numbers])
