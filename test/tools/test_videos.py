import csv
import io
import struct

import cv2
import numpy as np
import pytest

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io.recordings.folder import FolderRecording
from discofloc_ros.io.recordings.video import VideoRecording, VideoSettings
from discofloc_ros.tools.cli.demo import DEMO

CAMERA = VideoSettings(fov=70, camera_height=1.4)


def write_video(path, images, rate_hz=30, turned=False):
    """A `turned` one lies on its side, and has the tag by which a phone says so."""
    images = [np.rot90(image) if turned else image for image in images]
    codec, size = cv2.VideoWriter_fourcc(*"mp4v"), images[0].shape[1::-1]
    video = cv2.VideoWriter(str(path), codec, rate_hz, size)
    for image in images:
        video.write(np.ascontiguousarray(image[..., ::-1]))
    video.release()
    if turned:
        content = bytearray(path.read_bytes())
        matrix = content.rindex(b"tkhd") + 44
        content[matrix : matrix + 20] = struct.pack(">5i", 0, 1 << 16, 0, -1 << 16, 0)
        path.write_bytes(content)
    return path


def test_a_large_upright_video_is_turned_shrunk_and_thinned(tmp_path):
    image = np.zeros((1920, 1080, 3), np.uint8)
    image[:960, :540, 0] = 255
    video = VideoRecording(write_video(tmp_path / "a.MP4", [image] * 14, 60, turned=True), CAMERA)
    shots = list(video.shots(range(1, len(video))))
    assert [(shot.number, len(shot.passed_over)) for shot in shots] == [(1, 5), (7, 5), (13, 0)]
    frame = shots[1].frame
    assert (frame.image.shape, frame.stamp_s) == ((640, 360, 3), pytest.approx(7 / 60))
    assert frame.image[:300, :160].mean(axis=(0, 1)) == pytest.approx([255, 0, 0], abs=8)
    assert np.degrees(frame.camera.field_of_view) == pytest.approx(70)


def test_localize_gives_a_row_for_each_frame_and_mends_the_field_of_view(discofloc, tmp_path):
    recording = FolderRecording(DEMO)
    images = [shot.frame.image for shot in recording.shots(range(30)) for _ in range(2)]
    truth = {
        n: pose @ recording.mount.camera_in_base
        for n, pose in recording.true_poses(range(30)).items()
    }
    path, fov = (
        write_video(tmp_path / "walk.mp4", images, 15),
        np.degrees(recording.camera.field_of_view),
    )
    camera = "--fov", fov + 8, "--camera-height", recording.mount.z

    status, table, summary = discofloc(
        "localize", DEMO / "plan.yaml", path, *camera, "--start", ",".join(map(str, truth[0]))
    )

    rows = list(csv.DictReader(io.StringIO(table)))
    assert (status, [row["image"] for row in rows]) == (0, [f"{n:06}" for n in range(60)])
    assert [float(row["stamp"]) for row in rows] == pytest.approx(np.arange(60) / 15, abs=1e-3)
    poses = [Pose(*(float(row[key]) for key in ("x", "y", "yaw"))) for row in rows]
    assert max(poses[2 * n].travel_to(truth[n]) for n in truth) < 0.5
    assert poses[41].distance_to(poses[40]) == pytest.approx(
        poses[41].distance_to(poses[42]), abs=0.01
    )
    assert "Localized at 30 of 30" in summary
    assert float(summary.partition("--fov ")[2].split()[0]) == pytest.approx(fov, abs=3)


def test_a_bad_video_or_option_gives_one_message_and_the_video_is_never_overwritten(
    discofloc, tmp_path
):
    path = write_video(tmp_path / "walk.mp4", [np.zeros((48, 64, 3), np.uint8)] * 3)
    (cut := tmp_path / "cut.mp4").write_bytes(path.read_bytes()[:200])
    camera = "--fov", 70, "--camera-height", 1.4
    for words, cause in [
        ((path, "--fov", 70), "needs --fov and --camera-height"),
        ((path, "--fov", 1.2, "--camera-height", 1.4), "fov"),
        ((cut, *camera), "damaged"),
        ((DEMO, *camera), "is for videos"),
        ((path, *camera, "--video", path), "reads or writes that file already"),
    ]:
        status, _, errors = discofloc("localize", DEMO / "plan.yaml", *words)
        assert (status, errors.count("\n"), cause in errors) == (1, 1, True), errors
