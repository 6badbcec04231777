"""Reading YAML documents and pictures, with errors that name the file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np
import pydantic
import safetensors
import yaml
from PIL import Image, UnidentifiedImageError

from discofloc_ros.core.errors import InputError

Schema = TypeVar("Schema", bound=pydantic.BaseModel)
MAX_YAML_BYTES = 1_000_000
PICTURE_SUFFIXES = ".jpg", ".jpeg", ".png", ".bmp", ".pgm", ".ppm", ".tif", ".tiff", ".webp"
_LAYOUT = re.compile(rb"(?:^|[:,-])(?: |\xc2\xa0)+", re.MULTILINE)


@contextmanager
def reading(source: Path | str) -> Iterator[None]:
    """Turns whatever is wrong with an input into an `InputError` that starts with its name."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{source}: {error.strerror or error}") from error
    except pydantic.ValidationError as error:
        faults = (
            f"{'.'.join(map(str, e['loc']))}: {e['msg']}".lstrip(": ") for e in error.errors()
        )
        raise InputError(f"{source}: {'; '.join(faults)}") from error
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{source}: not UTF-8 text; save it as UTF-8") from error
    except safetensors.SafetensorError as error:
        raise InputError(f"{source}: not a whole safetensors file ({error})") from error


def read_yaml(path: Path, schema: type[Schema]) -> Schema:
    first, *others = read_yaml_documents(path)
    with reading(path):
        if others:
            raise InputError("holds several documents, parted by `---`: keep one")
        return schema.model_validate(first)


def read_yaml_documents(path: Path) -> list[dict[str, Any]]:
    """One or more, with their keys in lower case and their values as text."""
    with reading(path):
        if path.stat().st_size > MAX_YAML_BYTES:
            raise InputError(f"larger than {MAX_YAML_BYTES:,} bytes: is it the YAML file?")
        # OpenCV starts its files with a line that is not YAML.
        content = re.sub(rb"%YAML:1\.\d", b"", path.read_bytes(), count=1)
        # Text pasted from a web page is laid out with no-break spaces.
        content = _LAYOUT.sub(lambda spaces: spaces[0].replace(b"\xc2\xa0", b" "), content)
        try:
            documents = list(filter(None, yaml.load_all(content, _Loader)))
        except (yaml.YAMLError, RecursionError) as error:
            raise InputError(f"not valid YAML: {' '.join(str(error).split())}") from error
        if not documents:
            raise InputError("empty")
        if not all(isinstance(document, dict) for document in documents):
            raise InputError("expected YAML, with lines of `key: value`")
        return [{key.lower(): value for key, value in each.items()} for each in documents]


class _Loader(yaml.BaseLoader):
    """Leaves every value as text for the schema to convert: YAML would read 010 as 8."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        keys = [str(key.value).lower() for key, _ in node.value]
        if len(set(keys)) < len(keys):
            raise InputError(f"`{max(keys, key=keys.count)}` is given twice")
        return super().construct_mapping(node, deep)


def picture_shape(path: Path) -> tuple[int, int]:
    """Rows and columns, from the header alone."""
    # Our callers have limits of their own, with better messages.
    Image.MAX_IMAGE_PIXELS = None
    try:
        with Image.open(path) as picture:
            return picture.height, picture.width
    except (UnidentifiedImageError, ValueError) as error:
        is_empty = path.stat().st_size == 0
        raise InputError("empty" if is_empty else "not a picture, or a damaged one") from error


def decode_picture(content: bytes, flags: int) -> np.ndarray:
    # libpng would print a line of its own.
    if content.startswith(b"\x89PNG") and b"IEND" not in content:
        raise InputError("the picture is cut short")
    try:
        picture = cv2.imdecode(np.frombuffer(content, np.uint8), flags) if content else None
    except cv2.error as error:
        raise InputError(f"the picture cannot be decoded: {error.err}") from error
    if picture is None:
        raise InputError("not a picture, or a damaged one" if content else "empty")
    return picture


def decode_photograph(content: bytes) -> np.ndarray:
    """RGB bytes (height, width, 3), as the sensor lay: that is what a calibration describes."""
    bgr = decode_picture(content, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


def encode_picture(rgb: np.ndarray, suffix: str) -> bytes:
    return cv2.imencode(suffix, rgb[..., ::-1])[1].tobytes()
