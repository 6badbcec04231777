import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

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


@pytest.mark.parametrize(
    "content",
    [
        b"P5\n# CREATOR: a robot\n3 1\n100\n" + bytes([0, 100, 60]),
        b"P2\n3 1\n15\n0 15 9\n",
        b"P5 3 1 1000 " + np.array([0, 1000, 600], ">u2").tobytes(),
    ],
)
def test_a_pgm_is_scaled_by_the_white_in_its_header(tmp_path, content):
    (tmp_path / "map.pgm").write_bytes(content)
    assert map_from(tmp_path, image="map.pgm").occupancy.tolist() == [[100, 0, -1]]


@pytest.mark.parametrize("name", ["turned.jpg", "turned.png", "turned.tif"])
def test_a_map_that_viewers_show_turned_is_refused(tmp_path, name):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(GREYS).save(tmp_path / name, exif=exif.tobytes())
    with pytest.raises(InputError, match="rotated by 90° clockwise"):
        map_from(tmp_path, image=name)


def test_an_origin_in_degrees_is_read_as_in_map_server_and_draws_a_warning(tmp_path, caplog):
    assert map_from(tmp_path, origin=[0, 0, 90]).plan_in_map.yaw == 90
    assert "radians" in caplog.text


def test_humbles_threshold_makes_unknown_grey_free_and_draws_a_warning(tmp_path, caplog):
    map_from(tmp_path)
    assert not caplog.text
    assert map_from(tmp_path, free_thresh=0.25).occupancy[1].tolist() == [100, 0, 0, 0]
    assert "free_thresh 0.25" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffx: 0.1\r\ny: 0\r\nz: 1\r\nroll: 0\r\npitch: -0.2\r\nyaw: 0\r\n",
        "x:\xa00.1\ny: \xa00\nz: 1\nroll: 0\npitch:\xa0-0.2\nyaw: 0\n",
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
        ("yaw: 3", "yaw.*degrees"),
        ("yaw: 7.5", "yaw.*radians"),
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
        "image,stamp_ms,X (cm),y [mm],yaw_rad\nimages/a.jpg,1500,200,-3000,0.25\n",
        "image,stamp,stamp_ns,x,y,yaw,yaw_deg\na.jpg,1.5,7,2,-3,0.25,7\n",
        "image,stamp,x,y,yaw\n-,s,m,m,rad\na.jpg,1.5,2,\u22123,0.25\nTotal,9e99,2,-3,90\n",
        '# image, stamp, x, y, yaw,\na.jpg, "1,5", 2, -3, .25,\n',
    ],
)
def test_a_table_as_people_save_it_reads_the_same(tmp_path, text):
    (tmp_path / "odometry.csv").write_bytes(text.encode())
    assert read_pose_csv(tmp_path / "odometry.csv") == {"a.jpg": (1.5, Pose(2, -3, 0.25))}


@pytest.mark.parametrize("stamp", ["1,234,567.5", "1.234.567,5", "1\xa0234\xa0567,5", "1234567,5"])
def test_thousands_marks_are_not_taken_for_decimal_ones(tmp_path, stamp):
    (tmp_path / "poses.csv").write_bytes(f"image;stamp;x;y;yaw\na.jpg;{stamp};1,250;0;0".encode())
    assert read_pose_csv(tmp_path / "poses.csv") == {"a.jpg": (1234567.5, Pose(1.25, 0, 0))}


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


def write_odometry(folder, rows, header="image,stamp,x,y,yaw"):
    lines = [header, *(",".join(map(str, row)) for row in rows)]
    (folder / "odometry.csv").write_text("\n".join(lines))


def drive(heading_deg=90, turn_deg=0.5):
    """(8, 4): stamp, x, y and yaw."""
    yaw = np.radians(heading_deg + turn_deg * np.arange(8))
    return np.c_[1.7e9 + np.arange(8), np.cumsum(0.1 * np.c_[np.cos(yaw), np.sin(yaw)], 0), yaw]


