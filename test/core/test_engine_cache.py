from pathlib import Path

import pytest
import torch

from discofloc_ros.core.perception.model_config import ModelConfig
from discofloc_ros.core.perception.onnx_model import OnnxModel, providers_for

onnxruntime = pytest.importorskip("onnxruntime")


def test_tensor_rt_keeps_the_engines_of_different_weights_apart(tmp_path, monkeypatch):
    """There is no TensorRT here, so this sees only which folder it would be given."""
    folders = []

    def session(path, options, providers):
        folders.append(Path(providers[0][1]["trt_engine_cache_path"]))

    monkeypatch.setattr(onnxruntime, "InferenceSession", session)
    monkeypatch.setattr(
        onnxruntime, "get_available_providers", lambda: ["TensorrtExecutionProvider"]
    )
    providers = providers_for("cuda", False, tmp_path / "cache")
    (tmp_path / "crops.onnx").write_bytes(b"the same")
    for weights in (b"old", b"new", b"old"):
        (tmp_path / "image.onnx").write_bytes(weights)
        OnnxModel(ModelConfig(), tmp_path, providers, torch.device("cpu"))
    old, new, old_again = folders[::2]
    assert old == old_again != new
    assert len(set(folders[1::2])) == 1
    assert all(folder.is_dir() for folder in folders)
