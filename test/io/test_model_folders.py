from pathlib import Path

import pytest
import torch

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.perception.model_config import FORMAT_VERSION
from discofloc_ros.core.settings import ModelSettings
from discofloc_ros.io.model_folder import read_heads, read_model, write_model

VERSION_1 = Path(__file__).parent / "formats" / "1.model"


@torch.no_grad()
def test_a_model_of_format_version_1_gives_what_its_own_release_gave():
    model = read_model(ModelSettings(model=str(VERSION_1), device="cpu"))
    image = (torch.arange(210 * 280 * 3) % 251).byte().view(1, 210, 280, 3)
    outputs = model.heads(model.backbone(image), torch.tensor([[0.6, -0.45, 0.45, 1.0]]))
    summary = [float(output.std() if output.numel() > 1 else output) for output in outputs[:5]]
    assert summary == pytest.approx([0.020315, 0.21656, 0.46415, 0.14519, 0.023732], rel=1e-3)
    assert float(model.embed_crops(torch.ones(1, 8, 72)).norm()) == pytest.approx(3.6014, rel=1e-3)


def test_an_old_model_is_written_in_the_present_format_and_a_later_format_is_refused(tmp_path):
    config, heads = read_heads(VERSION_1)
    write_model(tmp_path, config, heads, "")
    assert read_heads(tmp_path)[0] == config
    assert (config.format_version, config.adapter_rank) == (FORMAT_VERSION, 0)
    (tmp_path / "config.yaml").write_text(f"format_version: {FORMAT_VERSION + 1}")
    with pytest.raises(InputError, match=f"format version {FORMAT_VERSION + 1}"):
        read_heads(tmp_path)
