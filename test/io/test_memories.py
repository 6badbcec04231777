import logging
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.floor_plan import FREE, OCCUPIED, FloorPlan
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.memory import memory as memory_module
from discofloc_ros.core.perception.model_config import ModelConfig
from discofloc_ros.io.memories.folder import files_in, memory_in
from testbed import ROOT
from testbed.keyframes import add, made_up

VERSION_1 = Path(__file__).parent / "formats" / "1.memory"
WRITER = """
import itertools, sys
from pathlib import Path
from discofloc_ros.core.geometry.pose import Pose
sys.path.append({here!r})
from test_memories import add, opened
memory, first = opened(Path(sys.argv[1])), int(sys.argv[2])
for start in itertools.count(first, 5):
    add(memory, range(start, start + 5))
    print("failed" if memory.store.trouble else start + 4, flush=True)
"""


def rooms(count=8):
    """A row of rooms, each 4 by 6 m."""
    occupancy = np.full((122, 80 * count + 2), FREE, np.int8)
    occupancy[[0, 1, -2, -1]] = occupancy[:, ::80] = occupancy[:, 1::80] = OCCUPIED
    return FloorPlan(occupancy, 0.05, Pose(-3, 7))


def opened(folder, plan=None, learn=True, **model):
    return memory_in(folder, plan or rooms(), ModelConfig(**model), learn)


def ids(memory):
    return sorted(memory.records["id"].tolist())


@pytest.fixture
def folder(tmp_path):
    with closing(opened(folder := tmp_path / "ein Gedächtnis #1?")) as memory:
        add(memory, range(1, 21))
    return folder


def test_a_memory_of_format_version_1_opens_whole(tmp_path):
    memory = opened(shutil.copytree(VERSION_1, tmp_path / "copy"))
    assert ids(memory) == [1, 2]
    for found, number in ((memory.with_id(2), 2), (memory.store.parked(), 3)):
        written = made_up(number, corners=12)
        assert (found.camera, found.passes, found.seen_s) == (written.camera, 1, written.seen_s)
        assert (found.half_width, found.height_m) == (0.75, 1.0)
        assert found.covariance == pytest.approx(written.covariance)
        assert found.place == pytest.approx(written.place)
        assert found.corners.tangents == pytest.approx(written.corners.tangents, abs=3e-4)
        assert found.corners.depth_m == pytest.approx(written.corners.depth_m, rel=1e-3)
        assert np.array_equal(found.corners.descriptors, written.corners.descriptors)


def test_only_its_owner_can_read_it_and_a_copy_works_elsewhere(folder, tmp_path):
    assert [path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir())] == [0, 0]
    (copy := tmp_path / "another robot").mkdir()
    (copied := copy / files_in(folder)[0].name).write_bytes(files_in(folder)[0].read_bytes())
    assert len(opened(copy)) == 20
    assert copied.stat().st_mode & 0o077 == 0


def test_a_later_format_is_refused_and_left_alone(folder):
    (file,) = files_in(folder)
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA user_version = 2")
    before = file.read_bytes()
    with pytest.raises(InputError, match="format version 2"):
        opened(folder)
    assert [path.read_bytes() for path in folder.iterdir()] == [before]


