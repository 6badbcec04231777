"""Probability maps as a grid_map_msgs/GridMap."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np
from std_msgs.msg import Float32MultiArray, Header, MultiArrayDimension

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.ros import conversions
from discofloc_ros.ros.optional import optional_type

GridMap = optional_type("grid_map_msgs.msg", "GridMap")


def grid_map_message(
    header: Header, layers: dict[str, np.ndarray], cell_m: float, origin: Pose
) -> Any:
    """`layers` are (rows, columns) from `origin`, as in an OccupancyGrid; NaN is no value.

    Readers ignore a GridMap's orientation, so the layers are resampled along the map's axes.
    """
    rows, columns = next(iter(layers.values())).shape
    corners = origin.apply(np.array([(0, 0), (columns, 0), (0, rows), (columns, rows)]) * cell_m)
    low = corners.min(axis=0)
    across, up = np.ceil((corners.max(axis=0) - low) / cell_m - 1e-6).astype(int).tolist()
    first_cell = origin.inverse() @ Pose(*(low + cell_m / 2))
    to_source = np.c_[first_cell.rotation(), np.array(first_cell[:2]) / cell_m - 0.5]

    message = GridMap(header=header, layers=list(layers))
    message.info.resolution = cell_m
    message.info.length_x, message.info.length_y = across * cell_m, up * cell_m
    message.info.pose = conversions.pose_message(Pose(*(low + np.array([across, up]) * cell_m / 2)))
    for layer in layers.values():
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        aligned = cv2.warpAffine(layer, to_source, (across, up), flags=flags, borderValue=(np.nan,))
        # Cell (0, 0) is at the largest x and y.
        data = Float32MultiArray(data=conversions.packed("f", aligned[::-1, ::-1]))
        data.layout.dim = [
            MultiArrayDimension(label="column_index", size=up, stride=across * up),
            MultiArrayDimension(label="row_index", size=across, stride=across),
        ]
        message.data.append(data)
    return message
