"""Time and memory of the localizer's two steps.

Usage: python benchmarks/update_time.py MAP RECORDING_FOLDER
"""

from __future__ import annotations

import os
import resource
import statistics
import sys
import time
from pathlib import Path

from discofloc_ros.cli.options import open_table
from discofloc_ros.files.model_folder import read_model
from discofloc_ros.localizer import Localizer
from discofloc_ros.recordings.folder import FolderRecording
from discofloc_ros.settings import ModelSettings, Settings

IMAGES = 300


def main(map_path: Path, folder: Path) -> None:
    recording, model = FolderRecording(folder), read_model(ModelSettings())
    started = time.perf_counter()
    table = open_table(map_path, ModelSettings())
    print(f"{model.device}, {os.cpu_count()} cores, {len(table.grid):,} cells")
    print(f"map and ray table: {time.perf_counter() - started:.2f} s")
    localizer = Localizer(table, model, Settings())
    seconds: dict[str, list[float]] = {"image": [], "searching update": [], "localized update": []}
    for _, _, frame in recording.shots(range(len(recording))[:IMAGES]):
        started = time.perf_counter()
        localizer.follow(frame)
        followed = time.perf_counter()
        seconds["image"].append(followed - started)
        if localizer.is_due(frame):
            state = "localized" if localizer.update(frame).localized else "searching"
            seconds[f"{state} update"].append(time.perf_counter() - followed)
    for step, times in seconds.items():
        if times:
            median, worst = 1000 * statistics.median(times), 1000 * max(times)
            print(f"{step}: median {median:.0f} ms, worst {worst:.0f} ms, of {len(times)}")
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
