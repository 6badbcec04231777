"""The tracker and its hypothesis, on true rays in an L-shaped room."""

import numpy as np
import pytest
import torch

from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.geometry.pose import NO_STEP, Pose, UncertainPose
from discofloc_ros.core.matching.rays import fuse
from discofloc_ros.core.odometry.parallax import Parallax
from discofloc_ros.core.perception.rrp import RAYS
from discofloc_ros.core.perception.upright import View
from discofloc_ros.core.tracking.belief import belief_around
from discofloc_ros.core.tracking.hypothesis import Hypothesis, Observation
from discofloc_ros.core.tracking.tracker import Tracker
from discofloc_ros.core.trouble import Trouble
from testbed.ideal import prediction_of, table_of

VIEW = View(280, 210, 140.0, 104.5, 1.0)
HERE, THERE = Pose(2.03, 1.58, 0.4), Pose(7.0, 1.5, 3.0)


@pytest.fixture(scope="module")
def table():
    occupancy = np.pad(np.zeros((100, 180), np.int8), 2, constant_values=100)
    occupancy[60:, 90:] = 100
    return table_of(FloorPlan(occupancy, 0.05))


def seen_from(table, camera, step=NO_STEP):
    angles = torch.from_numpy(VIEW.column_angles(RAYS))
    ranges_m = table.grid.caster.cast(torch.tensor(camera[:2]), camera.yaw + angles, 30)
    return Observation(
        step, fuse(VIEW, prediction_of(VIEW, ranges_m * angles.cos()), Parallax()), 1
    )


def about(pose, sigma_m=0.15):
    return UncertainPose(pose, np.diag([sigma_m, sigma_m, 0.05]) ** 2)


@pytest.mark.parametrize("seed", range(4))
def test_a_hypothesis_ends_up_closer_than_the_grid_can_say(table, seed):
    offset = Pose(*np.random.default_rng(seed).choice([-1, 1], 3) * (0.12, 0.12, 0.05))
    hypothesis = Hypothesis.starting_at(about(HERE @ offset))
    camera, step = HERE, UncertainPose(Pose(yaw=np.pi / 2), np.zeros((3, 3)))
    for _ in range(32):
        camera @= step.pose
        hypothesis = hypothesis.after(seen_from(table, camera, step), table)
    assert hypothesis.pose.distance_to(HERE) < 0.05
    assert hypothesis.pose.angle_to(HERE) < 0.02
    assert hypothesis.camera_in_plan.sigma_m < 0.07


def test_the_rays_meet_their_expectation_only_at_the_right_place(table):
    right, wrong = (
        Hypothesis.starting_at(about(pose, 0.03)).after(seen_from(table, HERE), table).log_ratio
        for pose in (HERE, HERE._replace(yaw=-2.0))
    )
    assert right.observed > 0.8 * right.expected > 0
    assert wrong.observed < 0.3 * wrong.expected


def test_an_observation_of_no_weight_changes_nothing(table):
    before = Hypothesis.starting_at(about(HERE))
    after = before.after(Observation(NO_STEP, seen_from(table, THERE).rays, 0.0), table)
    assert after.pose == pytest.approx(before.pose)
    assert after.covariance == pytest.approx(before.covariance, abs=1e-8)


def test_a_rival_first_ends_the_fix_and_only_later_takes_over(table):
    tracker = Tracker(table, given=about(HERE))

    def update(rival_weight):
        belief = belief_around(table.grid, about(HERE), [(rival_weight, about(THERE))])
        return tracker.update(belief, Observation(NO_STEP, None, 0.0))

    assert update(0.001).sigma_m < 0.2
    assert tracker.trust.localized
    doubted = update(1.2)
    assert tracker.trust.trouble is Trouble.AMBIGUOUS
    assert doubted.pose.distance_to(HERE) < 0.1
    assert doubted.sigma_m > 3
    assert update(100).pose.distance_to(THERE) < 0.1
    assert not tracker.trust.localized
