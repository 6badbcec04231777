"""sensor_msgs/Image and CompressedImage as RGB bytes.

cv_bridge would do this, but it needs ROS, which reading a bag must not, and fails beside NumPy 2.
"""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np

from discofloc_ros.core.errors import InputError
from discofloc_ros.io.documents import decode_photograph, decode_picture

# OpenCV names a Bayer pattern by its second row and column, ROS by its first.
_BAYER = {
    "rggb": cv2.COLOR_BayerBG2RGB,
    "bggr": cv2.COLOR_BayerRG2RGB,
    "gbrg": cv2.COLOR_BayerGR2RGB,
    "grbg": cv2.COLOR_BayerGB2RGB,
}
_LAYOUTS = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    **{f"bayer_{pattern}": (1, code) for pattern, code in _BAYER.items()},
}
# Channels, bytes per channel and the conversion.
_ENCODINGS = {
    **{
        f"{name}{8 * size}": (channels, size, code)
        for name, (channels, code) in _LAYOUTS.items()
        for size in (1, 2)
    },
    **dict.fromkeys(["yuv422", "uyvy"], (2, 1, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(["yuv422_yuy2", "yuyv"], (2, 1, cv2.COLOR_YUV2RGB_YUY2)),
    # These name no colour order; they come from OpenCV, whose order is BGR.
    "8uc1": (1, 1, cv2.COLOR_GRAY2RGB),
    "8uc3": (3, 1, cv2.COLOR_BGR2RGB),
    "8uc4": (4, 1, cv2.COLOR_BGRA2RGB),
}
_SEMI_PLANAR = {"nv21": cv2.COLOR_YUV2RGB_NV21, "nv12": cv2.COLOR_YUV2RGB_NV12}


def decode_image(message: Any) -> np.ndarray:
    """(height, width, 3) from either kind of message."""
    return _compressed(message) if hasattr(message, "format") else _raw(message)


def _raw(message: Any) -> np.ndarray:
    encoding, height, width = message.encoding.lower(), int(message.height), int(message.width)
    if height < 2 or width < 2:
        raise InputError(f"the image is {width}x{height}")
    data, step = np.frombuffer(message.data, np.uint8), int(message.step)
    if encoding in _SEMI_PLANAR:
        return _converted(_rows(data, height * 3 // 2, step, width), _SEMI_PLANAR[encoding])
    if encoding == "nv24":
        luma = _rows(data, height, step, width)
        chroma = _rows(data[height * step :], height, 2 * step, 2 * width).reshape(height, width, 2)
        return _converted(np.dstack([luma, chroma]), cv2.COLOR_YUV2RGB)
    if encoding not in _ENCODINGS:
        hint = "; is it a depth image?" if encoding in ("16uc1", "32fc1") else ""
        raise InputError(f"the encoding {message.encoding!r} is not one of a picture{hint}")
    channels, size, code = _ENCODINGS[encoding]
    pixels = np.ascontiguousarray(_rows(data, height, step, width * channels * size))
    if size == 2:
        pixels = _to_bytes(pixels.view(">u2" if message.is_bigendian else "<u2"))
    pixels = pixels.reshape(height, width, channels)
    return pixels if code is None else _converted(pixels, code)


def _rows(data: np.ndarray, count: int, step: int, used: int) -> np.ndarray:
    """(count, used): the bytes of each row, without its padding."""
    if step < used:
        raise InputError(f"the image's step is {step}, but a row takes {used} bytes")
    if len(data) < count * step:
        raise InputError(f"the image is cut short: {len(data)} bytes of {count * step}")
    return data[: count * step].reshape(count, step)[:, :used]


def _to_bytes(pixels: np.ndarray) -> np.ndarray:
    """10 and 12 bit sensors leave the top bits empty, and would come out black."""
    bits = next(bits for bits in (10, 12, 16) if pixels.max() < 1 << bits)
    return (pixels >> (bits - 8)).astype(np.uint8)


def _converted(pixels: np.ndarray, code: int) -> np.ndarray:
    try:
        return cv2.cvtColor(pixels, code)
    except cv2.error as error:
        raise InputError("the image's size does not suit its encoding") from error


def _compressed(message: Any) -> np.ndarray:
    original, _, codec = message.format.lower().partition(";")
    if "compresseddepth" in message.format.lower():
        raise InputError("the image is compressed depth, not a picture")
    content = bytes(message.data)
    if original.startswith(("bayer", "mono16")):
        pixels = decode_picture(content, cv2.IMREAD_UNCHANGED)
        if pixels.ndim == 2 and original in _ENCODINGS:
            pixels = _to_bytes(pixels) if pixels.dtype == np.uint16 else pixels
            return _converted(pixels, _ENCODINGS[original][2] or 0)
    image = decode_photograph(content)
    # The codec's part names the order that the encoder was given. TIFF's names none: it was given
    # the original.
    order = next((word for word in codec.split() if word[:3] in ("rgb", "bgr")), original)
    return image[..., ::-1].copy() if codec and order.startswith("rgb") else image
