"""Telling a laser map from a drawn plan, and what that is worth."""

from dataclasses import replace

import numpy as np
import pytest

from discofloc_ros import Localizer
from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.geometry.furniture import shows_furniture
from discofloc_ros.io.map_yaml import read_map
from discofloc_ros.tools.cli.demo import DEMO
from discofloc_ros.tools.drawings.wells import studded
from testbed.ideal import RAYS_ONLY, IdealDrive, table_of


def hall(islands=(), specks=0):
    """20 m square. `islands` are the sides in cells of solid squares along its diagonal."""
    cells = np.pad(np.pad(np.zeros((400, 400), np.int8), 3, constant_values=100), 30)
    for number, side in enumerate(islands):
        cells[70 + 60 * number :, 70 + 60 * number :][:side, :side] = 100
    cells[tuple(np.random.default_rng(0).integers(40, 420, (2, specks)))] = 100
    return cells


def test_the_demos_laser_map_shows_furniture_and_its_plan_does_not():
    assert shows_furniture(read_map(DEMO / "map.yaml"))
    assert not shows_furniture(read_map(DEMO / "plan.yaml"))


def test_the_real_laser_map_shows_furniture_and_its_plan_does_not(freiburg):
    assert shows_furniture(read_map(freiburg.path / "map.yaml"))
    assert not shows_furniture(read_map(freiburg.path / "plan.yaml"))


def test_dirt_pillars_and_stairs_are_no_furniture():
    boxes, stairs = (12, 20, 27, 35), np.zeros((466, 466), bool)
    stairs[300:400, 50:110] = True
    assert shows_furniture(FloorPlan(hall(boxes, specks=40), 0.05))
    for cells in (hall(specks=400), hall([14] * 6, specks=400), studded(hall(boxes), stairs)):
        assert not shows_furniture(FloorPlan(cells, 0.05))


class SeesBoth(IdealDrive):
    """Its rays for a plan end on the walls, and those for a laser map on the boxes before them."""

    def predict(self, frame):
        furniture, self.caster = self.caster, self.walls
        on_the_plan = super().predict(frame).depth_probability[0]
        self.caster = furniture
        prediction = super().predict(frame)
        both = np.stack([on_the_plan, prediction.depth_probability[1]])
        return replace(prediction, depth_probability=both, scale_sigma=0.1)


@pytest.mark.parametrize("seed", range(2))
def test_on_a_laser_map_of_a_hall_one_image_is_placed_by_its_furniture(seed):
    plan = FloorPlan(hall((22, 30, 37, 45, 26), specks=40), 0.05)
    drive, table = SeesBoth(seed, images=120, within=(plan, (2, 2), 19)), table_of(plan)
    drive.walls = table_of(FloorPlan(hall(), 0.05)).grid.caster

    def probability_of_the_truth(settings):
        localizer, masses = Localizer(table, drive, settings), []
        for frame, pose in list(zip(drive.frames, drive.path, strict=True))[::10]:
            localizer.locate_alone(frame)
            masses.append(localizer.last.belief.around(pose @ frame.mount.camera_in_base)[1])
        return np.mean(masses)

    as_walls = RAYS_ONLY.model_copy(update={"map_shows": "walls"})
    assert probability_of_the_truth(RAYS_ONLY) > 1.3 * probability_of_the_truth(as_walls)
