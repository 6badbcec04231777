"""What a sheet was converted to, and the map and keep-out mask that follow from it."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from discofloc_ros.core.geometry.floor_plan import FREE, OCCUPIED, UNKNOWN, FloorPlan
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.learning.wall_finder import WALLS_M, Findings
from discofloc_ros.tools.drawings.sheet import Sheet
from discofloc_ros.tools.drawings.wells import studded

_MARGIN_M = 1.0


@dataclass
class Conversion:
    """Masks (rows, columns) at WALLS_M, top row first. `settled` is where the user has spoken."""

    sheet: Sheet
    ink: np.ndarray
    findings: Findings
    walls: np.ndarray
    doors: np.ndarray
    outdoors: np.ndarray
    wells: np.ndarray
    settled: np.ndarray

    @property
    def floor(self) -> np.ndarray:
        return ~(self.walls | self.outdoors | self.wells)

    def maps(self) -> tuple[FloorPlan, np.ndarray]:
        """The map, cut to the building; and its keep-out mask, with the same rows and columns."""
        margin = round(_MARGIN_M / WALLS_M)
        left, low, width, height = cv2.boundingRect((~self.outdoors)[::-1].astype(np.uint8))
        walls, floor, wells = (
            np.pad(mask[::-1][low:, left:][:height, :width], margin)
            for mask in (self.walls, self.floor, self.wells)
        )
        occupancy = np.select([walls, floor], [np.int8(OCCUPIED), np.int8(FREE)], np.int8(UNKNOWN))
        corner = self.sheet.corner_in_map @ Pose(*(np.array([left, low]) - margin) * WALLS_M)
        origin = Pose(*np.round(corner, 4).tolist())
        return FloorPlan(studded(occupancy, wells), WALLS_M, origin), wells
