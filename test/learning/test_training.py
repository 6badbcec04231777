import numpy as np
import pytest
import torch
import transformers

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry.floor_plan import FloorPlan
from discofloc_ros.core.geometry.pose import Pose, UncertainPose
from discofloc_ros.core.matching.grid import Grid
from discofloc_ros.core.matching.volume import Volume
from discofloc_ros.core.perception.adapters import Adapters
from discofloc_ros.core.perception.backbone import Backbone
from discofloc_ros.core.perception.model import Heads
from discofloc_ros.core.settings import ModelSettings
from discofloc_ros.core.tracking.belief import belief_around
from discofloc_ros.io.model_folder import read_model
from discofloc_ros.learning.training.augmentation import augmented
from discofloc_ros.learning.training.dataset import Views
from discofloc_ros.learning.training.joint_loss import JointLoss
from discofloc_ros.learning.training.labels import label
from discofloc_ros.learning.training.loop import Schedule, fit
from discofloc_ros.learning.training.negatives import dafpm_peaks
from discofloc_ros.learning.training.ray_losses import ray_loss
from discofloc_ros.learning.training.tokens import PackedTokens
from discofloc_ros.learning.training.work_folder import read_scene, stored_tokens, views_file
from discofloc_ros.tools.cli.main import main
from testbed.ideal import CPU


@pytest.fixture(scope="module")
def small_backbone(tmp_path_factory):
    """Random and narrow: gradients through the real one take a CPU a second for every few views."""
    torch.manual_seed(0)
    config = transformers.Dinov2Config(hidden_size=16, num_attention_heads=1)
    transformers.Dinov2Model(config).save_pretrained(folder := tmp_path_factory.mktemp("backbone"))
    return str(folder)


@pytest.fixture(scope="module")
def tiny(small_backbone):
    recipe = "--preset", "adapters", "--buildings", 2, "--ray-epochs", 4, "--batch", 8
    return (
        *recipe,
        "--contrast-epochs",
        1,
        "--furniture",
        "none",
        "--backbone",
        small_backbone,
        "--device",
        "cpu",
    )


@pytest.fixture(scope="module")
def trained(tmp_path_factory, tiny):
    pytest.importorskip("moderngl", reason="the `train` extra is not installed")
    out = tmp_path_factory.mktemp("training") / "model"
    assert main(["train", "--out", str(out), *map(str, tiny)]) == 0
    return out, out.with_suffix(".work")


@pytest.fixture(scope="module")
def two_rooms():
    """Each is 4 m by 6 m; the wall between them runs along x = 5."""
    cells = np.pad(np.pad(np.zeros((120, 160), np.int8), 2, constant_values=100), 18)
    cells[20:140, 99:101] = 100
    return FloorPlan(cells, 0.05)


def test_train_writes_a_model_that_has_learnt_something(trained, small_backbone):
    out, work = trained
    model = read_model(ModelSettings(model=str(out), device="cpu"))
    plain = Backbone(small_backbone, model.config.backbone_layers, model.config.view_size)
    files = [views_file(work, 1)]
    with torch.no_grad():
        after, before = (
            JointLoss(heads, plain, files, CPU)(torch.arange(20))
            for heads in (model.heads, Heads(model.config))
        )
    assert after < before - 1
    assert all(change.abs().max() > 0 for change in model.heads.adapters.changes())
    assert "--buildings 2" in (out / "README.md").read_text()


def test_a_frozen_backbones_tokens_train_the_default_preset(small_backbone, tmp_path):
    recipe = [
        "--buildings",
        "2",
        "--ray-epochs",
        "4",
        "--batch",
        "8",
        "--contrast-epochs",
        "1",
        "--furniture",
        "none",
    ]
    pytest.importorskip("moderngl", reason="the `train` extra is not installed")
    work = tmp_path / "m.work"
    assert main(["train", "--out", str(tmp_path / "m"), "--backbone", small_backbone, *recipe]) == 0
    model, file = read_model(ModelSettings(model=str(tmp_path / "m"))), views_file(work, 1)
    views = Views([read_scene(file, stored_tokens(file, model.config))])
    with torch.no_grad():
        after, before = (
            ray_loss(heads.rrp.cpu(), views, CPU, torch.arange(20))
            for heads in (model.heads, Heads(model.config))
        )
    assert after < before - 1


def test_train_neither_overwrites_nor_mixes_with_other_files(trained, tiny, discofloc, tmp_path):
    out, work = trained
    again = "train", "--out", tmp_path / "m", *tiny, "--work"
    assert "never overwritten" in discofloc("train", "--out", out, *tiny)[2]
    assert "other settings" in discofloc(*again, work, "--seed", 2)[2]
    assert "for --preset paper" in discofloc(*again, work, "--crop-m", 3)[2]
    assert "outside --out" in discofloc(*again, tmp_path / "m/work")[2]
    assert "other files" in discofloc(*again, out)[2]


