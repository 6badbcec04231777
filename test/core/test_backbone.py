import shutil

import pytest
import torch

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.perception import depth_bins
from discofloc_ros.core.perception.backbone import Backbone
from discofloc_ros.core.perception.int8 import Int8Linear, even_out, runs_int8
from discofloc_ros.io.recordings.folder import FolderRecording
from discofloc_ros.tools.cli.demo import DEMO

transformers = pytest.importorskip("transformers", reason="it is the reference")
needs_int8 = pytest.mark.skipif(not runs_int8(), reason="this processor computes in floats")
SIZE = 70, 42


def reference(kind, folder):
    torch.manual_seed(0)
    config = transformers.Dinov2Config(
        hidden_size=24, num_attention_heads=3, num_hidden_layers=4, use_swiglu_ffn=kind == "gated"
    )
    if kind == "depth":
        config.out_indices = [1, 2, 3, 4]
        layout = transformers.DepthAnythingConfig(backbone_config=config, reassemble_hidden_size=24)
        whole = transformers.DepthAnythingForDepthEstimation(layout)
    else:
        whole = transformers.Dinov2Model(config)
    for weight in whole.parameters():
        torch.nn.init.normal_(weight, std=0.2)
    whole.save_pretrained(folder)
    return (whole.backbone if kind == "depth" else whole).eval()


@pytest.mark.parametrize("kind", ["plain", "gated", "depth"])
@torch.no_grad()
def test_the_tokens_are_those_that_transformers_computes(kind, tmp_path):
    theirs, ours = reference(kind, tmp_path), Backbone(str(tmp_path), (2, 3), SIZE)
    images = torch.randint(256, (2, *SIZE[::-1], 3), dtype=torch.uint8)
    mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
    pixels = ((images / 255 - mean) / std).permute(0, 3, 1, 2)
    states = theirs(pixels, output_hidden_states=True).hidden_states
    expected = torch.cat([theirs.layernorm(states[layer]) for layer in (2, 3)], 2)
    assert torch.allclose(ours(images), expected, atol=1e-4)


def test_a_folder_that_is_no_whole_backbone_is_refused_with_the_cause(tmp_path):
    reference("plain", whole := tmp_path / "whole")

    def error_after(damage):
        damage(folder := shutil.copytree(whole, tmp_path / str(len(list(tmp_path.iterdir())))))
        with pytest.raises(InputError) as raised:
            Backbone(str(folder), (2,), SIZE)
        return str(raised.value)

    weights, config = "model.safetensors", "config.json"
    assert "pickles are not" in error_after(lambda f: (f / weights).rename(f / "model.bin"))
    assert "is damaged" in error_after(lambda f: (f / weights).write_bytes(b"x" * 99))
    assert "is damaged" in error_after(lambda f: (f / config).write_text("{"))
    assert "is a bert" in error_after(lambda f: (f / config).write_text('{"model_type": "bert"}'))
    assert "is damaged" in error_after(
        lambda f: (f / config).write_text('{"model_type": "dinov2"}')
    )


@torch.no_grad()
def test_evening_out_a_norms_gain_changes_no_result():
    torch.manual_seed(0)
    norm, linear, tokens = torch.nn.LayerNorm(16), torch.nn.Linear(16, 8), torch.randn(5, 16)
    norm.weight.normal_(std=3)[0] = 0
    norm.bias.normal_()
    before = linear(norm(tokens))
    even_out(norm, linear)
    assert torch.allclose(linear(norm(tokens)), before, atol=1e-4)


@needs_int8
@torch.no_grad()
def test_in_bytes_a_faint_token_beside_a_loud_one_keeps_its_precision():
    torch.manual_seed(0)
    linear = torch.nn.Linear(384, 64)
    linear.bias.zero_()
    tokens = torch.randn(1, 4, 384) * torch.tensor([1e-3, 1, 1e3, 0])[:, None]
    expected = linear(tokens)
    assert (
        (Int8Linear(linear)(tokens) - expected).norm(dim=2) <= 0.03 * expected.norm(dim=2)
    ).all()


@needs_int8
def test_the_shipped_model_says_nearly_the_same_in_bytes_as_in_floats(model, model_in_floats):
    if model.device.type != "cpu":
        pytest.skip("a GPU computes in floats")
    for _, _, frame, _ in FolderRecording(DEMO).shots(range(0, 150, 50)):
        found, expected = model.predict(frame), model_in_floats.predict(frame)
        change = found.depth_probability - expected.depth_probability
        assert 0 < abs(change @ depth_bins.CENTRES_M.log().numpy()).mean() < 0.03
        assert found.place @ expected.place > 0.99
