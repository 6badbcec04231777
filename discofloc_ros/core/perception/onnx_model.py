"""The networks as ONNX files: writing them, and running them with ONNX Runtime."""

from __future__ import annotations

import hashlib
import importlib
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch

from discofloc_ros.core.errors import InputError, missing_package
from discofloc_ros.core.frame import Frame
from discofloc_ros.core.perception.model import ImageNetwork, Model
from discofloc_ros.core.perception.model_config import ModelConfig
from discofloc_ros.core.perception.prediction import Prediction, network_input
from discofloc_ros.core.perception.scan_embedding import SCAN_CHANNELS, SCAN_DIRECTIONS

IMAGE_FILE, CROPS_FILE = "image.onnx", "crops.onnx"
# One fixed shape: TensorRT would take minutes to build an engine for each new one.
_CROPS_AT_ONCE = 16
_OPSET = 18
_TENSOR_RT = "TensorrtExecutionProvider"


def export(model: Model, folder: Path) -> None:
    """`model` is on the CPU. The pixels go in as floats, since TensorRT 8 takes no bytes."""
    config = model.config
    crop = (SCAN_CHANNELS, SCAN_DIRECTIONS) if config.crop == "fan" else (config.crop_px,) * 2
    image = {"pixels": torch.zeros(1, *config.view_size[::-1], 3), "extent": torch.ones(1, 4)}
    outputs = ["depth_probability", "scale_spread", "log_depth", "on_map", "embedding", "place"]
    _write(ImageNetwork(model.backbone, model.heads), image, outputs, folder / IMAGE_FILE)
    crops = {"crops": torch.zeros(_CROPS_AT_ONCE, *crop)}
    _write(model.heads.crop_encoder, crops, ["embeddings"], folder / CROPS_FILE)


def _write(network: Any, inputs: dict[str, torch.Tensor], outputs: list[str], path: Path) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.eval(),
            tuple(inputs.values()),
            str(path),
            input_names=list(inputs),
            output_names=outputs,
            opset_version=_OPSET,
            dynamo=True,
            external_data=False,
            verbose=False,
        )


class OnnxModel:
    def __init__(
        self, config: ModelConfig, folder: Path, providers: list[Any], device: torch.device
    ) -> None:
        """`device` is where torch does the rest of the work."""
        self.config, self.device = config, device
        self._image = _session(folder / IMAGE_FILE, providers)
        self._crops = _session(folder / CROPS_FILE, providers)

    @property
    def runs_on(self) -> str:
        return f"{self.device}, with ONNX Runtime's {self._image.get_providers()[0]}"

    def predict(self, frame: Frame) -> Prediction:
        image, view = network_input(frame, self.config)
        inputs = {"pixels": image[None].astype("f"), "extent": np.array([view.extent], "f")}
        return Prediction.of(view, *(output[0] for output in self._image.run(None, inputs)))

    def embed_crops(self, crops: torch.Tensor) -> torch.Tensor:
        padded = np.pad(crops.cpu().numpy(), [(0, -len(crops) % _CROPS_AT_ONCE), (0, 0), (0, 0)])
        batches = np.split(padded, len(padded) // _CROPS_AT_ONCE)
        embeddings = [self._crops.run(None, {"crops": batch})[0] for batch in batches]
        return torch.from_numpy(np.concatenate(embeddings)[: len(crops)])


def providers_for(device: str, half_precision: bool, engine_cache: Path) -> list[Any]:
    """The fastest that this ONNX Runtime has, for a device's name as users give it."""
    gpu = {"device_id": int(device.partition(":")[2] or 0)}
    tensor_rt = {
        "trt_fp16_enable": half_precision,
        "trt_engine_cache_enable": True,
        "trt_engine_cache_path": str(engine_cache),
    }
    wanted = {_TENSOR_RT: gpu | tensor_rt, "CUDAExecutionProvider": gpu}
    available = _runtime().get_available_providers() if device.lower() != "cpu" else []
    return [*(item for item in wanted.items() if item[0] in available), "CPUExecutionProvider"]


def _runtime() -> Any:
    try:
        return importlib.import_module("onnxruntime")
    except ImportError as error:
        raise InputError(
            f"{missing_package(error)}. On ROS 2 Humble: `pip install --no-deps onnxruntime`"
        ) from error


def _with_own_cache(providers: list[Any], path: Path) -> list[Any]:
    """An engine holds the weights, but TensorRT finds it by the names in the graph alone."""
    if providers[0][0] != _TENSOR_RT:
        return providers
    options = providers[0][1]
    key = hashlib.sha256(path.read_bytes() + _runtime().__version__.encode()).hexdigest()
    folder = Path(options["trt_engine_cache_path"]) / "engines" / key
    folder.mkdir(parents=True, exist_ok=True)
    return [(_TENSOR_RT, options | {"trt_engine_cache_path": str(folder)}), *providers[1:]]


def _session(path: Path, providers: list[Any]) -> Any:
    onnxruntime = _runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    # Its idle threads would spin on the cores that torch needs next.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        return onnxruntime.InferenceSession(str(path), options, _with_own_cache(providers, path))
    except Exception as error:  # Its errors share no base class.
        raise InputError(f"{path}: cannot be loaded: {str(error).splitlines()[0]}") from error
