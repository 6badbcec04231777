from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.settings import CameraSettings
from discofloc_ros.io.messages.images import decode_image
from discofloc_ros.io.messages.optics import Optics, info_topic_of

HEIGHT, WIDTH = 32, 48
RGB = np.dstack(
    [
        np.tile(np.linspace(150, 220, WIDTH), (HEIGHT, 1)),
        np.full((HEIGHT, WIDTH), 110),
        np.full((HEIGHT, WIDTH), 40),
    ]
).astype(np.uint8)
GREY = np.repeat(RGB[..., :1], 3, axis=2)


def raw(pixels, encoding, padding=0, **fields):
    rows = np.pad(
        np.ascontiguousarray(pixels).view(np.uint8).reshape(len(pixels), -1), ((0, 0), (0, padding))
    )
    usual = {
        "height": HEIGHT,
        "width": WIDTH,
        "step": rows.shape[1],
        "is_bigendian": 0,
        "data": rows.tobytes(),
    }
    return SimpleNamespace(encoding=encoding, **usual | fields)


def mosaic(pattern):
    cells = np.empty((HEIGHT, WIDTH), np.uint8)
    for index, colour in enumerate(pattern):
        cells[index // 2 :: 2, index % 2 :: 2] = RGB[
            index // 2 :: 2, index % 2 :: 2, "rgb".index(colour)
        ]
    return cells


def yuv_messages():
    """BT.601 with limited range, as cameras send it."""
    weights = np.array([[65.48, 128.55, 24.97], [-37.8, -74.2, 112], [112, -93.79, -18.21]])
    y, u, v = np.moveaxis((RGB / 255 @ weights.T + (16.5, 128.5, 128.5)).astype(np.uint8), 2, 0)
    uv, vu = (np.dstack([a[:, ::2], b[:, ::2]]).reshape(HEIGHT, WIDTH) for a, b in ((u, v), (v, u)))
    yield from (raw(np.dstack([uv, y]), name) for name in ("yuv422", "uyvy"))
    yield from (raw(np.dstack([y, uv]), name) for name in ("yuv422_yuy2", "yuyv"))
    yield raw(np.vstack([y, vu[::2]]), "nv21")
    yield raw(np.vstack([y, uv[::2]]), "nv12")


COLOUR = [
    raw(RGB, "rgb8"),
    raw(RGB, "rgb8", padding=6),
    raw(RGB[..., ::-1], "bgr8"),
    raw(np.dstack([RGB, RGB[..., 0]]), "rgba8"),
    raw(np.dstack([RGB[..., ::-1], RGB[..., 0]]), "bgra8"),
    raw(RGB.astype("<u2") * 257, "rgb16"),
    *(raw(mosaic(pattern), f"bayer_{pattern}8") for pattern in ("rggb", "bggr", "gbrg", "grbg")),
    raw(mosaic("grbg").astype("<u2") * 257, "bayer_grbg16"),
    *yuv_messages(),
]
MONO = [
    raw(RGB[..., 0], "mono8", padding=3),
    raw((RGB[..., 0].astype("u2") << 8).astype(">u2"), "mono16", is_bigendian=1),
]


@pytest.mark.parametrize("message", COLOUR + MONO, ids=lambda message: message.encoding)
def test_every_encoding_gives_the_same_picture(message):
    expected = GREY if "mono" in message.encoding else RGB
    assert np.abs(decode_image(message).astype(int) - expected).max() <= 4


def test_a_12_bit_sensor_does_not_come_out_black():
    assert (decode_image(raw(RGB[..., 0].astype("<u2") << 4, "mono16")) == GREY).all()


@pytest.mark.parametrize("message", COLOUR[:-2] + MONO, ids=lambda message: message.encoding)
def test_agrees_with_cv_bridge(message):
    cv_bridge = pytest.importorskip("cv_bridge", reason="cv_bridge needs a full ROS install")
    from sensor_msgs.msg import Image

    if message.encoding in ("uyvy", "yuyv"):
        pytest.skip("older releases of cv_bridge lack this name")
    expected = cv_bridge.CvBridge().imgmsg_to_cv2(Image(**vars(message)), "rgb8")
    assert np.abs(decode_image(message).astype(int) - expected).max() <= 1


