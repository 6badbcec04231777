"""Finds the robot from no prior on a floor of 20,000 m², with true rays and no disambiguation.

Usage, in the tests' venv: python -m benchmarks.large_floor
"""

from __future__ import annotations

import numpy as np

from discofloc_ros.learning.world.campus import floor_around
from testbed.ideal import IdealDrive, table_of

AREA_M2, DRIVES, IMAGES = 20_000, 6, 400
# Each drive keeps to a square of this side, somewhere on the floor.
PIECE_M = 30


def main() -> None:
    floor = floor_around(IdealDrive(0, images=2).plan, np.zeros((1, 2)), AREA_M2)
    table, rng = table_of(floor), np.random.default_rng(0)
    for seed in range(DRIVES):
        corner_m = rng.uniform(0, AREA_M2**0.5 - PIECE_M, 2)
        drive = IdealDrive(seed, images=IMAGES, within=(floor, corner_m, PIECE_M))
        localizer, driven_m, before = drive.localizer(table), 0.0, drive.path[0]
        for frame, true_pose in zip(drive.frames, drive.path, strict=True):
            estimate = localizer.process(frame)
            driven_m, before = driven_m + true_pose.distance_to(before), true_pose
            if estimate.localized:
                break
        state = "localized" if estimate.localized else "NOT localized"
        error_m = estimate.base_in_map.pose.distance_to(floor.plan_in_map @ true_pose)
        print(f"drive {seed}: {state} after {driven_m:.0f} m, {error_m:.2f} m off", flush=True)


if __name__ == "__main__":
    main()
