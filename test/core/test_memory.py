import shutil
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from discofloc_ros import Localizer, Pose, Settings, open_memory
from discofloc_ros.core.geometry.floor_plan import UNKNOWN
from discofloc_ros.core.memory.keyframe import Change
from discofloc_ros.io.map_yaml import read_map
from discofloc_ros.io.recordings.folder import FolderRecording
from discofloc_ros.tools.cli.demo import DEMO
from discofloc_ros.tools.evaluation.cache import CachedPredictor
from testbed.ideal import table_of
from testbed.keyframes import made_up

SPREAD = range(5, 150, 16)


@pytest.fixture(scope="module")
def site(model, tmp_path_factory):
    """The demo, and a folder that remembers one drive with no first pose."""
    recording, plan = FolderRecording(DEMO), read_map(DEMO / "plan.yaml")
    site = SimpleNamespace(
        model=CachedPredictor(model, tmp_path_factory.mktemp("predictions")),
        table=table_of(plan),
        frames=[shot.frame for shot in recording.shots(range(len(recording)))],
        truth=recording.true_poses(range(len(recording))),
        folder=tmp_path_factory.mktemp("memory"),
    )
    with closing(localizer_of(site, site.folder)) as localizer:
        site.estimates = [localizer.process(frame) for frame in site.frames]
    return site


@pytest.fixture
def folder(site, tmp_path):
    return shutil.copytree(site.folder, tmp_path / "memory")


@pytest.fixture(scope="module")
def twins(site):
    """The demo's building twice, and the step from a pose in the first to that in the second."""
    plan = site.table.grid.plan
    padded = np.pad(plan.occupancy, ((0, 0), (0, 7)), constant_values=UNKNOWN)
    table = table_of(replace(plan, occupancy=np.hstack([padded, padded])))
    return table, Pose(padded.shape[1] * plan.resolution_m)


def localizer_of(site, folder, table=None, learn=True, settings=None):
    table = table or site.table
    return Localizer(table, site.model, settings, open_memory(folder, table, site.model, learn))


def in_the_evening(frame):
    noise = np.random.default_rng(0).normal(0, 2, frame.image.shape)
    image = 255 * (frame.image / 255) ** 1.3 * (0.8, 0.7, 0.55) + noise
    return replace(frame, image=image.clip(0, 255).astype(np.uint8))


def starts(site, localizer, change=lambda frame: frame):
    """How far off each start from one image is, of those that are localized."""
    errors_m = []
    for number in SPREAD:
        localizer.reset()
        estimate = localizer.process(change(site.frames[number]))
        if estimate.localized:
            errors_m.append(estimate.base_in_map.pose.distance_to(site.truth[number]))
    return errors_m


def test_an_empty_memory_changes_nothing_until_the_first_fix(site):
    plain = Localizer(site.table, site.model)
    first_fix = [estimate.localized for estimate in site.estimates].index(True)
    for frame, remembering in zip(site.frames[: first_fix + 1], site.estimates, strict=False):
        estimate = plain.process(frame)
        assert estimate.base_in_map.pose == remembering.base_in_map.pose
        assert estimate.localized == remembering.localized


def test_it_learns_the_whole_drive_even_the_search_at_the_right_poses(site, folder):
    plan_in_map, mount = site.table.grid.plan.plan_in_map, site.frames[0].mount
    true = np.array([site.truth[number] @ mount.camera_in_base for number in site.truth])[:, :2]
    learned = plan_in_map.apply(localizer_of(site, folder).memory.records["camera"][:, :2])
    apart_m = np.linalg.norm(true[:, None] - learned, axis=2)
    assert not site.estimates[30].localized
    assert apart_m.min(axis=0).max() < 0.3 and apart_m.min(axis=1).max() < 0.7


def test_one_image_in_other_light_wakes_it_up_localized(site, folder):
    errors_m = starts(site, localizer_of(site, folder, learn=False), in_the_evening)
    assert len(errors_m) >= 7 and max(errors_m) < 0.3


def test_another_lens_recalls_too_and_a_very_different_camera_is_named(site, folder, caplog):
    def zoomed(frame):
        image = cv2.resize(frame.image[20:-20, 27:-27], (640, 480))
        camera = frame.camera.resized(round(640 * 320 / 266), 576)
        camera = replace(camera, width=640, height=480, cx=319.5, cy=239.5)
        return replace(frame, image=image, camera=camera)

    localizer = localizer_of(site, folder, learn=False)
    errors_m = starts(site, localizer, zoomed)
    assert len(errors_m) >= 5 and max(errors_m) < 0.3 and "another camera" not in caplog.text
    localizer.reset()
    frame = site.frames[0]
    localizer.process(replace(frame, mount=replace(frame.mount, z=frame.mount.z + 0.6)))
    assert "taught with another camera" in caplog.text


