import math

import numpy as np
import pytest
import safetensors.numpy
import torch
import transformers

from discofloc_ros.cli.demo import DEMO
from discofloc_ros.files.model_folder import read_model
from discofloc_ros.geometry.pose import wrap
from discofloc_ros.perception.backbone import Backbone
from discofloc_ros.perception.model import Heads, Model
from discofloc_ros.perception.model_config import PRESETS
from discofloc_ros.recordings.folder import FolderRecording
from discofloc_ros.settings import ModelSettings
from discofloc_ros.training import generation, loop
from discofloc_ros.training.contrastive import crop_poses
from discofloc_ros.training.dataset import Views
from discofloc_ros.training.ray_losses import paper_loss, ray_loss
from discofloc_ros.world.catalog import DEBIAN_FURNITURE, load_catalog
from discofloc_ros.world.mesh import Surface
from support.ideal import CPU

FRAME = next(FolderRecording(DEMO).shots(range(1))).frame
TINY = "--buildings", 2, "--ray-epochs", 4, "--contrast-epochs", 1, "--furniture", "none"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    from discofloc_ros.cli.main import main

    pytest.importorskip("moderngl", reason="the `train` extra is not installed")
    out = tmp_path_factory.mktemp("training") / "model"
    assert main(["train", "--out", str(out), *map(str, TINY)]) == 0
    return out, out.with_suffix(".work")


def test_train_writes_a_model_that_has_learnt_something(trained):
    out, work = trained
    model, views, batch = (
        read_model(ModelSettings(model=str(out), device="cpu")),
        Views(work, [1]),
        torch.arange(20),
    )
    with torch.no_grad():
        after, before = (
            ray_loss(h.rrp, views, CPU, batch) for h in (model.heads, Heads(model.config))
        )
    assert after < before - 1
    assert model.predict(FRAME).depth_probability.sum(axis=2) == pytest.approx(1, abs=1e-4)
    assert "--buildings 2" in (out / "README.md").read_text()


def test_train_resumes_but_neither_overwrites_a_model_nor_mixes_runs(trained, discofloc, tmp_path):
    out, work = trained
    assert "never overwritten" in discofloc("train", "--out", out, *TINY)[2]
    assert (
        "other settings"
        in discofloc("train", "--out", tmp_path / "m", "--work", work, *TINY, "--seed", 1)[2]
    )
    written = [path.stat().st_mtime_ns for path in sorted(work.iterdir())]
    assert discofloc("train", "--out", tmp_path / "m", "--work", work, *TINY)[0] == 0
    assert [path.stat().st_mtime_ns for path in sorted(work.iterdir())] == written
    assert (tmp_path / "m/heads.safetensors").read_bytes() == (
        out / "heads.safetensors"
    ).read_bytes()


def test_the_labels_agree_with_the_rendered_walls(trained):
    views = safetensors.numpy.load_file(generation.views_file(trained[1], 0))
    on_wall = views["surface"][:, :, 1::7] == Surface.WALL
    ratio = views["depth_m"][:, :, 1::7] / views["ray_depth_m"][:, :1, ::2]
    assert np.mean(np.abs(ratio[on_wall] - 1) < 0.08) > 0.8


def test_a_generated_drive_can_be_evaluated(discofloc, tmp_path):
    pytest.importorskip("moderngl", reason="the `train` extra is not installed")
    drive = tmp_path / "drive"
    assert (
        discofloc(
            "generate", "--out", drive, "--images", 3, "--height", 0.3, "--furniture", "none"
        )[0]
        == 0
    )
    assert FolderRecording(drive).mount.z == 0.3
    assert "(3/3)" in discofloc("eval", drive / "map.yaml", drive, "--measures", "tracking")[1]


def test_furniture_stands_on_the_floor_at_its_catalogue_size(tmp_path):
    pytest.importorskip("trimesh", reason="the `train` extra is not installed")
    library = DEBIAN_FURNITURE / "KatorLegaz.sh3f"
    if not library.exists():
        pytest.skip("Debian's sweethome3d-furniture is not installed")
    (tmp_path / library.name).symlink_to(library)
    chairs = load_catalog(tmp_path).pieces["chair"]
    assert len(chairs) > 2
    assert all(abs(chair[:, 2].min()) < 0.03 and 0.3 < chair[:, 2].max() < 1.3 for chair in chairs)


def test_an_interrupted_fit_ends_as_an_unbroken_one_does(tmp_path):
    def fitted(checkpoint, interrupt_at=None):
        torch.manual_seed(0)
        network, calls = torch.nn.Linear(3, 1), iter(range(1000))

        def loss_of(batch):
            if next(calls) == interrupt_at:
                raise KeyboardInterrupt
            return (network(torch.randn(len(batch), 3)) - batch[:, None]).square().mean()

        loop.fit(
            network,
            loss_of,
            samples=40,
            epochs=30,
            batch=4,
            learning_rate=0.1,
            seed=1,
            checkpoint=checkpoint,
        )
        return network.weight

    with pytest.raises(KeyboardInterrupt):
        fitted(tmp_path / "broken", interrupt_at=250)
    assert torch.equal(fitted(tmp_path / "broken"), fitted(tmp_path / "whole"))


def test_crops_are_a_perturbed_positive_a_nearby_negative_and_a_reversed_one():
    torch.manual_seed(0)
    poses = crop_poses(torch.zeros(500, 3))
    distance, turn = poses[..., :2].norm(dim=2), wrap(poses[..., 2]).abs()
    assert (distance[:, 0].max(), turn[:, 0].max()) == pytest.approx((0.5, 0.26), abs=0.02)
    assert (distance[:, 1].min(), distance[:, 1].max()) == pytest.approx((1.5, 3), abs=0.02)
    assert turn[:, 2].min() > math.pi - 0.27


def test_the_papers_loss_rewards_the_right_shape():
    truth = torch.tensor([[1.0, 3.0]])
    assert paper_loss(truth, truth) == pytest.approx(0, abs=1e-6)
    assert paper_loss(truth * 1.5, truth) < paper_loss(torch.tensor([[2.0, 2.0]]), truth)


def test_the_paper_preset_runs_and_learns_on_a_depth_anything_folder(tmp_path):
    """A small random network of that layout: the published one cannot be had everywhere."""
    encoder = transformers.Dinov2Config(
        hidden_size=32,
        num_attention_heads=2,
        out_indices=[3, 6, 9, 12],
        reshape_hidden_states=False,
    )
    layout = transformers.DepthAnythingConfig(backbone_config=encoder, reassemble_hidden_size=32)
    transformers.DepthAnythingForDepthEstimation(layout).save_pretrained(tmp_path)
    config = PRESETS["paper"].model_copy(update={"layer_channels": 32})
    model = Model(config, Backbone(str(tmp_path), config.backbone_layers), Heads(config), CPU)
    assert model.predict(FRAME).depth_probability.shape == (2, 40, 128)
    assert model.embed_crops(torch.zeros(2, 128, 128)).shape == (2, 128)

    tokens, truth = torch.randn(1, 1 + 26 * 46, 32), torch.linspace(1, 4, 40)[None]
    optimizer, losses = torch.optim.Adam(model.heads.rrp.parameters(), 3e-3), []
    for _ in range(30):
        optimizer.zero_grad()
        losses.append(paper_loss(model.heads.rrp(tokens, None).log_depth[:, 0].exp(), truth))
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < losses[0] / 2
