"""The GPU's code, as far as a CPU can check it; ONNX; and the tests that need a GPU."""

import copy
import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from discofloc_ros.core.errors import InputError
from discofloc_ros.core.geometry import range_bins
from discofloc_ros.core.geometry.pose import Pose, UncertainPose
from discofloc_ros.core.localizer import Localizer
from discofloc_ros.core.matching.cells import DIRECTIONS
from discofloc_ros.core.matching.crops import ScanCropper
from discofloc_ros.core.matching.grid import Grid
from discofloc_ros.core.matching.ray_table import RayTable
from discofloc_ros.core.matching.rays import fuse
from discofloc_ros.core.matching.scores import match_places, match_poses
from discofloc_ros.core.matching.search import search
from discofloc_ros.core.odometry.parallax import Parallax
from discofloc_ros.core.perception.model import ImageNetwork, Model
from discofloc_ros.core.settings import ModelSettings, Settings
from discofloc_ros.core.tracking.belief import propagated
from discofloc_ros.io.model_folder import read_model, read_predictor
from discofloc_ros.io.recordings.folder import FolderRecording
from discofloc_ros.tools.cli.demo import DEMO
from discofloc_ros.tools.cli.main import main
from discofloc_ros.tools.cli.options import open_table
from discofloc_ros.tools.timing.baseline import PlainTable
from testbed.ideal import CPU, IdealDrive

# Its tensors hold no values, so reading one, as a wait for a GPU would, is an error.
META = torch.device("meta")
needs_a_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
on_every_gpu_path = pytest.mark.parametrize(
    "path", [{}, {"half_precision": True}, {"half_precision": True, "cuda_graphs": True}]
)


@pytest.fixture(scope="module")
def frames():
    demo = FolderRecording(DEMO)
    return [shot.frame for shot in demo.shots(range(len(demo)))]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    for package in ("onnxruntime", "onnxscript"):
        pytest.importorskip(package)
    folder = tmp_path_factory.mktemp("export") / "onnx"
    assert main(["export", "--out", str(folder)]) == 0
    return folder


def assert_predicts_alike(found, expected, frame, tolerance):
    found, expected = found.predict(frame), expected.predict(frame)
    # The mean, since the peak of a flat distribution jumps by a whole bin at the least change.
    rays = [fuse(p.view, p, Parallax()).probability() for p in (found, expected)]
    ranges_m = [np.exp(probability @ range_bins.LOG_CENTRES) for probability in rays]
    assert ranges_m[0] == pytest.approx(ranges_m[1], rel=tolerance)
    for name in ("log_depth", "on_map", "scale_sigma"):
        assert getattr(found, name) == pytest.approx(getattr(expected, name), abs=tolerance)
    assert (found.embedding - expected.embedding).norm() < tolerance * expected.embedding.norm()


def assert_embeds_alike(found, expected, tolerance):
    for count in (1, 100, 130):
        crops = torch.randn(count, 8, 72)
        embeddings = found.embed_crops(crops).cpu(), expected.embed_crops(crops).cpu()
        assert (embeddings[0] - embeddings[1]).norm() < tolerance * embeddings[1].norm()


