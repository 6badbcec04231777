"""Times `discofloc plan` on a sheet of 20,000 m² that is full of rooms.

Usage, in the tests' venv: python -m benchmarks.large_drawing DIR
"""

from __future__ import annotations

import resource
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io.vectors import Window
from discofloc_ros.learning.generated_drawings.draft import random_draft
from discofloc_ros.learning.generated_drawings.raster import printed

SIZE_M, DPI = np.array([160, 125]), 150


def main(folder: Path) -> None:
    rng, pixel_m = np.random.default_rng([0, 5]), 2.54 / DPI
    draft = random_draft(rng, "hollow")
    low, high = np.reshape(draft.structure.outline.bounds, (2, 2))
    size = tuple(((high - low) / pixel_m).astype(int).tolist())
    tile = printed(draft.marks, Window(Pose(*(low + high) / 2), size, pixel_m), rng)
    columns, rows = (SIZE_M / pixel_m).astype(int)
    sheet = np.pad(tile, [(0, rows - len(tile)), (0, columns - tile.shape[1])], "symmetric")
    folder.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(folder / "large.png"), sheet)

    words = [
        "plan",
        f"{folder}/large.png",
        "--scale=1:100",
        f"--dpi={DPI}",
        f"--out={folder}/large.yaml",
        "--force",
    ]
    start = time.monotonic()
    subprocess.run([sys.executable, "-m", "discofloc_ros", *words], check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"{time.monotonic() - start:.0f} s; {used.ru_utime + used.ru_stime:.0f} s of processor; "
        f"{used.ru_maxrss / 1e6:.1f} GB"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
