"""Feeds the running node 640x480 images at 30 Hz, and watches its memory, delay and TF.

The demo drive is played to and fro at four images a second, each repeated to fill 30 Hz. Its
building stands on a floor of AREA m². Both probability maps have a reader, and after a minute an
edited map arrives.
Usage, in the tests' venv: python -m benchmarks.soak MINUTES AREA
"""

from __future__ import annotations

import gc
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from testbed import prepare_ros

prepare_ros()

from geometry_msgs.msg import PoseWithCovarianceStamped  # noqa: E402
from nav_msgs.msg import OccupancyGrid  # noqa: E402
from tf2_msgs.msg import TFMessage  # noqa: E402

from discofloc_ros.io.map_yaml import read_map  # noqa: E402
from discofloc_ros.io.messages.transforms import NS_PER_S, stamp_ns  # noqa: E402
from discofloc_ros.io.recordings.folder import FolderRecording  # noqa: E402
from discofloc_ros.learning.world.campus import floor_around  # noqa: E402
from discofloc_ros.tools.cli.demo import DEMO  # noqa: E402
from testbed.robot import Process, Robot  # noqa: E402

RATE_HZ, DRIVE_HZ, SIZE = 30, 4, (640, 480)


def memory_mb(process: Process, kind: str) -> int:
    status = Path(f"/proc/{process.popen.pid}/status").read_text()
    return round(int(status.split(f"{kind}:")[1].split()[0]) * 1024 / 1e6)


def together_mb(*processes: Process) -> int:
    """The libraries that both have mapped, such as torch, are in memory once."""
    own = (memory_mb(process, kind) for process in processes for kind in ("RssAnon", "RssShmem"))
    return sum(own) + max(memory_mb(process, "RssFile") for process in processes)


def main(minutes: int, area_m2: int, robot: Robot) -> None:
    recording = FolderRecording(DEMO)
    frames = [
        replace(frame, image=cv2.resize(frame.image, SIZE), camera=frame.camera.resized(*SIZE))
        for frame in (shot.frame for shot in recording.shots(range(len(recording))))
    ]
    path = list(recording.true_poses(range(len(recording))).values())
    plan = floor_around(read_map(DEMO / "plan.yaml"), np.array(path)[:, :2], area_m2)
    helper, node = robot.start("ray_table_node"), robot.start("floc_node")
    robot.send_map(plan)
    for topic in ("/floc/dafpm", "/floc/belief"):
        robot.node.create_subscription(OccupancyGrid, topic, lambda _: None, 1)
    both_mb: list[int] = []
    watch = robot.node.create_timer(0.1, lambda: both_mb.append(together_mb(node, helper)))
    robot.place(frames[0], path[0])
    poses_ns: list[tuple[int, int]] = []
    tf_s: list[float] = []

    def on_tf(message: TFMessage) -> None:
        if message.transforms[0].header.frame_id == "map":
            tf_s.append(time.monotonic())

    def on_pose(message: PoseWithCovarianceStamped) -> None:
        poses_ns.append((stamp_ns(message), time.time_ns()))

    robot.node.create_subscription(TFMessage, "/tf", on_tf, 100)
    robot.node.create_subscription(PoseWithCovarianceStamped, "/floc/pose", on_pose, 100)
    # Pauses of this process's own collector would pass for gaps.
    gc.freeze()
    frames, resident_mb, started = frames + frames[::-1], [], time.monotonic()
    for tick in range(minutes * 60 * RATE_HZ):
        time.sleep(max(0, started + tick / RATE_HZ - time.monotonic()))
        robot.show(frames[tick * DRIVE_HZ // RATE_HZ % len(frames)])
        if (tick + 1) % (60 * RATE_HZ) == 0:
            resident_mb.append(memory_mb(node, "VmRSS"))
            robot.heard["/tf"].clear()
            robot.poses.clear()
        if tick == 60 * RATE_HZ:
            plan.occupancy[-2:, -2:] = 0
            robot.send_map(plan)

    watch.cancel()
    taken_s, arrived_s = (np.array(poses_ns) - poses_ns[0][0]).T / NS_PER_S
    overtaken = np.searchsorted(taken_s, arrived_s) - np.arange(len(taken_s)) - 1
    median_s, worst_s = np.percentile(arrived_s - taken_s, [50, 100])
    print(f"memory by minute, MB: {resident_mb}")
    print(f"peak MB: floc_node {memory_mb(node, 'VmHWM')}, ray_table {memory_mb(helper, 'VmHWM')}")
    print(f"MB together: at most {max(both_mb)}, and {np.median(both_mb):.0f} in the median")
    print(f"tables taken from the topic: {node.log.count('using the published ray table')}")
    print(f"{len(taken_s)} poses; delay: median {median_s:.2f} s, worst {worst_s:.2f} s")
    print(f"most updates whose images were taken before an earlier pose arrived: {overtaken.max()}")
    print(f"longest gap in TF: {np.diff([*tf_s, time.monotonic()]).max():.3f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, closing(Robot(Path(folder))) as peer:
        main(int(sys.argv[1]), int(sys.argv[2]), peer)
