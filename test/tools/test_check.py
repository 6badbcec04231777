import json
import math
from dataclasses import replace

import cv2
import pytest

from discofloc_ros.core.constants import FITTED
from discofloc_ros.core.geometry.camera import Mount
from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.odometry.bundle import Vote
from discofloc_ros.io.recordings.folder import FolderRecording
from discofloc_ros.tools.checking import map_findings
from discofloc_ros.tools.checking.depths import Drive, measured
from discofloc_ros.tools.checking.diagnosis import checked_camera
from discofloc_ros.tools.checking.placing import Placing, placed
from discofloc_ros.tools.checking.report import Report
from discofloc_ros.tools.checking.survey import surveyed
from discofloc_ros.tools.cli.demo import DEMO
from discofloc_ros.tools.evaluation.disturbances import disturbed
from testbed.ideal import RAYS_ONLY, IdealDrive, table_of


def test_a_camera_that_is_wrong_in_four_ways_at_once_is_put_right():
    recording = FolderRecording(DEMO)
    shots = recording.shots(range(len(recording)))
    for name, size in {"pitch": -8, "yaw": 12, "focal": 10, "delay": 150}.items():
        shots = disturbed(shots, name, size)
    report = checked_camera(surveyed(shots, has_wheels=True))
    assert report.causes == ["pitch", "yaw", "focal", "delay"]
    true = recording.mount.pitch, recording.mount.yaw
    assert (report.mount.pitch, report.mount.yaw) == pytest.approx(true, abs=math.radians(1.5))
    assert report.focal_scale == pytest.approx(1 / 1.1, rel=0.03)
    assert report.delay == pytest.approx(0.15, abs=0.04)


def test_a_camera_that_is_said_to_look_backwards_is_turned_round():
    recording = FolderRecording(DEMO)
    shots = disturbed(recording.shots(range(len(recording))), "yaw", 180)
    report = checked_camera(surveyed(shots, has_wheels=True))
    assert report.causes == ["yaw"]
    assert math.cos(report.mount.yaw - recording.mount.yaw) > math.cos(math.radians(1.5))


@pytest.mark.parametrize(
    ("spoil", "causes"),
    [
        (lambda image: image, []),
        (lambda image: image // 10, ["dark"]),
        (lambda image: cv2.GaussianBlur(image, (0, 0), 3), ["blur"]),
    ],
)
def test_poor_images_are_named(spoil, causes):
    shots = FolderRecording(DEMO).shots(range(0, 150, 15))
    shots = [s._replace(frame=replace(s.frame, image=spoil(s.frame.image))) for s in shots]
    assert checked_camera(surveyed(shots, has_wheels=False)).causes == causes


def test_a_map_that_is_both_mirrored_and_too_large_is_found_out():
    ideal = IdealDrive(1, images=150, kind="home")
    drive = measured(ideal.frames, ideal, RAYS_ONLY, FITTED)
    plan = FloorPlan(ideal.plan.occupancy[:, ::-1].copy(), 1.2 * ideal.plan.resolution_m)
    report = Report(Mount())
    placing = map_findings.judge_map(report, *placed(table_of(plan), drive.updates, FITTED))
    map_findings.judge_scale(report, placing, drive, has_wheels=True)
    assert report.causes == ["mirror", "map"]
    assert report.map_scale == pytest.approx(1 / 1.2, rel=0.04)


@pytest.mark.parametrize(
    ("ratio", "floor", "room_m", "causes", "words"),
    [
        (1.03, 1.0, math.inf, [], ""),
        (1.25, 1.0, math.inf, ["map"], "map's scale is wrong"),
        (1.25, 1.25, math.inf, ["wheels"], "wheels' scale is wrong"),
        (1.08, None, math.inf, ["map"], "cannot tell them apart"),
        (0.92, 1.0, 10.0, [], "furniture lines the walls"),
        (1.0, 0.75, math.inf, ["height"], "about 0.75 m"),
    ],
)
def test_the_floor_tells_which_scale_is_wrong(ratio, floor, room_m, causes, words):
    drive, report = Drive(wall_shares=[0.2]), Report(Mount(z=1.0))
    if floor:
        drive.log_depths, drive.log_heights = [math.log(floor)], [math.log(floor)] * 200
    placing = Placing(Vote(math.log(ratio), 0.01), 100, 1.0, 0.7, room_m, is_unique=True)
    map_findings.judge_scale(report, placing, drive, has_wheels=True)
    map_findings.judge_height(report, drive, is_scale_known=True)
    assert report.causes == causes
    assert words in report.as_text()


def test_a_short_drive_invents_no_problem_and_the_truth_is_never_read(discofloc, recording_copy):
    (recording_copy / "poses.csv").write_text("garbage")
    status, output, _ = discofloc("check", recording_copy / "plan.yaml", recording_copy, "--json")
    report = json.loads(output)
    assert (status, report["problems"], report["map_scale"], report["delay"]) == (0, [], 1, 0)
    assert list(report["mount"]) == ["x", "y", "z", "roll", "pitch", "yaw"]
    assert any("too short" in note for note in report["notes"])
