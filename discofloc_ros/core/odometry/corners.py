"""An image's corners, with descriptors by which they can be found again on another day."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from discofloc_ros.core.odometry.parallax import Parallax
from discofloc_ros.core.odometry.tracks import GreyImage
from discofloc_ros.core.perception.prediction import Prediction

DESCRIPTOR_NUMBERS = 128
_MOST_CORNERS, _SPACING_PX = 300, 5
# SIFT's size is an angle, so that another lens describes a corner alike.
_SIZE_RAD, _SIZES_PX = 0.0175, (3.0, 6.0)
# Eight levels match as well as 256, and pack into a third of the bytes.
_LEVELS_PER_UNIT, _TOP_LEVEL = 24, 7
# The sigma of the network's log depth, and how that of a triangulated one grows to its side.
_NETWORK_SIGMA, _LEAST_SIGMA, _SIGMA_PER_RAD = 0.25, 0.02, 2.7


@dataclass(frozen=True)
class Corners:
    """`tangents` (n, 2) point right and down in the level view, and `depth_m` (n,) is along its
    axis. `descriptors` (n, DESCRIPTOR_NUMBERS) are upright RootSIFT, as bytes.
    """

    tangents: np.ndarray
    depth_m: np.ndarray
    descriptors: np.ndarray

    def __len__(self) -> int:
        return len(self.tangents)


def describe(image: GreyImage, prediction: Prediction, parallax: Parallax) -> Corners:
    found = cv2.goodFeaturesToTrack(
        image.equalized, _MOST_CORNERS, 0.005, _SPACING_PX, mask=image.inside, blockSize=5
    )
    if found is None:
        return Corners(np.empty((0, 2)), np.empty(0), np.empty((0, DESCRIPTOR_NUMBERS), np.uint8))
    size_px = float(np.clip(_SIZE_RAD * image.view.focal_px, *_SIZES_PX))
    upright = [cv2.KeyPoint(x, y, size_px, 0) for x, y in found[:, 0].tolist()]
    sift = cv2.SIFT_create().compute(image.equalized, upright)[1]
    root = np.sqrt(sift / sift.sum(axis=1, keepdims=True).clip(1))
    levels = (_LEVELS_PER_UNIT * root).round().clip(0, _TOP_LEVEL).astype(np.uint8)
    tangents = image.tangents(found[:, 0])
    return Corners(tangents, _depths_m(tangents, prediction, parallax), levels)


def _depths_m(tangents: np.ndarray, prediction: Prediction, parallax: Parallax) -> np.ndarray:
    """The network's, corrected by the triangulated corners nearby."""
    view, points = prediction.view, parallax.points
    log_depth = view.sample(prediction.log_depth, np.c_[tangents, np.ones(len(tangents))])
    errors = np.log(points[:, 2]) - view.sample(prediction.log_depth, points)
    apart = np.square(tangents[:, None] - points[:, :2] / points[:, 2:]).sum(axis=2)
    weights = 1 / (parallax.sigma**2 + _LEAST_SIGMA**2 + _SIGMA_PER_RAD**2 * apart)
    return np.exp(log_depth + weights @ errors / (weights.sum(axis=1) + _NETWORK_SIGMA**-2))