@pytest.mark.parametrize(
    ("truth", "scales", "header", "cause"),
    [
        *(
            (drive(*turning), (1, 1, 1, 180 / np.pi), "image,stamp,x,y,yaw_deg", "yaw_deg")
            for turning in [(0, 9), (90, 0), (-170, 0.3), (1, 0.2)]
        ),
        (drive(), (1e9, 1, 1, 1), "image,stamp_ns,x,y,yaw", "stamp_ns"),
        (drive(), (1e3, 1, 1, 1), "image,stamp_ms,x,y,yaw", "stamp_ms"),
        (drive(), (1, 1e3, 1e3, 1), "image,stamp,x_mm,y_mm,yaw", "x_mm"),
    ],
)
def test_other_units_are_refused_until_the_header_names_them(
    recording_copy, truth, scales, header, cause
):
    rows = [(f"{number:06}.jpg", *row) for number, row in enumerate(truth * scales)]
    write_odometry(recording_copy, rows)
    with pytest.raises(InputError, match=cause):
        FolderRecording(recording_copy)
    write_odometry(recording_copy, rows, header)
    frames = [shot.frame for shot in FolderRecording(recording_copy).shots(range(8))]
    found = [(frame.stamp_s, *frame.base_in_odom) for frame in frames]
    assert np.array(found) == pytest.approx(truth, abs=1e-5)


@pytest.mark.parametrize("heading_deg", [0, 3, 90, 180, 725, -3000])
def test_radians_pass_even_when_unwrapped(recording_copy, heading_deg):
    truth = drive(heading_deg, 4)
    write_odometry(recording_copy, [(f"{n:06}.jpg", *row) for n, row in enumerate(truth)])
    (shot,) = FolderRecording(recording_copy).shots(range(7, 8))
    assert shot.frame.base_in_odom == pytest.approx(truth[7, 1:])


def with_images(folder, names):
    for image in (folder / "images").iterdir():
        image.unlink()
    for name in [*names, "Thumbs.db", "._1.jpg"]:
        (folder / "images" / name).touch()


ORDERS = [["1.jpg", "2.JPG", "10.jpg"], ["9.25.png", "9.5.png", "10.0.png"]]
ORDERS += [["frame.9.jpg", "frame.10.jpg", "frame.11.jpg"]]


@pytest.mark.parametrize("names", ORDERS)
def test_images_come_in_the_order_that_their_names_mean(recording_copy, names):
    (recording_copy / "odometry.csv").unlink()
    with_images(recording_copy, names)
    assert [image.name for image in FolderRecording(recording_copy).images] == names


@pytest.mark.parametrize("names", [*ORDERS, ["cam0.9.jpg", "cam0.10.jpg", "cam0.11.jpg"]])
def test_stamps_settle_the_order_and_may_not_run_backwards(recording_copy, names):
    with_images(recording_copy, names)
    write_odometry(recording_copy, [(name, n, 0, 0, 0) for n, name in enumerate(names)][::-1])
    assert [image.name for image in FolderRecording(recording_copy).images] == names
    write_odometry(recording_copy, [(name, -n, 0, 0, 0) for n, name in enumerate(names)])
    with pytest.raises(InputError, match="stamps run backwards"):
        FolderRecording(recording_copy)


def test_bad_images_are_skipped_and_counted_unless_all_are_bad(recording_copy, caplog):
    recording = FolderRecording(recording_copy)
    recording.images[0].write_bytes(b"")
    recording.images[3].write_bytes(b"junk")
    cv2.imwrite(str(recording.images[4]), GREYS)
    assert [shot.number for shot in recording.shots(range(8))] == [1, 2, 5, 6, 7]
    assert "3 of 8 images left out: images/000000.jpg: empty" in caplog.text
    with pytest.raises(InputError, match=r"none of 2 images .*000003.jpg: not a picture"):
        list(recording.shots(range(3, 5)))
