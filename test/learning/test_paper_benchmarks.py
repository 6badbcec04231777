"""The paper's preset and data sets, on the demo drive laid out as those data sets are."""

import json
import subprocess
import sys

import cv2
import numpy as np
import pytest
import torch
import transformers
import yaml

from discofloc_ros.core.geometry.pose import wrap
from discofloc_ros.core.settings import ModelSettings
from discofloc_ros.io.map_yaml import read_map
from discofloc_ros.io.model_folder import read_model
from discofloc_ros.io.recordings.datasets import BenchmarkScene
from discofloc_ros.io.recordings.folder import FolderRecording
from discofloc_ros.learning.training.negatives import PaperNegatives
from discofloc_ros.learning.training.ray_losses import paper_loss
from discofloc_ros.tools.cli.demo import DEMO
from testbed import ROOT

RECORDING, PLAN = FolderRecording(DEMO), read_map(DEMO / "plan.yaml")
CAMERAS = [
    pose @ RECORDING.mount.camera_in_base for pose in RECORDING.true_poses(range(150)).values()
]


def write_scene(folder, layout, numbers):
    """Rows run down the picture, and so the headings turn clockwise."""
    images, metres = ("imgs", 0.02) if layout == "structured3d" else ("rgb", 0.01)
    (folder / images).mkdir(parents=True)
    grey, scale = np.where(PLAN.walls, 0, 255).astype(np.uint8)[::-1], PLAN.resolution_m / metres
    grey = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST_EXACT)
    cv2.imwrite(str(folder / "map.png"), grey)
    (height, width), rows = grey.shape, []
    for at, number in enumerate(numbers):
        name = {"structured3d": f"{at:03}", "gibson_f": f"{at // 4:05}-{at % 4}"}.get(
            layout, f"{at:05}"
        )
        cv2.imwrite(str(folder / images / f"{name}.png"), cv2.imread(str(RECORDING.images[number])))
        x, y, yaw = CAMERAS[number]
        column, row = x / metres, height - y / metres
        in_metres = (column - width / 2) * metres, (row - height / 2) * metres, -yaw
        rows.append((column, row, -yaw, 0.01, 0.02) if layout == "structured3d" else in_metres)
    np.savetxt(folder / ("poses_map.txt" if layout == "structured3d" else "poses.txt"), rows)


