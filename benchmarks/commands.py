"""Times the commands on small and large inputs, each in a process of its own.

Usage: python -m benchmarks.commands DATA WORK_DIR [--beside CHECKOUT] [--only PATTERN]

CHECKOUT is a clone at another commit, whose code then runs the same command lines in turn.
"""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from discofloc_ros.io.map_yaml import read_map, write_map
from discofloc_ros.io.recordings.folder import FolderRecording
from discofloc_ros.io.recordings.folder_writer import write_folder
from discofloc_ros.learning.world.campus import floor_around
from discofloc_ros.tools.cli.demo import DEMO
from discofloc_ros.tools.text_table import text_table

ROOT, FULL_HD = Path(__file__).parents[1], (1920, 1080)


def write_large_inputs(work: Path) -> None:
    """The demo's drive as 1080p JPEG, and its building on a floor of 20,000 m²."""
    demo = FolderRecording(DEMO)
    numbers = range(len(demo))
    poses = list(demo.true_poses(numbers).values())
    frames = (
        replace(f, image=cv2.resize(f.image, FULL_HD), camera=f.camera.resized(*FULL_HD))
        for f in (shot.frame for shot in demo.shots(numbers))
    )
    write_folder(work / "1080p", frames, poses)
    floor = floor_around(read_map(DEMO / "plan.yaml"), np.array(poses)[:, :2], 20_000)
    write_map(work / "large.yaml", floor)


def command_lines(data: Path, work: Path) -> dict[str, list[object]]:
    """In an order in which each finds what it needs. Relative paths lie in a folder of the run."""
    real, house, small = data / "freiburg079", data / "house", DEMO / "plan.yaml"

    def tracking(plan: Path, drive: Path) -> list[object]:
        start = ",".join(map(str, FolderRecording(drive).true_poses(range(1))[0]))
        return ["localize", plan, drive, f"--start={start}"]

    on_real, remembered = tracking(real / "plan.yaml", real), ["--memory", "memory"]
    again = tracking(house / "plan.yaml", house / "again")
    return {
        "first pose, table not cached": [*on_real, "--frames", "0:1"],
        "first pose": [*on_real, "--frames", "0:1"],
        "freiburg079": on_real,
        "freiburg079, learning": [*on_real, *remembered],
        "freiburg079, remembered": [*on_real, *remembered],
        "house by day, learning": [*tracking(house / "plan.yaml", house / "a"), *remembered],
        "house in the evening": again,
        "house in the evening, remembered": [*again, *remembered],
        "demo": ["demo"],
        "localize the demo": ["localize", small, DEMO],
        "localize it in 1080p": ["localize", small, work / "1080p"],
        "bag of 1080p": ["bag", work / "1080p", "--out", "bag"],
        "localize that bag": ["localize", small, "bag"],
        "table of 20,000 m²": ["table", work / "large.yaml"],
        "localize on 20,000 m²": ["localize", work / "large.yaml", DEMO],
        "check the demo": ["check", small, DEMO],
        "check it in 1080p": ["check", small, work / "1080p"],
        "eval the demo": ["eval", small, DEMO],
        "memory": ["memory", "memory"],
        "generate 50 images": ["generate", "--out", "generated", "--images", 50],
        "export": ["export", "--out", "onnx"],
    }


def timed(words: list[object], checkout: Path, folder: Path) -> str:
    out = ["--out", f"{time.time_ns()}.csv"] if words[0] == "localize" else []
    command = [sys.executable, "-m", "discofloc_ros", *map(str, [*words, *out])]
    environment = os.environ | {"PYTHONPATH": str(checkout), "ROS_HOME": str(folder)}
    # Importing this package has set these, and the other commit must choose its own.
    for name in ("OMP_WAIT_POLICY", "OPENBLAS_NUM_THREADS"):
        environment.pop(name)
    started_s, quiet = time.monotonic(), subprocess.DEVNULL
    with subprocess.Popen(command, stdout=quiet, stderr=quiet, cwd=folder, env=environment) as run:
        _, status, used = os.wait4(run.pid, 0)
    if status:
        return "fails"
    wall_s, processor_s = time.monotonic() - started_s, used.ru_utime + used.ru_stime
    return f"{processor_s:.1f} s, {wall_s:.1f} s, {used.ru_maxrss * 1024 / 1e6:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="holds freiburg079 and house")
    parser.add_argument("work", type=Path, help="keeps the large inputs")
    parser.add_argument("--beside", type=Path, metavar="CHECKOUT")
    parser.add_argument("--only", default="", metavar="PATTERN", help="the rows that match it")
    arguments = parser.parse_args()
    data, work = arguments.data.resolve(), arguments.work.resolve()
    if not (work / "large.yaml").exists():
        write_large_inputs(work)
    checkouts = {"this": ROOT} | ({"beside": arguments.beside} if arguments.beside else {})
    columns: dict[str, dict[str, str]] = {name: {} for name in checkouts}
    with tempfile.TemporaryDirectory() as folder:
        for row, words in command_lines(data, work).items():
            for name, checkout in checkouts.items():
                if re.search(arguments.only, row):
                    (own := Path(folder, name)).mkdir(exist_ok=True)
                    columns[name][row] = timed(words, checkout.resolve(), own)
    print(f"Processor time, time on the clock and peak memory\n{text_table(columns)}")


if __name__ == "__main__":
    main()