class NothingFromTheHost(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        tensors = [argument for argument in arguments if isinstance(argument, torch.Tensor)]
        assert not any(tensor.is_cpu and tensor.ndim for tensor in tensors), operation
        assert "lift_fresh" not in str(operation)
        return operation(*arguments, **keywords or {})


@torch.no_grad()
def test_the_networks_neither_copy_from_the_host_nor_wait_so_a_graph_can_hold_them(model_in_floats):
    model = model_in_floats
    network = copy.deepcopy(ImageNetwork(model.backbone, model.heads)).to(META)
    pixels = torch.empty(1, *model.config.view_size[::-1], 3, dtype=torch.uint8, device=META)
    extent, crops = torch.empty(1, 4, device=META), torch.empty(128, 8, 72, device=META)
    with NothingFromTheHost():
        embedding, places = network(pixels, extent)[4], network.heads.crop_encoder(crops)
    assert (places @ embedding[0]).shape == (128,)


@pytest.mark.parametrize("tracked", [None, Pose(5, 5)])
def test_search_motion_matching_crops_and_casting_never_wait_for_the_device(tracked):
    drive = IdealDrive(0, images=2)
    grid, prediction = Grid(drive.plan, META), drive.predict(drive.frames[0])
    table = RayTable(grid, torch.empty(len(grid), DIRECTIONS, dtype=torch.uint8, device=META))
    rays, step = fuse(prediction.view, prediction, Parallax()), UncertainPose(Pose(0.3), np.eye(3))
    belief = propagated(search(table, rays).dafpm(), step, tracked)
    results = (
        belief.times(match_places(table, belief.places, rays, 0.0).exp()).probability,
        ScanCropper(drive.plan, grid.caster)(torch.ones(100, 3)),
        match_poses(table, rays, np.ones((256, 3)), np.zeros(256)),
    )
    assert all(result.is_meta for result in results)


@pytest.mark.parametrize("seed", range(3))
def test_marching_every_step_finds_the_ranges_that_tracing_does(seed):
    grid = Grid(IdealDrive(seed, images=2).plan, CPU)
    rays = grid.xy[::41, None], torch.linspace(0, 6.2, 20), 25.0
    marched, traced = grid.caster.march(*rays), grid.caster.trace(*rays)
    assert marched.isclose(traced, atol=0.03).float().mean() > 0.99


def test_a_backbone_in_half_precision_gives_the_same_rays(model_in_floats, frames):
    model = model_in_floats
    half = Model(model.config, copy.deepcopy(model.backbone).half(), model.heads, model.device)
    assert_predicts_alike(half, model, frames[40], 0.02)


def test_onnx_runtime_gives_what_torch_does_without_the_backbones_files(
    exported, model_in_floats, frames
):
    onnx = read_predictor(ModelSettings(model=str(exported), backbone="absent", device="cpu"))
    assert "ONNX Runtime" in onnx.runs_on
    for frame in frames[::70]:
        assert_predicts_alike(onnx, model_in_floats, frame, 2e-3)
    assert_embeds_alike(onnx, model_in_floats, 1e-3)


def test_an_export_is_never_overwritten_and_a_damaged_one_is_named(exported, discofloc, tmp_path):
    assert "never overwritten" in discofloc("export", "--out", exported)[2]
    for file in exported.iterdir():
        (tmp_path / file.name).write_bytes(file.read_bytes()[:5_000_000])
    with pytest.raises(InputError, match=r"image\.onnx: cannot be loaded"):
        read_predictor(ModelSettings(model=str(tmp_path)))


def test_the_limit_on_threads_holds_in_threads_that_start_later():
    code = """
import cv2, threading, torch
from discofloc_ros.core.device import limit_threads
limit_threads(1)
threading.Thread(target=lambda: print(torch.get_num_threads(), cv2.getNumThreads())).start()
"""
    environment = {"PYTHONPATH": ":".join(sys.path), "OMP_NUM_THREADS": "2"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment) == b"1 1\n"


def test_the_baselines_matching_finds_the_pose_of_true_rays():
    drive = IdealDrive(1, images=2)
    table = PlainTable(drive.plan, CPU)
    row, column = (round(metres / 0.1) for metres in drive.path[0][1::-1])
    dafpm = table.dafpm(table.ranges_m[row, column, [34, 35, 0, 1, 2, 3, 4, 5, 6]])
    assert dafpm[row, column, 2] == dafpm.max() == 1
    assert dafpm.median() < 0.01


def test_bench_times_every_stage_of_both_methods(discofloc):
    output = discofloc("bench", "--areas", 200, "--repeats", 1, "--json")[1]
    floor = json.loads(output)["floors_m2"]["200"]
    stages = "tracks", "networks", "parallax", "rays", "motion", "matching", "disambiguation", "fit"
    names = [f"{kind}: {stage}" for kind in ("global", "tracking") for stage in stages]
    assert all(floor[name]["ms"] > 0 and floor[name]["peak_mb"] > 100 for name in names)
    assert floor["ratios"]["update: baseline / tracking"] == pytest.approx(
        floor["baseline update"]["ms"] / floor["tracking update"]["ms"]
    )


@needs_a_gpu
@on_every_gpu_path
def test_a_gpu_gives_the_cpus_predictions_image_after_image(model_in_floats, frames, path):
    gpu, cpu = read_predictor(ModelSettings(device="cuda", **path)), model_in_floats
    for frame in frames[::50]:
        assert_predicts_alike(gpu, cpu, frame, 0.02)
    assert_embeds_alike(gpu, cpu, 0.01)


@needs_a_gpu
def test_a_gpu_casts_the_cpus_table():
    plan = IdealDrive(0, images=2).plan
    gpu, cpu = (RayTable.cast(Grid(plan, torch.device(n))).bins.cpu() for n in ("cuda", "cpu"))
    assert ((gpu.int() - cpu).abs() <= 1).float().mean() > 0.995


@needs_a_gpu
@on_every_gpu_path
def test_a_gpu_gives_the_cpus_poses(frames, path):
    ends = []
    for settings in (ModelSettings(device=name, **path) for name in ("cuda", "cpu")):
        table = open_table(DEMO / "plan.yaml", settings)
        localizer = Localizer(table, read_model(settings, in_floats=True), Settings())
        ends.append([localizer.process(frame) for frame in frames][-1])
    assert ends[0].localized
    assert ends[0].base_in_map.pose == pytest.approx(ends[1].base_in_map.pose, abs=0.03)