def write_dataset(folder, layout, views=4):
    split = {"train": ["one", "two"], "val": ["three"], "test": ["three"]}
    for first, name in enumerate(("one", "two", "three")):
        write_scene(folder / name, layout, range(first, 144, 144 // views))
    (folder / "split.yaml").write_text(yaml.safe_dump(split))
    return folder


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    """Small and random, in Depth Anything's layout: the published one is not served everywhere."""
    encoder = transformers.Dinov2Config(
        hidden_size=16,
        num_attention_heads=1,
        out_indices=[3, 6, 9, 12],
        reshape_hidden_states=False,
    )
    layout = transformers.DepthAnythingConfig(backbone_config=encoder, reassemble_hidden_size=16)
    folder = tmp_path_factory.mktemp("backbone")
    transformers.DepthAnythingForDepthEstimation(layout).save_pretrained(folder)
    return folder


@pytest.mark.parametrize(
    ("layout", "kept", "lens_deg"),
    [("structured3d", range(8), 80), ("gibson_f", (3, 7), 106.3), ("gibson_t", range(8), 106.3)],
)
def test_each_layout_gives_the_poses_and_the_plan_it_was_made_from(
    tmp_path, layout, kept, lens_deg
):
    write_scene(tmp_path, layout, range(0, 80, 10))
    scene = BenchmarkScene(tmp_path)
    poses = list(scene.true_poses(range(len(scene))).values())
    assert np.array(poses) == pytest.approx(np.array([CAMERAS[10 * at] for at in kept]), abs=0.02)
    assert scene.plan.sample(
        scene.plan.walls, (np.argwhere(PLAN.walls)[:, ::-1] + 0.5) * 0.05
    ).all()
    camera = next(scene.shots(range(1))).frame.camera
    assert np.degrees(2 * np.arctan(camera.width / 2 / camera.fx)) == pytest.approx(
        lens_deg, abs=0.1
    )


def test_the_paper_preset_trains_and_evaluates_and_its_ablations_share_the_rrp(
    discofloc, backbone, tmp_path
):
    dataset, work = write_dataset(tmp_path / "s3d", "structured3d"), tmp_path / "work"
    common = "--preset", "paper", "--backbone", backbone, "--dataset", dataset, "--work", work
    common += "--ray-epochs", 2, "--contrast-epochs", 1
    ablated = (
        "--cls-query",
        "false",
        "--crop-m",
        3,
        "--nearby-negative",
        "false",
        "--heading-slack",
        0,
    )
    assert discofloc("train", "--out", tmp_path / "whole", *common)[0] == 0
    assert discofloc("train", "--out", tmp_path / "ablated", *common, *ablated)[0] == 0
    assert (len(list(work.glob("rrp-*"))), len(list(work.glob("contrast-*")))) == (1, 2)
    config = read_model(ModelSettings(model=str(tmp_path / "ablated"))).config
    assert (config.crop_m, config.cls_query, config.lenses_deg) == (
        3,
        False,
        pytest.approx((80, 80), abs=0.5),
    )
    assert "research only" in (tmp_path / "ablated/README.md").read_text()

    status, out, _ = discofloc(
        "eval", dataset, "--model", tmp_path / "whole", "--json", "--candidates", 5
    )
    assert (status, json.loads(out)["camera"]["recall_1m"]["of"]) == (0, 4)


def test_two_processes_under_torchrun_make_the_model_that_one_makes(discofloc, backbone, tmp_path):
    dataset = write_dataset(tmp_path / "gibson", "gibson_f", views=8)
    words = ["train", "--preset", "paper", "--backbone", backbone, "--dataset", dataset]
    words += ["--ray-epochs", "3", "--contrast-epochs", "1", "--device", "cpu"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = [*torchrun, *loopback, "-m", "discofloc_ros", *words, "--out", tmp_path / "two"]
    subprocess.run(command, check=True, cwd=ROOT)
    assert discofloc(*words, "--out", tmp_path / "one")[0] == 0

    one, two = (read_model(ModelSettings(model=str(tmp_path / name))) for name in ("one", "two"))
    frame = next(BenchmarkScene(dataset / "three").shots(range(1))).frame
    assert two.predict(frame).log_depth == pytest.approx(one.predict(frame).log_depth, abs=0.01)
    assert "--nproc-per-node=2" in (tmp_path / "two/README.md").read_text()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda scene: (scene / "imgs/003.png").unlink(), "3 images, but 4 poses"),
        (lambda scene: (scene / "poses_map.txt").write_text("1 2\n"), "x, y and heading"),
        (lambda scene: (scene / "poses_map.txt").write_text("-5 2 0\n"), "not on map.png"),
        (lambda scene: (scene / "map.png").unlink(), "map.png: No such file"),
        (lambda scene: scene.rename(scene.with_name("x")), "lacks 1 test scenes"),
    ],
)
def test_a_damaged_scene_is_named_with_the_cause(discofloc, tmp_path, damage, cause):
    damage(write_dataset(tmp_path, "structured3d") / "three")
    status, _, errors = discofloc("eval", tmp_path)
    assert status == 1
    assert cause in errors


def test_crops_are_a_perturbed_positive_a_nearby_negative_and_a_reversed_one():
    torch.manual_seed(0)
    poses = PaperNegatives().poses(torch.zeros(500, 3))
    distance, turn = poses[..., :2].norm(dim=2), wrap(poses[..., 2]).abs()
    assert (distance[:, 0].max(), turn[:, 0].max()) == pytest.approx((0.5, 0.26), abs=0.02)
    assert (distance[:, 1].min(), distance[:, 1].max()) == pytest.approx((1.5, 3), abs=0.02)
    assert turn[:, 2].min() > np.pi - 0.27
    plain = PaperNegatives(nearby_negative=False, position_slack=0, heading_slack=0)
    assert plain.poses(torch.zeros(1, 3)).numpy() == pytest.approx(
        np.array([[[0, 0, 0], [0, 0, np.pi]]])
    )


def test_the_papers_loss_rewards_the_right_shape():
    truth = torch.tensor([[1.0, 3.0]])
    assert paper_loss(truth, truth) == pytest.approx(0, abs=1e-6)
    assert paper_loss(truth * 1.5, truth) < paper_loss(torch.tensor([[2.0, 2.0]]), truth)