def test_train_resumes_without_doing_anything_twice(trained, tiny, discofloc, tmp_path):
    out, work = trained
    again = "train", "--out", tmp_path / "m", "--work", work, *tiny
    written = [path.stat().st_mtime_ns for path in sorted(work.iterdir())]
    assert discofloc(*again)[0] == 0
    assert [path.stat().st_mtime_ns for path in sorted(work.iterdir())] == written
    weights = [(folder / "heads.safetensors").read_bytes() for folder in (out, tmp_path / "m")]
    assert weights[0] == weights[1]


def test_merged_adapters_give_the_tokens_that_training_saw(small_backbone):
    backbone, adapters = Backbone(small_backbone, (2, 3), (42, 28)), Adapters(3, 16, 4)
    images = torch.randint(256, (2, 28, 42, 3), dtype=torch.uint8)
    for matrix in adapters.up:
        torch.nn.init.normal_(matrix, std=5)
    plain, trained = backbone(images), backbone.through(adapters, images)
    assert torch.equal(backbone(images), plain)
    backbone.merge(adapters)
    assert (trained - plain).abs().max() > 0.05
    assert torch.allclose(backbone(images), trained, atol=1e-5)
    with pytest.raises(InputError, match="not the size"):
        backbone.merge(Adapters(3, 32, 4))


def test_augmenting_moves_no_edge_and_keeps_black_what_the_lens_does_not_see():
    torch.manual_seed(0)
    images = torch.zeros(64, 28, 42, 3, dtype=torch.uint8)
    images[:, 4:, :20], images[:, 4:, 20:] = 60, 180
    changed = augmented(images)
    assert changed[:, :4].max() == 0
    assert changed[:, 8:, 30:].mean((1, 2, 3)).std() > 10
    assert changed[:, 8:].mean((0, 1, 3)).diff().argmax() == 19


def test_labels_are_depths_along_the_axis_and_tell_outer_walls_from_inner(two_rooms):
    extent = torch.tensor([[0.5, -0.4, 0.4, 1.0]] * 2)
    poses, seen_m = torch.tensor([[3.0, 4.0, 0.0], [3.0, 4.0, np.pi]]), torch.ones(2, 30, 40)
    seen_m[:, :15], seen_m[:, :, :10] = 1.97, 0
    labels = label([two_rooms], extent, poses, seen_m)
    assert labels.ray_depth_m.numpy() == pytest.approx(1.97, abs=0.06)
    assert labels.outer.mean(1).tolist() == [0, 1]
    assert (labels.on_map[:, :, :15, 10:].min(), labels.on_map[:, :, 15:].max()) == (1, 0)
    assert labels.log_depth[:, :, :10].isnan().all()
    larger = labels.scaled(torch.tensor([2.0, 1.0]))
    assert larger.extent[0].tolist() == pytest.approx([0.5, -0.4, 0.4, 2])
    assert larger.ray_depth_m[:, 0, 20].tolist() == pytest.approx([3.94, 1.97], abs=0.12)
    assert larger.log_depth[:, 0, 20].exp().tolist() == pytest.approx([3.94, 1.97])
    assert labels.mirrored().log_depth[:, :, 30:].isnan().all()


@pytest.mark.parametrize(("truth", "right"), [((7.2, 4.1, 0.1), [[1]]), ((3.1, 4.1, 2.0), [])])
def test_the_negatives_are_the_false_peaks_of_the_dafpm(two_rooms, truth, right):
    grid, sharp = Grid(two_rooms, CPU), np.diag([0.002, 0.002, 0.001])
    first, second = (belief_around(grid, UncertainPose(Pose(x, 4.1), sharp)) for x in (3.1, 7.1))
    peaks = dafpm_peaks(
        Volume.of(first.places, 3 * first.probability + second.probability), torch.tensor(truth)
    )
    assert int(peaks.log_mass.isfinite().sum()) == 2
    assert peaks.is_right.nonzero().tolist() == right
    assert peaks.log_mass[:2].exp().tolist() == pytest.approx([0.75, 0.25], abs=0.01)


def test_packed_tokens_keep_a_faint_channel_beside_a_loud_one():
    tokens = torch.randn(2, 300, 2) * torch.tensor([0.01, 100])
    error = PackedTokens.of(tokens).unpacked(CPU) - tokens
    assert (error.std(1) / tokens.std(1)).max() < 0.015


def test_an_interrupted_fit_ends_as_an_unbroken_one_does(tmp_path):
    def fitted(name, interrupt_at=None):
        torch.manual_seed(0)
        network, calls = torch.nn.Linear(40, 40), iter(range(1000))

        def loss_of(batch):
            if next(calls) == interrupt_at:
                raise KeyboardInterrupt
            inputs = torch.randn(len(batch), 40)
            return (network(inputs) - inputs).square().mean()

        fit(network, loss_of, 80, Schedule(name, 30, 8, 0.02, seed=1), tmp_path)
        return network.weight

    with pytest.raises(KeyboardInterrupt):
        fitted("broken", interrupt_at=250)
    assert torch.equal(fitted("broken"), whole := fitted("whole"))
    assert (whole - torch.eye(40)).abs().max() < 0.1
