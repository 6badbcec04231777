"""Measurements and predictions as safetensors bytes, so that they can be replayed.

They are a cache, not a user's data: they are read only by the code that wrote them.
"""

from __future__ import annotations

import dataclasses
import json
from typing import Any

import numpy as np
import safetensors.numpy
import torch

from discofloc_ros.core.geometry.pose import Pose
from discofloc_ros.core.measurement import Depths, Measurement
from discofloc_ros.core.odometry.corners import Corners
from discofloc_ros.core.odometry.odometer import Doubt
from discofloc_ros.core.odometry.parallax import Parallax
from discofloc_ros.core.perception.prediction import Prediction
from discofloc_ros.core.perception.upright import View
from discofloc_ros.core.trouble import Trouble

_RECORDS = {
    kind.__name__: kind
    for kind in (Measurement, Depths, Corners, Doubt, Prediction, Parallax, View, Pose, Trouble)
}
_OUTLINE = "outline"


def to_bytes(value: Any) -> bytes:
    """`value` is made of lists, numbers, arrays and the front end's records."""
    arrays: dict[str, np.ndarray] = {}

    def outline(part: Any) -> Any:
        if isinstance(part, (np.ndarray, torch.Tensor)):
            arrays[name := str(len(arrays))] = np.ascontiguousarray(part)
            return {"tensor" if isinstance(part, torch.Tensor) else "array": name}
        if isinstance(part, Trouble):
            return {"Trouble": [part.value]}
        if isinstance(part, Pose):
            return {"Pose": outline(list(part))}
        if dataclasses.is_dataclass(part):
            values = [getattr(part, field.name) for field in dataclasses.fields(part)]
            return {type(part).__name__: outline(values)}
        if isinstance(part, (list, tuple)):
            return [outline(item) for item in part]
        return part.item() if isinstance(part, np.generic) else part

    text = json.dumps(outline(value)).encode()
    return safetensors.numpy.save(arrays | {_OUTLINE: np.frombuffer(text, np.uint8)})


def from_bytes(content: bytes) -> Any:
    arrays = safetensors.numpy.load(content)

    def restored(tagged: dict[str, Any]) -> Any:
        ((kind, value),) = tagged.items()
        if kind in _RECORDS:
            return _RECORDS[kind](*value)
        return torch.tensor(arrays[value]) if kind == "tensor" else arrays[value]

    return json.loads(arrays[_OUTLINE].tobytes(), object_hook=restored)
