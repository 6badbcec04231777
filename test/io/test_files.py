import cv2
import numpy as np
import pytest

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.camera import Mount
from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.io.calibration import read_mount
from discofloc_ros.io.map_yaml import read_map
from discofloc_ros.io.recordings.folder import FolderRecording
from discofloc_ros.io.recordings.pose_csv import read_pose_csv

GREYS = np.uint8([[0, 254, 205, 205], [128, 255, 60, 205]])
HEADER = {"image": "map.png", "resolution": 0.05, "origin": [-3, 2, 1.0], "negate": 0}
HEADER |= {"occupied_thresh": 0.65, "free_thresh": 0.196}


def map_from(folder, picture=GREYS, **changes):
    cv2.imwrite(str(folder / "map.png"), picture)
    (folder / "map.yaml").write_text("".join(f"{k}: {v}\n" for k, v in (HEADER | changes).items()))
    return read_map(folder / "map.yaml")


@pytest.mark.parametrize(
    ("picture", "changes"),
    [
        (GREYS, {}),
        (255 - GREYS, {"negate": "true"}),
        (np.dstack([GREYS] * 3), {"mode": "Trinary"}),
        (GREYS.astype(np.uint16) * 257, {"resolution": "5e-2"}),
    ],
)
def test_a_map_reads_as_in_map_server_with_its_bottom_row_first(tmp_path, picture, changes):
    plan = map_from(tmp_path, picture, **changes)
    assert plan.occupancy.tolist() == [[-1, 0, 100, -1], [100, 0, -1, -1]]
    assert (plan.resolution_m, plan.plan_in_map) == (0.05, Pose(-3, 2, 1.0))


def test_scale_and_raw_modes_and_transparency(tmp_path):
    assert map_from(tmp_path, mode="scale").occupancy[0].tolist() == [67, 0, 100, 0]
    assert map_from(tmp_path, np.uint8([[0, 100, 101, 40]]), mode="raw").occupancy.tolist() == [
        [0, 100, -1, 40]
    ]
    transparent = np.uint8([[[0, 0, 0, 255], [0, 0, 0, 0], [255] * 4]])
    assert map_from(tmp_path, transparent).occupancy.tolist() == [[100, -1, 0]]


def test_humbles_threshold_makes_unknown_grey_free_and_draws_a_warning(tmp_path, caplog):
    map_from(tmp_path)
    assert not caplog.text
    assert map_from(tmp_path, free_thresh=0.25).occupancy[1].tolist() == [100, 0, 0, 0]
    assert "free_thresh 0.25" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffx: 0.1\r\ny: 0\r\nz: 1\r\nroll: 0\r\npitch: -0.2\r\nyaw: 0\r\n",
        "# my robot\n---\nX: '0.1'\nY: 0.\nZ: 01\n\nRoll: 0\nPitch: -2e-1  # up\nYaw: +0\n",
    ],
)
def test_yaml_as_people_save_it_reads_the_same(tmp_path, text):
    (tmp_path / "mount.yaml").write_bytes(text.encode())
    assert read_mount(tmp_path / "mount.yaml") == Mount(x=0.1, z=1, pitch=-0.2)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("yaw: 90", "yaw.*radians"),
        ("yaw: 0,5", "yaw"),
        ("yaw: 0\nyaw: 1", "twice"),
        ("", "yaw: Field required"),
    ],
)
def test_an_ambiguous_mount_is_refused(tmp_path, line, cause):
    (tmp_path / "mount.yaml").write_text(f"x: 0\ny: 0\nz: 1\nroll: 0\npitch: 0\n{line}\n")
    with pytest.raises(InputError, match=f"mount.yaml: .*{cause}"):
        read_mount(tmp_path / "mount.yaml")


@pytest.mark.parametrize(
    "text",
    [
        "image,stamp,x,y,yaw\na.jpg,1.5,2,-3,0.25\n",
        "\ufeffImage;Stamp;X;Y;Yaw\r\n;;;;\r\nA.JPG;1,5;2;-3;0,25\r\n\r\n",
        'Drive of Monday\n\n yaw\ty\tx\tstamp\timage\tnote\n0.25\t-3\t2e0\t1.5\t"a.jpg"\thello',
        '# image, stamp, x, y, yaw,\na.jpg, "1,5", 2, -3, .25,\n',
    ],
)
def test_a_table_as_people_save_it_reads_the_same(tmp_path, text):
    (tmp_path / "odometry.csv").write_bytes(text.encode())
    assert read_pose_csv(tmp_path / "odometry.csv") == {"a.jpg": (1.5, Pose(2, -3, 0.25))}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a.jpg,1,5,2,-3,0,25", "line 2 has more cells"),
        ("a.jpg,1,nan,2,3", "line 2: x is 'nan'"),
        ("a.jpg,1,2,3", "line 2: yaw is ''"),
        ("a.jpg,1,2,3,4\na.jpg,1,2,3,5", "line 3 gives a second pose"),
        ("", "no rows"),
    ],
)
def test_an_ambiguous_table_is_refused(tmp_path, rows, cause):
    (tmp_path / "odometry.csv").write_text(f"image,stamp,x,y,yaw\n{rows}\n")
    with pytest.raises(InputError, match=cause):
        read_pose_csv(tmp_path / "odometry.csv")


def test_yaw_in_degrees_is_refused(recording_copy):
    rows = "".join(f"{n:06}.jpg,{n},0,0,{9 * n}\n" for n in range(8))
    (recording_copy / "odometry.csv").write_text(f"image,stamp,x,y,yaw\n{rows}")
    with pytest.raises(InputError, match="radians"):
        FolderRecording(recording_copy)


@pytest.mark.parametrize(
    "names", [["1.jpg", "2.JPG", "10.jpg"], ["9.25.png", "9.5.png", "10.0.png"]]
)
def test_images_come_in_the_order_that_their_names_mean(recording_copy, names):
    (recording_copy / "odometry.csv").unlink()
    for image in (recording_copy / "images").iterdir():
        image.unlink()
    for name in [*names, "Thumbs.db", "._1.jpg"]:
        (recording_copy / "images" / name).touch()
    assert [image.name for image in FolderRecording(recording_copy).images] == names
