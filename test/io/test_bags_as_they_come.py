import re
import shutil
import sqlite3
import struct
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.camera import Camera, Mount
from discofloc_ros.io.messages.transforms import NS_PER_S, quaternion_of, quaternion_of_yaw
from discofloc_ros.io.recordings.bag import BagRecording
from discofloc_ros.io.recordings.bag_sources import BagSettings
from discofloc_ros.io.recordings.bag_writer import BagWriter

CAMERA, MOUNT = Camera.with_field_of_view(256, 192, 1.2), Mount(0.2, 0, 0.5, 0, 0.1, 0)
IMAGES, TF = 30, "tf2_msgs/msg/TFMessage"


class Robots(BagWriter):
    """Collects messages, to be changed and then stored in any way."""

    def __init__(self, ros1=False):
        self.ros1, self.messages = ros1, []
        self._store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
        if TF not in self._store.types:
            self._store.register(
                get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF)
            )

    def header(self, time_ns, frame):
        stamp = self.make("builtin_interfaces/Time", *divmod(time_ns, NS_PER_S))
        return self.make("std_msgs/Header", *[0] * self.ros1, stamp, frame)

    def drive(self, topics="", frames="", tf=None, speed=1.0, odometry=None):
        """`topics`, `frames` and `tf` are prefixes. `odometry` is the frames of such a topic."""
        tf, base, link = (
            topics if tf is None else tf,
            f"{frames}base_footprint",
            f"{frames}base_link",
        )
        optical, turn = f"{frames}optical", quaternion_of(MOUNT.optical_in_base)
        for parent, *rest in (
            (base, link, (0.0, 0.0, 0.1), (0.0, 0.0, 0.0, 1.0)),
            (link, optical, (0.2, 0.0, 0.4), turn),
        ):
            self.messages.append((1, f"{tf}/tf_static", self.link(self.header(0, parent), *rest)))
        for n in range(IMAGES):
            time_ns, place = (10 + n) * NS_PER_S, ((speed * n, 0.0, 0.0), quaternion_of_yaw(0))
            header, pixels = self.header(time_ns, optical), np.full(192 * 256, n, np.uint8)
            sent = {
                f"{tf}/tf": self.link(self.header(time_ns, f"{frames}odom"), base, *place),
                f"{topics}/cam/camera_info": self.camera_info(
                    self.header(time_ns, optical), CAMERA
                ),
                f"{topics}/cam/image": self.make(
                    "sensor_msgs/Image", header, 192, 256, "mono8", 0, 256, pixels
                ),
            }
            if odometry:
                del sent[f"{tf}/tf"]
                sent[f"{topics}/odom"] = self._odometry(time_ns, *odometry, place)
            self.messages += [(time_ns, *entry) for entry in sent.items()]
        return self

    def _odometry(self, time_ns, frame, child, place):
        still = self.make("geometry_msgs/Twist", *[self.make("geometry_msgs/Vector3", 0, 0, 0)] * 2)
        pose = self.make("geometry_msgs/PoseWithCovariance", self.pose(*place), np.zeros(36))
        twist = self.make("geometry_msgs/TwistWithCovariance", still, np.zeros(36))
        return self.make("nav_msgs/Odometry", self.header(time_ns, frame), child, pose, twist)

    def on(self, topic):
        return [message for _, name, message in self.messages if name == topic]

    def save(self, path, storage="MCAP", compression=None, part=slice(None)):
        if self.ros1:
            writer, serialize = rosbag1.Writer(path), self._store.serialize_ros1
            if compression:
                writer.set_compression(writer.CompressionFormat[compression])
        else:
            writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
            serialize = self._store.serialize_cdr
            if compression:
                mode = rosbag2.CompressionMode[compression]
                writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
        connections = {}
        with writer:
            for time_ns, topic, message in sorted(self.messages, key=lambda entry: entry[0])[part]:
                kind = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=self._store)
                writer.write(connections[topic], time_ns, serialize(message, kind))
        return path


