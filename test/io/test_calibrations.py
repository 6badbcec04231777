from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.camera import Camera
from discofloc_ros.io.calibration import camera_of, read_camera
from discofloc_ros.io.recordings.bag_writer import BagWriter

FOUR = [-0.2, 0.05, 0.001, -0.002]
PINHOLE = Camera(640, 480, 500, 510, 320, 240, "plumb_bob", tuple(FOUR))
FISHEYE = replace(PINHOLE, distortion_model="equidistant")
K = PINHOLE.matrix.ravel().tolist()


def ros(coefficients=FOUR, **names):
    matrices = {"camera_matrix": {"data": K}, "distortion_coefficients": {"data": coefficients}}
    return yaml.safe_dump({"image_width": 640, "image_height": 480} | matrices | names)


def echo(k="k", d="d", second=0, **more):
    fields = {"header": {"stamp": {"sec": second}}, "height": 480, "width": 640, k: K, d: FOUR}
    return yaml.safe_dump(fields | {"distortion_model": "plumb_bob"} | more) + "---\n"


def kalibr(number=0, **changes):
    fields = {"camera_model": "pinhole", "distortion_model": "radtan", "distortion_coeffs": FOUR}
    fields |= {"intrinsics": [500, 510, 320, 240], "resolution": [640, 480]}
    return yaml.safe_dump({f"cam{number}": fields | {"rostopic": f"/{number}/image"} | changes})


@pytest.fixture
def read(tmp_path):
    def of(text, **options):
        (tmp_path / "camera.yaml").write_text(text)
        return read_camera(tmp_path / "camera.yaml", **options)

    return of


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (ros(distortion_model="Plumb Bob"), PINHOLE),
        (ros(camera_model="plumb_bob"), PINHOLE),
        (ros(camera_model="fisheye"), FISHEYE),
        (ros(distortion_model="Kannala-Brandt"), FISHEYE),
        (ros([*FOUR, 0], distortion_model="fisheye"), FISHEYE),
        (ros([*FOUR, 0, 0, 0, 0], distortion_model="equidistant"), FISHEYE),
        (ros([], distortion_model="equidistant"), replace(FISHEYE, distortion=(0, 0, 0, 0))),
        (ros([0, 0, 0, 0]), replace(PINHOLE, distortion=())),
        (ros(distortion_model="radtan", camera_matrix=PINHOLE.matrix.tolist()), PINHOLE),
        (echo() + echo(second=1), PINHOLE),
        (echo("K", "D"), PINHOLE),
        (echo(binning_x=2, binning_y=2), PINHOLE.resized(320, 240)),
        (kalibr(), PINHOLE),
        (kalibr(distortion_model="equidistant"), FISHEYE),
    ],
)
def test_every_tools_file_gives_its_lens(read, text, expected):
    assert read(text) == expected


@pytest.mark.parametrize("suffix", ["yaml", "json"])
@pytest.mark.parametrize("is_fisheye", [0, 1])
def test_what_opencv_writes_is_read(tmp_path, suffix, is_fisheye):
    file = cv2.FileStorage(str(path := tmp_path / f"camera.{suffix}"), cv2.FILE_STORAGE_WRITE)
    fields = {"image_width": 640, "image_height": 480, "fisheye_model": is_fisheye}
    fields |= {"camera_matrix": PINHOLE.matrix, "distortion_coefficients": np.array([FOUR]).T}
    for name, value in fields.items():
        file.write(name, value)
    file.release()
    assert read_camera(path) == (FISHEYE if is_fisheye else PINHOLE)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ros(), "four coefficients and no distortion_model"),
        (ros(distortion_model="plumb_bob", camera_model="fisheye"), "two lens models"),
        (ros([*FOUR, 0.1], distortion_model="equidistant"), "5 coefficients"),
        (ros(FOUR[:3], distortion_model="plumb_bob"), "3 coefficients"),
        (echo() + echo(width=800), "2 different calibrations"),
        (kalibr() + kalibr(1), "cam0, cam1"),
        (kalibr(camera_model="omni", intrinsics=[0.9, 500, 510, 320, 240]), "omni"),
        (kalibr(distortion_model="fov", distortion_coeffs=[0.9]), "fov"),
    ],
)
def test_what_is_ambiguous_or_another_model_is_refused(read, text, cause):
    with pytest.raises(InputError, match=f"camera.yaml: .*{cause}"):
        read(text)


def test_the_image_topic_picks_its_camera_from_a_kalibr_chain(read):
    assert read(kalibr() + kalibr(1, distortion_model="equi"), image_topic="/1/image") == FISHEYE


@pytest.mark.parametrize(
    ("model", "coefficients"),
    [("fisheye", [*FOUR, 0]), ("rational_polynomial", [*FOUR, 0]), ("plumb_bob", FOUR + [0] * 10)],
)
def test_a_message_reads_as_the_same_file_would(read, tmp_path, model, coefficients):
    with BagWriter(tmp_path / "bag", "mcap") as bag:
        info = bag.camera_info(bag.header(0, "optical"), PINHOLE)
    info.distortion_model, info.d = model, np.array(coefficients)
    assert camera_of(info) == read(ros(coefficients, distortion_model=model))
    assert camera_of(info).distortion[:4] == tuple(FOUR)
