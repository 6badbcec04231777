"""What the running nodes cost: to start, while parked before a 30 Hz camera, and over many maps.

Usage, in the tests' venv: python -m benchmarks.nodes start|parked|maps
"""

from __future__ import annotations

import itertools
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks.soak import RATE_HZ, memory_mb
from discofloc_ros.io.map_yaml import read_map
from discofloc_ros.io.recordings.folder import FolderRecording
from discofloc_ros.learning.world.campus import floor_around
from discofloc_ros.tools.cli.demo import DEMO
from testbed.robot import Process, Robot, wait_for

CAMERAS = ((640, 480), False), ((1920, 1080), False), ((1920, 1080), True)
PARKED_S, MAPS, MAP_M2 = 15, 50, 2000
RECORDING, PLAN = FolderRecording(DEMO), read_map(DEMO / "plan.yaml")
FRAME, POSE = next(RECORDING.shots(range(1))).frame, RECORDING.true_poses(range(1))[0]


@contextmanager
def running() -> Iterator[tuple[Robot, Process, Process]]:
    with tempfile.TemporaryDirectory() as folder, closing(Robot(Path(folder))) as robot:
        nodes = (robot.start(name) for name in ("floc_node", "ray_table_node"))
        yield robot, *nodes
        robot.processes, processes = [], robot.processes  # Their logs are of no interest.
        for process in processes:
            process.interrupt()


def processor_s(process: Process) -> float:
    fields = Path(f"/proc/{process.popen.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def start() -> None:
    for table in ("cast", "cached", "cached"):
        with running() as (robot, *nodes):
            started_s = time.monotonic()
            robot.send_map(PLAN)
            robot.park_until(FRAME, lambda: robot.poses, "a first pose")
            each = (f"{processor_s(n):.1f} s and {memory_mb(n, 'VmHWM')} MB" for n in nodes)
            print(f"table {table}: first pose after {time.monotonic() - started_s:.1f} s;", *each)


def parked() -> None:
    for size, compressed in CAMERAS:
        noise = np.random.default_rng(0).normal(0, 2, (4, *size[::-1], 1))
        images = (cv2.resize(FRAME.image, size) + noise).clip(0, 255).astype(np.uint8)
        frames = [
            replace(FRAME, image=image, camera=FRAME.camera.resized(*size)) for image in images
        ]
        with running() as (robot, node, _):
            robot.send_map(PLAN)
            robot.send_mount(FRAME.mount)
            robot.place(frames[0], POSE, jpeg=compressed)
            messages = itertools.cycle([robot.image_message(i, jpeg=compressed) for i in images])
            started_s, used_s = time.monotonic(), processor_s(node)
            for tick in range(PARKED_S * RATE_HZ):
                time.sleep(max(0, started_s + tick / RATE_HZ - time.monotonic()))
                robot.show(frames[0], message=next(messages))
            cores = (processor_s(node) - used_s) / (taken_s := time.monotonic() - started_s)
            kind = f"{size[0]}x{size[1]} {'JPEG' if compressed else 'raw'}"
            rate_hz = PARKED_S * RATE_HZ / taken_s
            print(f"{kind} at {rate_hz:.0f} Hz: {cores:.3f} cores, localized: {robot.localized}")


def maps() -> None:
    plan = floor_around(PLAN, np.array([POSE[:2]]), MAP_M2)
    with running() as (robot, *nodes):
        for number in range(MAPS + 1):
            plan.occupancy[-1, : number + 1] = 0
            robot.send_map(plan)
            wait_for(
                lambda done=number: nodes[0].log.count("keyframes of this map") > done,
                f"table {number}",
                lambda: robot.send_mount(FRAME.mount) or robot.show(FRAME),
                every_s=0.2,
            )
            robot.park_for(FRAME, 0.3)
            if number % 10 == 0:
                print(f"after {number} changes, MB:", *(memory_mb(n, "VmRSS") for n in nodes))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["ROS_HOME"]:
        # These are the tests' and this package's own; the nodes must choose theirs.
        for name in ("ROS_PYTHON_CHECK_FIELDS", "OMP_WAIT_POLICY", "OPENBLAS_NUM_THREADS"):
            del os.environ[name]
        {"start": start, "parked": parked, "maps": maps}[sys.argv[1]]()