def test_a_twin_that_was_never_taught_stays_possible(site, twins, tmp_path):
    table, to_twin = twins
    with closing(localizer_of(site, tmp_path, table)) as teacher:
        teacher.reset(site.truth[0])
        for frame in site.frames:
            teacher.process(frame)
    localizer = localizer_of(site, tmp_path, table, learn=False)
    assert len(localizer.memory) > 20
    assert not starts(site, localizer)
    localizer.reset()
    assert not any(localizer.process(frame).localized for frame in site.frames[40:90])
    localizer.reset(to_twin @ site.truth[0])
    for number, frame in enumerate(site.frames[:100]):
        estimate = localizer.process(frame)
        assert estimate.localized and estimate.base_in_map.pose.is_near(
            to_twin @ site.truth[number]
        )


def test_what_was_learned_is_taken_back_when_the_user_corrects_the_pose(site, twins, tmp_path):
    table, to_twin = twins
    localizer = localizer_of(site, tmp_path, table)
    localizer.reset(to_twin @ site.truth[0])
    for frame in site.frames:
        localizer.process(frame)
    assert len(localizer.memory) > 5
    localizer.reset(site.truth[149])
    localizer.close()
    assert not open_memory(tmp_path, table, site.model)


def test_what_was_learned_is_taken_back_when_the_images_refute_the_fix(site, tmp_path):
    localizer = localizer_of(site, tmp_path, settings=Settings(check_odometry=False))
    for frame in site.frames:
        localizer.process(frame)
    assert len(localizer.memory) > 5
    shift = site.frames[-1].base_in_odom @ site.frames[60].base_in_odom.inverse()
    for number, frame in enumerate(site.frames[61:], 61):
        estimate = localizer.process(replace(frame, base_in_odom=shift @ frame.base_in_odom))
        if not localizer.memory:
            assert not estimate.localized or estimate.base_in_map.pose.is_near(site.truth[number])
            break
    assert not localizer.memory


def test_it_overturns_a_wrong_initial_pose_unless_the_user_insists(site, folder):
    localizer, wrong = localizer_of(site, folder), site.truth[120]
    assert localizer.process(site.frames[53]).localized
    for believed in (site.truth[53], wrong):
        localizer.reset(wrong)
        assert localizer.process(site.frames[53]).base_in_map.pose.is_near(believed)


def test_an_initial_pose_that_the_plan_has_not_borne_out_teaches_nothing(site, tmp_path):
    with closing(localizer_of(site, tmp_path)) as localizer:
        localizer.reset(site.truth[0])
        assert all(localizer.process(frame).localized for frame in site.frames[:20])
    assert not localizer.memory


def test_another_pass_refines_it_and_replaces_stale_views_without_growing(site, folder):
    with closing(open_memory(folder, site.table, site.model)) as memory:
        count, olds = len(memory), [memory.keyframe(row) for row in range(10, 20)]
        looks = {"place": made_up(1).place, "corners": made_up(1).corners, "seen_s": 0.0}
        memory.apply([Change(old, replace(old, **looks)) for old in olds])
    with closing(localizer_of(site, folder, settings=Settings(rest_when_sure=False))) as localizer:
        for frame in site.frames:
            localizer.process(frame)
    records = localizer.memory.records
    assert len(records) <= 1.1 * count
    # Of the ten, four or five stay, as the number of threads changes the rounding.
    assert (records["seen_s"] == 0).sum() <= 6
    assert (records["passes"] > 1).sum() > count / 2


def test_the_saved_pose_is_believed_only_where_its_view_is_seen(site, tmp_path):
    with closing(localizer_of(site, tmp_path)) as localizer:
        localizer.reset(site.truth[40])
        for frame in site.frames[40:42]:
            localizer.process(frame)
        localizer.save_pose()
        localizer.save_pose()
    found = {}
    for number in (41, *SPREAD):
        with closing(localizer_of(site, tmp_path)) as localizer:
            localizer.wake()
            estimate = localizer.process(replace(site.frames[number], base_in_odom=Pose()))
        if estimate.localized:
            found[number] = estimate.base_in_map.pose.distance_to(site.truth[number])
    assert 41 in found and max(found.values()) < 0.25
