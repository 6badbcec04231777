"""Accuracy on drives through ten generated buildings that training has not seen.

Usage: python benchmarks/generated_drives.py WORK_DIR
"""

from __future__ import annotations

import sys
from pathlib import Path

from discofloc_ros.core.settings import ModelSettings, Settings
from discofloc_ros.io.model_folder import read_model
from discofloc_ros.io.recordings.folder import FolderRecording
from discofloc_ros.learning.world.catalog import DEBIAN_FURNITURE, load_catalog
from discofloc_ros.learning.world.recording import Drive, write_drive
from discofloc_ros.learning.world.renderer import Renderer
from discofloc_ros.tools.cli.options import open_table
from discofloc_ros.tools.evaluation.metrics import pooled
from discofloc_ros.tools.evaluation.protocol import evaluate
from discofloc_ros.tools.evaluation.report import as_table

# Lens and pitch and yaw in degrees, height in metres.
CAMERAS = [
    {"lens": 70, "height": 0.3, "pitch": -10},
    {"lens": 90, "height": 0.3},
    {"lens": 110, "height": 0.5, "pitch": -15},
    {"lens": 50, "height": 1.2},
    {"lens": 80, "height": 1.0, "yaw": 90},
    {"lens": 100, "height": 1.8, "pitch": 20},
    {"lens": 65, "height": 1.5, "pitch": 10},
    {"lens": 87, "height": 0.2, "pitch": -5},
    {"lens": 75, "height": 0.8, "yaw": 180},
    {"lens": 60, "height": 1.6},
]
DRIVES = [Drive(seed=seed, images=300, **camera) for seed, camera in enumerate(CAMERAS)]


def main(work: Path) -> None:
    folders = [work / f"drive{drive.seed}" for drive in DRIVES]
    if not all((folder / "map.yaml").exists() for folder in folders):
        catalog = load_catalog(DEBIAN_FURNITURE, held_out=True)
        renderer = Renderer(catalog.textures)
        for folder, drive in zip(folders, DRIVES, strict=True):
            write_drive(folder, drive, catalog, renderer)
    model, results = read_model(ModelSettings()), []
    for folder in folders:
        recording = FolderRecording(folder)
        table = open_table(folder / "plan.yaml", ModelSettings())
        numbers = range(len(recording))
        shots, truth = recording.shots(numbers), recording.true_poses(numbers)
        results.append(evaluate(table, model, Settings(), shots, truth, ["success", "tracking"]))
    print(as_table({column: pooled([r[column] for r in results]) for column in results[0]}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
