"""What a full memory of a floor of 20,000 m² costs: disk, loading, RAM and time.

Usage, in the tests' venv: python -m benchmarks.large_memory DIR

The demo's building stands in that floor, and is taught. Copies of its keyframes, with other
embeddings, fill the rest up to the limit. A second run on the same DIR only measures.
"""

from __future__ import annotations

import sys
import time
import tracemalloc
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from discofloc_ros import Localizer, Pose, open_memory, open_model
from discofloc_ros.core.memory.keyframe import Change
from discofloc_ros.core.memory.memory import MOST_KEYFRAMES
from discofloc_ros.io.map_yaml import read_map
from discofloc_ros.io.recordings.folder import FolderRecording
from discofloc_ros.learning.world.campus import floor_around
from discofloc_ros.tools.cli.demo import DEMO
from discofloc_ros.tools.timing.stopwatch import Stopwatch
from testbed.ideal import CPU, table_of

AREA_M2, AT_ONCE, STARTS = 20_000, 2000, range(5, 150, 8)


def fill(memory, floor_xy):
    rng, real = np.random.default_rng(0), [memory.keyframe(row) for row in range(len(memory))]
    far = floor_xy[np.linalg.norm(floor_xy - real[0].camera[:2], axis=1) > 30]
    mean = memory.records["place"].mean(axis=0)
    while room := min(MOST_KEYFRAMES - len(memory), AT_ONCE):
        changes = []
        for number in range(len(memory), len(memory) + room):
            original = real[number % len(real)]
            place = mean + rng.permutation(original.place - mean)
            camera = Pose(*rng.choice(far).tolist(), rng.uniform(-np.pi, np.pi))
            fields = {"id": number, "camera": camera, "place": place / np.linalg.norm(place)}
            changes.append(Change(None, replace(original, **fields)))
        memory.apply(changes)


def main() -> None:
    folder, recording, model = Path(sys.argv[1]), FolderRecording(DEMO), open_model()
    numbers = range(len(recording))
    frames, truth = [s.frame for s in recording.shots(numbers)], recording.true_poses(numbers)
    path = np.array(list(truth.values()))[:, :2]
    table = table_of(floor_around(read_map(DEMO / "plan.yaml"), path, AREA_M2))
    if not folder.exists():
        with closing(Localizer(table, model, memory=open_memory(folder, table, model))) as teacher:
            teacher.reset(truth[0])
            for frame in frames:
                teacher.process(frame)
        with closing(open_memory(folder, table, model)) as memory:
            fill(memory, table.grid.xy.numpy())
    print(f"disk: {sum(file.stat().st_size for file in folder.iterdir()) / 1e6:.0f} MB")

    started_s = time.perf_counter()
    memory = open_memory(folder, table, model, learn=False)
    print(f"{len(memory)} keyframes loaded in {time.perf_counter() - started_s:.2f} s")
    tracemalloc.start()
    with closing(open_memory(folder, table, model, learn=False)):
        print(
            "RAM: {:.0f} MB, and {:.0f} MB while loading".format(
                *np.divide(tracemalloc.get_traced_memory(), 1e6)
            )
        )
    tracemalloc.stop()

    localizer, stopwatch, right = Localizer(table, model, memory=memory), Stopwatch(CPU), []
    for number in STARTS:
        localizer.reset()
        with stopwatch.timing_stages("waking"):
            pose, localized, _ = localizer.process(frames[number])
        right += [pose.pose.is_near(truth[number])] * localized
    print(f"of {len(STARTS)} starts from one image, {len(right)} localized and {sum(right)} right")
    localizer = Localizer(table, model, memory=open_memory(folder, table, model))
    with closing(localizer), stopwatch.timing_stages("tracking"):
        for frame in frames:
            localizer.process(frame)
    for name, reading in stopwatch.readings().items():
        print(f"{name}: {reading.ms:.1f} ms, the median of {reading.runs}")


if __name__ == "__main__":
    main()