def numbers_in(path, **settings):
    """Of the shots, each checked against the drive."""
    recording, numbers = BagRecording(path, BagSettings(**settings)), []
    for number, _, frame, _ in recording.shots(range(len(recording))):
        assert (frame.image == number).all()
        assert frame.base_in_odom == pytest.approx((number, 0, 0))
        assert vars(frame.mount) == pytest.approx(vars(MOUNT))
        assert frame.camera == CAMERA
        numbers.append(number)
    return numbers


def data_file(path):
    return path if path.is_file() else next(f for f in path.iterdir() if f.suffix != ".yaml")


ALL = list(range(IMAGES))
KINDS = [("SQLITE3", None), ("MCAP", None), ("MCAP", "STORAGE"), ("ROS1", None), ("ROS1", "LZ4")]


@pytest.mark.parametrize(("storage", "packing"), [*KINDS, ("SQLITE3", "FILE"), ("MCAP", "MESSAGE")])
def test_every_kind_of_bag_is_read_under_any_name(tmp_path, caplog, storage, packing):
    path = Robots(storage == "ROS1").drive().save(tmp_path / "drive.bag", storage, packing)
    assert numbers_in(path) == ALL
    file = data_file(path)
    assert numbers_in(file.rename(tmp_path / f"run #1?{file.suffix.upper()}")) == ALL
    assert not caplog.text


@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP"])
@pytest.mark.parametrize(
    "change",
    [None, (".*", ""), (r"message_count: \d+", "message_count: 3"), ("identifier: .*", "")],
)
def test_the_metadata_may_be_absent_or_wrong(tmp_path, storage, change):
    metadata = Robots().drive().save(tmp_path / "bag", storage) / "metadata.yaml"
    metadata.write_text(re.sub(*change, metadata.read_text())) if change else metadata.unlink()
    assert numbers_in(tmp_path / "bag") == ALL


@pytest.mark.parametrize(("storage", "packing"), KINDS)
@pytest.mark.parametrize("zeros", [0, 100_000])
def test_what_is_whole_of_a_bag_that_was_cut_off_is_read(tmp_path, caplog, storage, packing, zeros):
    path = Robots(storage == "ROS1").drive().save(tmp_path / "drive.bag", storage, packing)
    content = data_file(path).read_bytes()
    # Within image 25; or, where chunks of 21 or 22 images are compressed, within the second.
    end = content.index(bytes([25]) * 3000) if not packing else second_chunk(content, storage)
    data_file(path).write_bytes(content[: end + 60] + bytes(zeros))
    numbers = numbers_in(path)
    assert numbers == ALL[: len(numbers)]
    assert len(numbers) >= (21 if packing else 24)
    assert "is cut off or damaged" in caplog.text


def second_chunk(content, storage):
    mark = b"compression=lz4" if storage == "ROS1" else struct.pack("<I", 4) + b"zstd"
    return content.index(mark, content.index(mark) + 1)


def test_messages_that_are_still_in_sqlites_log_are_read(tmp_path):
    file = data_file(Robots().drive().save(tmp_path / "bag", "SQLITE3"))
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        late = database.execute("SELECT * FROM messages WHERE id > 20").fetchall()
        database.execute("DELETE FROM messages WHERE id > 20")
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA wal_autocheckpoint = 0")
        database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", late)
        crashed = shutil.copytree(tmp_path / "bag", tmp_path / "crashed")
    before = {file: file.read_bytes() for file in crashed.iterdir()}
    assert numbers_in(crashed) == ALL
    assert {file: file.read_bytes() for file in crashed.iterdir()} == before


