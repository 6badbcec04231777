"""Whether an image shows anything, and whether two images show the same scene."""

from __future__ import annotations

import cv2
import numpy as np

from discofloc_ros.core.trouble import Trouble

# Averaged into a thumbnail, noise vanishes and a scene remains.
_THUMBNAIL = 20, 15
_LEAST_CONTRAST_LEVELS, _LEAST_COARSE_SHARE = 2.0, 0.3
_NOISE_LEVELS = 12.0


def flaw_of(grey: np.ndarray) -> Trouble | None:
    """`grey` is bytes (height, width), at about the size at which corners are tracked."""
    coarse, whole = _thumbnail(grey).std(), cv2.meanStdDev(grey)[1].item()
    if coarse > max(_LEAST_CONTRAST_LEVELS, _LEAST_COARSE_SHARE * whole):
        return None
    return Trouble.NOISE if whole > _NOISE_LEVELS else Trouble.BLANK


def detail(grey: np.ndarray) -> float:
    """How much there is to follow, in grey levels. Shading and noise add little to it."""
    small = cv2.pyrDown(cv2.pyrDown(grey)).astype(np.float32)
    return float(np.percentile(np.abs(cv2.Laplacian(small, cv2.CV_32F)), 70))


def likeness(before: np.ndarray, after: np.ndarray, shared: np.ndarray) -> float:
    """The correlation of two aligned images, where `shared` is 1; 1 if they share too little."""
    known = _thumbnail(shared) > 0.9
    if known.mean() < 0.3:
        return 1.0
    # All rooms have a floor below and a ceiling above, so only what varies along a row counts.
    images = (np.ma.array(_thumbnail(image), mask=~known) for image in (before, after))
    covariance = np.cov([image.anom(axis=1).compressed() for image in images]) + 1
    return float(covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1]))


def _thumbnail(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image.astype(np.float32), _THUMBNAIL, interpolation=cv2.INTER_AREA)
