import numpy as np
import pytest
import safetensors.numpy
import torch

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry import floor_plan
from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.matching.grid import Grid
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.io.table_file import stored_or_cast, table_from_bytes, table_to_bytes
from discofloc_ros.io.table_format import TABLES_CACHED
from testbed import ROOT
from testbed.ideal import CPU, IdealDrive


def room(columns=50, origin=Pose()):
    cells = np.pad(np.zeros((30, columns), np.int8), 2, constant_values=100)
    cells[:20, 24:26] = 100
    return Grid(FloorPlan(cells, 0.05, origin), CPU)


def never_cast(pieces):
    pytest.fail("the table was cast again")


def test_a_stored_table_is_compact_and_serves_only_its_own_map_and_only_whole():
    table = IdealDrive(0, images=2).table
    content = table_to_bytes(table)
    assert len(content) < table.bins.numel() / 2
    assert torch.equal(table_from_bytes(content, table.grid).bins, table.bins)
    with pytest.raises(InputError, match="another map"):
        table_from_bytes(content, room())
    middle = len(content) // 2
    damaged = content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]
    with pytest.raises(InputError, match="damaged"):
        table_from_bytes(damaged, table.grid)


def test_a_table_of_format_version_1_still_opens():
    stored = table_from_bytes((ROOT / "test/io/formats/1.rays.safetensors").read_bytes(), room())
    assert ((stored.bins.int() - RayTable.cast(room()).bins).abs() <= 1).float().mean() > 0.99


def hall(stray_pixels):
    cells = np.pad(np.zeros((80, 120), np.int8), 2, constant_values=100)
    cells[30:40, 50:60] = 100
    cells[10, 10 : 10 + 4 * stray_pixels : 4] = 100
    return Grid(FloorPlan(cells, 0.05), CPU)


def test_a_table_of_version_1_is_refused_where_stray_pixels_made_it_miss_the_pillars():
    def as_version_1(grid):
        arrays = safetensors.numpy.load(table_to_bytes(RayTable.cast(grid)))
        del arrays["rules"]
        return safetensors.numpy.save(arrays | {"format_version": np.array([1])})

    table_from_bytes(as_version_1(hall(0)), hall(0))
    with pytest.raises(InputError, match="other rules"):
        table_from_bytes(as_version_1(hall(20)), hall(20))


def test_a_table_cast_under_another_threshold_is_neither_opened_nor_taken_from_the_cache(
    monkeypatch,
):
    with monkeypatch.context() as patch:
        patch.setattr(floor_plan, "SPECK_M", 0.6)
        without_pillar = stored_or_cast(hall(0), None)
        content = table_to_bytes(without_pillar)
    with pytest.raises(InputError, match="other rules"):
        table_from_bytes(content, hall(0))
    assert (stored_or_cast(hall(0), None).bins < without_pillar.bins).any()


def test_the_cache_knows_a_map_by_its_content_wherever_its_origin_is():
    first = stored_or_cast(room(), None)
    assert torch.equal(
        stored_or_cast(room(origin=Pose(3, 4, 1)), None, never_cast).bins, first.bins
    )
    assert len(stored_or_cast(room(columns=70), None).bins) > len(first.bins)


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_damaged_table_in_the_cache_is_cast_again_and_replaced(ros_home, caplog, kept):
    first = stored_or_cast(room(), None)
    (file,) = (ros_home / "discofloc_ros").iterdir()
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    assert torch.equal(stored_or_cast(room(), None).bins, first.bins)
    assert file.name in caplog.text
    assert torch.equal(stored_or_cast(room(), None, never_cast).bins, first.bins)


def test_a_map_that_keeps_changing_does_not_fill_the_disk(ros_home):
    for columns in range(40, 44 + TABLES_CACHED):
        stored_or_cast(room(columns), None)
    assert len(list((ros_home / "discofloc_ros").iterdir())) == TABLES_CACHED
    stored_or_cast(room(columns), None, never_cast)


def test_a_cache_that_cannot_be_written_costs_only_a_warning(ros_home, caplog):
    (ros_home / "discofloc_ros").write_text("in the way")
    assert torch.equal(stored_or_cast(room(), None).bins, RayTable.cast(room()).bins)
    assert "cannot be cached" in caplog.text