def test_a_split_bag_is_read_in_order_and_two_bags_are_not_merged(tmp_path, caplog):
    robot, folder = Robots().drive(), tmp_path / "bag"
    folder.mkdir()
    for split, part in {9: slice(50), 10: slice(50, None)}.items():
        file = data_file(robot.save(tmp_path / str(split), part=part))
        file.rename(folder / f"run_{split}.mcap")
    (folder / "run_11.mcap").touch()
    assert numbers_in(folder) == ALL
    assert "run_11.mcap is cut off or damaged (it is empty)" in caplog.text
    shutil.copy(folder / "run_9.mcap", folder / "other_0.mcap")
    with pytest.raises(InputError, match="several bags"):
        numbers_in(folder)
    (folder / "metadata.yaml").write_text("relative_file_paths:\n  - run_8.mcap\n  - run_9.mcap\n")
    assert numbers_in(folder) == ALL
    assert "lacks run_8.mcap" in caplog.text


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"topics": "/a"}, {"topics": "/b"}),
        ({"topics": "/b"}, {}),
        ({}, {"topics": "/b"}),
        ({"topics": "/b", "frames": "b/", "tf": ""}, {"topics": "/a", "frames": "a/", "tf": ""}),
        ({"topics": "/a", "odometry": ("odom", "base_footprint")}, {"topics": "/b"}),
        (
            {"topics": "/b", "odometry": ("odom", "base_footprint")},
            {"topics": "/a", "odometry": ("odom", "base_footprint")},
        ),
    ],
)
def test_of_two_robots_the_cameras_own_is_followed(tmp_path, ours, theirs):
    path = Robots().drive(**theirs, speed=-2).drive(**ours).drive(**theirs, speed=3)
    topic = f"{ours.get('topics', '')}/cam/image"
    assert numbers_in(path.save(tmp_path / "bag"), image_topic=topic) == ALL


def test_where_topics_do_not_tell_whose_camera_it_is_an_option_does(tmp_path):
    path = Robots().drive("/front", tf="/a").drive("/rear", tf="/b", speed=2).save(tmp_path / "bag")
    with pytest.raises(InputError, match=r"/a/tf and /b/tf: .* --tf-topic"):
        numbers_in(path, image_topic="/front/cam/image")
    assert numbers_in(path, image_topic="/front/cam/image", tf_topic="/a/tf") == ALL


@pytest.mark.parametrize("frames", [("", ""), ("odom", ""), ("odom", "base_link")])
def test_an_odometry_topic_may_name_no_frames_or_one_above_the_floor(tmp_path, frames):
    assert numbers_in(Robots().drive(odometry=frames).save(tmp_path / "bag")) == ALL


def test_an_image_without_a_frame_takes_its_calibrations_or_needs_a_mount(tmp_path):
    robot = Robots().drive()
    for topic in ("/cam/image", "/cam/camera_info"):
        assert numbers_in(robot.save(tmp_path / f"before_{topic[5:]}")) == ALL
        for message in robot.on(topic):
            message.header.frame_id = ""
    with pytest.raises(InputError, match=r"frame_id .* --camera-mount"):
        numbers_in(robot.save(tmp_path / "bag"))
    assert numbers_in(tmp_path / "bag", camera_mount=tuple(vars(MOUNT).values())) == ALL


def test_another_cameras_calibration_is_not_borrowed(tmp_path):
    robot = Robots().drive()
    robot.messages = [entry for entry in robot.messages if "info" not in entry[1]]
    info = robot.camera_info(robot.header(0, "rear"), replace(CAMERA, fx=90))
    robot.messages.append((1, "/rear/camera_info", info))
    with pytest.raises(InputError, match="--camera-calibration"):
        numbers_in(robot.save(tmp_path / "bag"))


def test_bad_images_and_calibrations_are_passed_by_and_counted(tmp_path, caplog):
    robot = Robots().drive()
    robot.on("/cam/image")[3].data = np.zeros(0, np.uint8)
    robot.on("/cam/image")[7].header.stamp.sec -= 3
    for info in robot.on("/cam/camera_info")[::5]:
        info.k = np.zeros(9)
    assert numbers_in(robot.save(tmp_path / "bag")) == [n for n in ALL if n not in (3, 7)]
    assert "2 of 30 images left out: image 3: the image is cut short" in caplog.text


def test_a_camera_on_another_clock_is_told_both_times(tmp_path):
    robot = Robots().drive()
    for image in robot.on("/cam/image"):
        image.header.stamp.sec += 5000
    with pytest.raises(InputError, match=r"share a clock .* to 39.00 s, but .* 5010.00 s"):
        numbers_in(robot.save(tmp_path / "bag"))