@pytest.mark.parametrize(
    ("label", "stored", "suffix"),
    [
        ("", RGB[..., ::-1], ".png"),
        ("jpeg", RGB[..., ::-1], ".jpg"),
        ("rgb8; jpeg compressed bgr8", RGB[..., ::-1], ".jpg"),
        ("rgb8; png compressed rgb8", RGB, ".png"),
        ("rgb8; tiff compressed ", RGB, ".tiff"),
        ("rgba8; tiff compressed ", np.dstack([RGB, np.full_like(RGB[..., 0], 255)]), ".tiff"),
        ("rgb16; tiff compressed ", RGB.astype(np.uint16) * 257, ".tiff"),
        ("bgr8; tiff compressed ", RGB[..., ::-1], ".tiff"),
        ("bayer_rggb8; png compressed ", mosaic("rggb"), ".png"),
    ],
)
def test_compressed_images_keep_their_colours(label, stored, suffix):
    message = SimpleNamespace(format=label, data=cv2.imencode(suffix, stored)[1])
    assert np.abs(decode_image(message).astype(int) - RGB).max() <= 4


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (raw(RGB, "rgb8", data=RGB.tobytes()[:-5]), "cut short"),
        (raw(RGB, "rgb8", step=WIDTH), "step"),
        (raw(RGB, "rgb8", height=0), "48x0"),
        (raw(RGB, "16UC1"), "depth"),
        (SimpleNamespace(format="16UC1; compressedDepth png", data=b"x"), "depth"),
        (SimpleNamespace(format="jpeg", data=b""), "empty"),
        (SimpleNamespace(format="h264", data=b"junk"), "not a picture"),
    ],
)
def test_a_broken_image_is_refused_with_its_cause(message, cause):
    with pytest.raises(InputError, match=cause):
        decode_image(message)


def camera_from(topic="/cam/image_raw", geometry="auto", binning=0, roi=(0, 0, 0, 0)):
    optics = Optics(CameraSettings(image_geometry=geometry), topic)
    optics.take_info(
        SimpleNamespace(
            header=SimpleNamespace(frame_id="optical"),
            width=640,
            height=480,
            k=[500, 0, 319.5, 0, 500, 239.5, 0, 0, 1],
            p=[450, 0, 322, 0, 0, 450, 238, 0, 0, 0, 1, 0],
            d=[-0.2, 0, 0, 0, 0],
            distortion_model="plumb_bob",
            binning_x=binning,
            binning_y=binning,
            roi=SimpleNamespace(
                **dict(zip(("x_offset", "y_offset", "width", "height"), roi, strict=True))
            ),
        )
    )
    return optics.camera


def test_a_rectified_image_goes_with_p_and_no_distortion():
    assert (camera_from().fx, camera_from().distortion[0]) == (500, -0.2)
    for camera in (
        camera_from("/cam/image_rect_color/compressed"),
        camera_from(geometry="rectified"),
    ):
        assert (camera.fx, camera.cx, camera.distortion) == (450, 322, ())
    assert camera_from("/cam/image_rect", geometry="raw").fx == 500


def test_binning_and_a_region_of_interest_move_the_intrinsics():
    camera = camera_from(binning=2, roi=(100, 40, 400, 400))
    assert (camera.width, camera.height, camera.fx, camera.cx, camera.cy) == (
        200,
        200,
        250,
        109.5,
        99.5,
    )


def test_camera_info_is_the_images_sibling():
    assert (
        info_topic_of("/a/b/image_raw")
        == info_topic_of("/a/b/image/compressed")
        == "/a/b/camera_info"
    )


def test_a_body_frame_given_for_the_optical_one_is_named_as_the_cause():
    body_in_base = np.eye(4)
    body_in_base[2, 3] = 0.5
    with pytest.raises(InputError, match="optical frame"):
        Optics(CameraSettings(), "image").mount(lambda: body_in_base)
