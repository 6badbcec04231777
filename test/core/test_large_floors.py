"""Floors too large to be looked at cell by cell."""

import struct
import zlib

import numpy as np
import pytest
import torch

from discofloc_ros.core.constants import FITTED
from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.geometry.pose import Pose, UncertainPose
from discofloc_ros.core.matching.grid import Grid
from discofloc_ros.core.matching.rays import fuse
from discofloc_ros.core.matching.scores import CELL_BLUR, match_cells
from discofloc_ros.core.matching.search import search
from discofloc_ros.core.odometry.parallax import Parallax
from discofloc_ros.core.tracking.belief import belief_around, propagated
from discofloc_ros.io.map_yaml import read_map
from discofloc_ros.learning.world.campus import floor_around
from testbed.ideal import CPU, IdealDrive, table_of


@pytest.fixture(scope="module")
def drive():
    return IdealDrive(2, images=360, kind="office")


@pytest.fixture(scope="module")
def table(drive):
    return table_of(floor_around(drive.plan, np.array(drive.path)[:, :2], 4000))


def test_the_robot_is_found_and_then_only_its_surroundings_are_looked_at(drive, table):
    localizer, sizes = drive.localizer(table), []
    for frame, true_pose in zip(drive.frames[:220], drive.path, strict=False):
        estimate = localizer.process(frame)
        sizes.append(len(localizer.last.belief.probability))
        assert not estimate.localized or estimate.base_in_map.pose.distance_to(true_pose) < 0.5
    assert estimate.localized
    assert sizes[0] < len(table.grid) / 4
    assert sizes[-1] == 150 * 9 + 2000


def test_a_robot_far_outside_the_watched_part_gives_up_its_pose_and_is_found(drive, table):
    localizer = drive.localizer(table)
    localizer.reset(Pose(55, 55))
    estimates = [localizer.process(frame) for frame in drive.frames[:260]]
    assert not any(estimate.localized for estimate in estimates[50:70])
    assert estimates[-1].localized
    assert estimates[-1].base_in_map.pose.distance_to(drive.path[259]) < 0.2


def test_coarse_to_fine_refines_nearly_the_blocks_that_scoring_every_cell_would(drive, table):
    shares = []
    for frame in drive.frames[::60]:
        prediction = drive.predict(frame)
        rays = fuse(prediction.view, prediction, Parallax())
        scores = match_cells(table, torch.arange(len(table.grid)), rays, 0.0, CELL_BLUR)
        mass = (FITTED.evidence.rays_alone * scores).exp().sum(1) * table.grid.prior
        places = search(table, rays).places
        at_best = mass.view(-1, 9).sum(1).topk(len(places.chosen)).values.sum()
        shares.append(mass[places.cells].sum() / at_best)
    assert np.mean(shares) > 0.9


@pytest.mark.parametrize("tracked", [None, Pose(30, 30)])
@pytest.mark.parametrize("sigma_m", [0.2, 3.0])
def test_no_probability_is_lost_or_misplaced_between_cells_and_blocks(tracked, sigma_m):
    hall = FloorPlan(np.pad(np.zeros((120, 120), np.int8), 1, constant_values=100), 0.5)
    start = UncertainPose(Pose(30, 30, 0.6), np.diag([sigma_m, sigma_m, 0.01]) ** 2)
    belief = belief_around(Grid(hall, CPU), start)
    for _ in range(3):
        belief = propagated(belief, UncertainPose(Pose(0.7, 0.1), np.zeros((3, 3))), tracked)
    (pose, covariance), mass = belief.around(start.pose, 25)
    assert mass == pytest.approx(1, abs=1e-3)
    assert pose == pytest.approx(start.pose @ Pose(2.1, 0.3), abs=0.05)
    assert np.sqrt(covariance[0, 0]) == pytest.approx(sigma_m, abs=0.15)
    assert belief.image().sum() == pytest.approx(1, abs=1e-4)


def test_a_floor_past_the_limit_is_refused_with_the_memory_that_it_would_need():
    cells = np.pad(np.zeros((600, 600), np.int8), 1, constant_values=100)
    with pytest.raises(InputError, match=r"90,000 m² of floor, more than 50,000.* [\d.]+ GB"):
        FloorPlan(cells, 0.5)


def test_blank_paper_round_a_building_does_not_count_towards_the_limit():
    building = np.pad(np.zeros((100, 100), np.int8), 1, constant_values=100)
    assert FloorPlan(np.pad(building, 300), 0.5).floor.sum() == 100 * 100


@pytest.mark.parametrize(
    ("side_px", "resolution_m", "cause"),
    [(30_000, 0.01, "900,000,000 pixels"), (5000, 0.5, "6,250,000 m²")],
)
def test_a_sheet_past_the_limit_is_refused_from_its_header(tmp_path, side_px, resolution_m, cause):
    header = b"IHDR" + struct.pack(">IIBBBBB", side_px, side_px, 8, 0, 0, 0, 0)
    chunk = struct.pack(">I", 13) + header + struct.pack(">I", zlib.crc32(header))
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + chunk + b"\0\0\0\0IDAT")
    (tmp_path / "a.yaml").write_text(
        f"image: a.png\nresolution: {resolution_m}\norigin: [0, 0, 0]\nnegate: 0\n"
        "free_thresh: 0.2\noccupied_thresh: 0.65\n"
    )
    with pytest.raises(InputError, match=f"a.yaml.*{cause}.* GB"):
        read_map(tmp_path / "a.yaml")
