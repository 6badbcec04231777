import tracemalloc

import numpy as np
import pytest

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.camera import Camera, Mount
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io.messages.transforms import NS_PER_S, quaternion_of, quaternion_of_yaw
from discofloc_ros.io.recordings.bag import BagRecording
from discofloc_ros.io.recordings.bag_sources import BagSettings
from discofloc_ros.io.recordings.bag_writer import BagWriter, write_bag
from discofloc_ros.io.recordings.folder import FolderRecording
from discofloc_ros.tools.cli.demo import DEMO

CAMERA, MOUNT = Camera.with_field_of_view(64, 48, 1.2), Mount(0.2, 0, 0.5, 0, 0.1, 0)


def robot_bag(path, images=5, cameras=("/front",), odometry="tf"):
    """As a robot records: odometry at its own instants, and after the image that it belongs to."""
    with BagWriter(path, "mcap") as bag:
        links = [("base_footprint", "base_link", (0.0, 0.0, 0.1), (0.0, 0.0, 0.0, 1.0))]
        links.append(
            ("base_link", "optical", (0.2, 0.0, 0.4), quaternion_of(MOUNT.optical_in_base))
        )
        for parent, *link in links:
            bag.write("/tf_static", 1, bag.link(bag.header(0, parent), *link))
        for second in range(images + 1):
            time_ns = (10 + second) * NS_PER_S
            header = bag.header(time_ns, "odom")
            xyz, xyzw = (float(second), 0.0, 0.0), quaternion_of_yaw(0.1 * second)
            if odometry == "tf":
                bag.write("/tf", time_ns, bag.link(header, "base_footprint", xyz, xyzw))
            elif odometry:
                still = [bag.make("geometry_msgs/Vector3", 0.0, 0.0, 0.0)] * 2
                twist = bag.make(
                    "geometry_msgs/TwistWithCovariance",
                    bag.make("geometry_msgs/Twist", *still),
                    np.zeros(36),
                )
                pose = bag.make(
                    "geometry_msgs/PoseWithCovariance", bag.pose(xyz, xyzw), np.zeros(36)
                )
                bag.write(
                    odometry,
                    time_ns,
                    bag.make("nav_msgs/Odometry", header, "base_footprint", pose, twist),
                )
            header = bag.header(time_ns + NS_PER_S // 4, "/optical")
            pixels = np.full(48 * 64, second % 256, np.uint8)
            for camera in cameras:
                for topic, encoding in (("image_raw", "mono8"), ("depth/image_raw", "16UC1")):
                    image = bag.make("sensor_msgs/Image", header, 48, 64, encoding, 0, 64, pixels)
                    bag.write(f"{camera}/{topic}", time_ns + 2, image)
                bag.write(f"{camera}/camera_info", time_ns + 3, bag.camera_info(header, CAMERA))
    return path


def frames_of(recording):
    return [shot.frame for shot in recording.shots(range(len(recording)))]


@pytest.mark.parametrize("odometry", ["tf", "/wheel/odom"])
def test_finds_the_camera_and_odometry_and_interpolates_to_each_image(tmp_path, odometry, caplog):
    frames = frames_of(BagRecording(robot_bag(tmp_path / "bag", odometry=odometry), BagSettings()))
    assert [frame.image[0, 0, 0] for frame in frames] == [0, 1, 2, 3, 4]
    assert frames[2].base_in_odom == pytest.approx(Pose(2.25, 0, 0.225))
    assert vars(frames[2].mount) == pytest.approx(vars(MOUNT))
    assert frames[2].camera == CAMERA
    assert "1 of 6 images left out: they lack TF from 'odom'" in caplog.text


def test_asks_which_camera_only_when_there_are_several(tmp_path):
    path = robot_bag(tmp_path / "bag", cameras=("/front", "/rear"))
    with pytest.raises(InputError, match=r"/front/image_raw and /rear/image_raw: .* --image-topic"):
        BagRecording(path, BagSettings())
    assert len(frames_of(BagRecording(path, BagSettings(image_topic="/rear/image_raw")))) == 5


def test_a_bag_without_odometry_says_so(tmp_path):
    recording = BagRecording(robot_bag(tmp_path / "bag", odometry=""), BagSettings())
    assert not recording.has_odometry
    assert len(frames_of(recording)) == 6


def test_images_are_not_held_in_memory(tmp_path):
    recording = BagRecording(robot_bag(tmp_path / "bag", images=1500), BagSettings())
    tracemalloc.start()
    held = [tracemalloc.get_traced_memory()[0] for _ in recording.shots(range(1500))]
    tracemalloc.stop()
    assert max(held[750:]) < max(held[:750]) + 750 * 48 * 64 / 4


@pytest.mark.parametrize("storage", ["sqlite3", "mcap"])
def test_a_converted_folder_holds_the_same_drive(tmp_path, recording_copy, storage):
    folder = FolderRecording(recording_copy)
    write_bag(folder, tmp_path / "bag", storage)
    (bare_file,) = (path for path in (tmp_path / "bag").iterdir() if path.suffix != ".yaml")
    for path in (tmp_path / "bag", bare_file):
        bag = BagRecording(path, BagSettings())
        for found, expected in zip(frames_of(bag), frames_of(folder), strict=True):
            assert (found.image == expected.image).all()
            assert found.base_in_odom == pytest.approx(expected.base_in_odom)
        assert bag.true_poses(range(8))[5] == pytest.approx(folder.true_poses(range(8))[5])


def test_the_real_recording_as_a_bag_gives_the_same_poses(tmp_path, freiburg, discofloc):
    assert discofloc("bag", freiburg.path, "--out", tmp_path / "bag", "--storage", "mcap")[0] == 0
    tables = []
    for recording in (freiburg.path, tmp_path / "bag"):
        out = tmp_path / "poses.csv"
        discofloc(
            "localize", freiburg.path / "map.yaml", recording, "--out", out, "--frames", "400:440"
        )
        tables.append(np.loadtxt(out, delimiter=",", skiprows=1, usecols=(2, 3, 4, 9)))
        out.unlink()
    assert tables[0] == pytest.approx(tables[1], abs=1e-3)


@pytest.mark.parametrize("storage", ["sqlite3", "mcap"])
@pytest.mark.parametrize("damage", ["cut", "emptied", "scrambled"])
def test_a_damaged_bag_gives_one_message(tmp_path, recording_copy, discofloc, storage, damage):
    write_bag(FolderRecording(recording_copy), tmp_path / "bag", storage)
    (file,) = (path for path in (tmp_path / "bag").iterdir() if path.suffix != ".yaml")
    content = file.read_bytes()
    kept = {
        "cut": content[:9000],
        "emptied": b"",
        "scrambled": content[:40] + content[40:-900][::-1] + content[-900:],
    }
    file.write_bytes(kept[damage])
    status, _, errors = discofloc(
        "localize", DEMO / "plan.yaml", tmp_path / "bag", "--out", tmp_path / "o.csv"
    )
    assert status == 1
    assert errors.count("\n") == 1
    assert str(tmp_path / "bag") in errors
