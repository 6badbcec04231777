"""The distance transform of a raster."""

from __future__ import annotations

import cv2
import numpy as np


def distance_to(mask: np.ndarray) -> np.ndarray:
    """For each cell of `mask` (rows, columns), the distance in cells to the nearest true one."""
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