@pytest.mark.parametrize("damage", ["cut short", "text", "one bit of a pose", "corners"])
def test_a_damaged_memory_is_set_aside_and_a_new_one_begun(folder, damage, caplog):
    (file,) = files_in(folder)
    content = bytearray(file.read_bytes())
    if damage == "one bit of a pose":
        content[content.rindex(np.array([1, 2, 0.5]).tobytes()) + 6] ^= 8
    elif damage == "corners":
        content[-3000:-2900] = bytes(100)
    else:
        content = content[: len(content) // 2] if damage == "cut short" else b"my notes\n" * 99
    file.write_bytes(content)
    with closing(opened(folder)) as memory:
        assert None in [memory.with_id(number) for number in range(1, 21)]
        add(memory, [50])
    assert [path.read_bytes() for path in folder.glob("*.damaged-*")] == [content]
    assert "is damaged" in caplog.text
    assert ids(opened(folder)) == [50]


def test_what_a_full_disk_or_a_lock_holds_up_is_written_later(folder, caplog):
    memory = opened(folder)
    sql = memory.store._database._sql
    sql.execute("PRAGMA max_page_count = 1")
    add(memory, [30])
    assert "disk is full" in memory.store.trouble and "disk is full" in caplog.text
    assert memory.with_id(30) is not None and len(opened(folder)) == 20
    sql.execute("PRAGMA max_page_count = 100000")
    with closing(sqlite3.connect(memory.store.path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        add(memory, [31])
    assert "locked" in memory.store.trouble
    memory.close()
    assert not memory.store.trouble and len(opened(folder)) == 22


def test_two_writers_killed_at_random_moments_leave_all_that_they_had_written(tmp_path):
    rng, code, written = (
        np.random.default_rng(0),
        WRITER.format(here=str(Path(__file__).parent)),
        [],
    )
    for round_ in range(3):
        firsts = 1 + 200_000 * round_, 100_001 + 200_000 * round_
        writers = [
            subprocess.Popen(
                [sys.executable, "-c", code, tmp_path, str(first)], cwd=ROOT, stdout=subprocess.PIPE
            )
            for first in firsts
        ]
        lines = [writer.stdout.readline() for writer in writers]
        for writer in writers:
            time.sleep(rng.uniform(0, 0.2))
            writer.kill()
            lines += writer.communicate()[0].split()
        written += [int(line) for line in lines if not line.startswith(b"failed")]
        with closing(opened(tmp_path)) as memory:
            assert len(memory) % 5 == 0 and set(written) <= set(ids(memory))
            assert all(memory.keyframe(row) for row in range(len(memory)))
    assert len(written) > 6 and not list(tmp_path.glob("*damaged*"))


def test_without_learning_not_a_byte_changes_even_on_an_edited_map(folder, tmp_path):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    for plan in (rooms(), rooms(9)):
        with closing(opened(folder, plan, learn=False)) as memory:
            assert len(memory) == 20 and not memory.learn
    assert opened(folder, rooms(2), learn=False) is None
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_each_map_and_backbone_has_its_own_and_a_touched_up_map_shares_it(folder, caplog):
    touched_up = rooms().occupancy.copy()
    touched_up[60:64, 200:204] = OCCUPIED
    assert len(opened(folder, replace(rooms(), occupancy=touched_up))) == 20
    assert len(opened(folder, replace(rooms(), plan_in_map=Pose(50, 0, 1)))) == 20
    assert len(files_in(folder)) == 1
    assert len(opened(folder, rooms(3))) == 0
    assert len(opened(folder, replace(rooms(), resolution_m=0.06))) == 0
    with caplog.at_level(logging.WARNING):
        assert len(opened(folder, backbone="another/one")) == 0
    assert "another backbone" in caplog.text
    assert len(opened(folder)) == 20


def test_an_edited_map_inherits_a_copy_and_doubts_it_where_walls_have_gone(folder):
    with closing(opened(folder)) as memory:
        add(memory, [99], camera=Pose(27, 3, 1))
    occupancy = np.pad(rooms().occupancy, ((20, 0), (40, 0)), constant_values=-1)
    occupancy[22:-2, 40 + 560 : 40 + 562] = FREE
    edited = FloorPlan(occupancy, 0.05, Pose(-5, 6))
    for _ in range(2):
        with closing(opened(folder, edited)) as memory:
            kept, doubted = memory.with_id(1), memory.with_id(99)
        assert edited.plan_in_map @ kept.camera == pytest.approx(Pose(-3, 7) @ made_up(1).camera)
        assert (kept.passes, doubted.passes) == (1, 0)
    assert opened(folder).with_id(99).passes == 1
    assert [path.stat().st_mode & 0o077 for path in folder.iterdir()] == [0, 0]


def test_past_its_limit_it_forgets_what_was_seen_longest_ago(folder, monkeypatch):
    monkeypatch.setattr(memory_module, "MOST_KEYFRAMES", 22)
    with closing(opened(folder)) as memory:
        add(memory, range(21, 26))
    assert ids(memory) == ids(opened(folder)) == list(range(4, 26))


def test_the_command_describes_and_plots_it_and_names_bad_input(folder, discofloc, tmp_path):
    status, out, _ = discofloc("memory", folder, "--plot", tmp_path / "places.png")
    assert status == 0 and "20 keyframes, 0.3 MB" in out and "32.0 x 6.0 m" in out
    assert (tmp_path / "places.png").stat().st_size > 1000
    assert "is no folder" in discofloc("memory", tmp_path / "absent")[2]
    assert "holds no memory" in discofloc("memory", tmp_path)[2]
    files_in(folder)[0].write_text("my notes\n" * 99)
    assert "is damaged" in discofloc("memory", folder)[2]
    with pytest.raises(InputError, match="is a file"):
        opened(tmp_path / "places.png")
