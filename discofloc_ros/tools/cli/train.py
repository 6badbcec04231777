"""`discofloc train`."""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path

import torch

from discofloc_ros.core.device import choose_device
from discofloc_ros.core.errors import InputError
from discofloc_ros.core.perception.model_config import PRESETS, ModelConfig
from discofloc_ros.io.documents import reading
from discofloc_ros.learning.training import distributed
from discofloc_ros.learning.training.negatives import PaperNegatives
from discofloc_ros.learning.training.pipeline import RECIPE_CHANGES, Job, Recipe, train
from discofloc_ros.learning.training.sources import Benchmark, Generated
from discofloc_ros.tools.cli import options

_OF_THE_CONFIG = "backbone", "cls_query", "crop_m"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new model folder")
    parser.add_argument(
        "--work", type=Path, metavar="DIR", help="for data and checkpoints (default: OUT.work)"
    )
    parser.add_argument("--preset", choices=PRESETS, default="default")
    parser.add_argument("--backbone", help="a hub name or a folder, in place of the preset's")
    parser.add_argument(
        "--dataset",
        type=Path,
        metavar="DIR",
        help="Structured3D or Gibson, in place of generated buildings",
    )
    parser.add_argument("--device", default="auto")
    options.add_furniture(parser)
    options.add_fields(parser, Recipe, "recipe")
    switches = options.add_fields(parser, PaperNegatives, "the paper preset's ablations")
    switches.add_argument(
        "--cls-query", metavar="V", help="CLS: the token asks what the patches show (default: True)"
    )
    switches.add_argument("--crop-m", metavar="V", help="The side of a crop in metres (default: 5)")


def run(arguments: argparse.Namespace) -> None:
    given = options.from_fields(arguments, Recipe).model_dump(exclude_unset=True)
    recipe = Recipe(**RECIPE_CHANGES.get(arguments.preset, {}) | given)
    negatives = options.from_fields(arguments, PaperNegatives)
    changes = {n: value for n in _OF_THE_CONFIG if (value := getattr(arguments, n)) is not None}
    with reading("option"):
        config = ModelConfig.model_validate(PRESETS[arguments.preset].model_dump() | changes)
    if config.crop != "square" and (negatives.model_fields_set or "crop_m" in changes):
        raise InputError("crop sizes, slacks and kinds of negative are for --preset paper")

    source: Generated | Benchmark = Generated(recipe.buildings, recipe.seed, arguments.furniture)
    said = {
        "preset": arguments.preset,
        **changes,
        **dict(recipe),
        **negatives.model_dump(exclude_unset=True),
    }
    if arguments.dataset:
        source, said["dataset"] = Benchmark(arguments.dataset), arguments.dataset.resolve().name
        del said["buildings"]
    elif arguments.furniture is None:
        said["furniture"] = "none"
    words = [
        word for name, value in said.items() for word in (f"--{name.replace('_', '-')}", str(value))
    ]
    work = arguments.work or Path(f"{arguments.out}.work")
    if work.resolve().is_relative_to(arguments.out.resolve()):
        raise InputError("--work must lie outside --out")
    with distributed.joined(choose_device(arguments.device)) as device:
        torch.backends.cuda.matmul.allow_tf32 = True
        torchrun = [
            "torchrun",
            "--standalone",
            f"--nproc-per-node={distributed.size()}",
            "-m",
            "discofloc_ros",
        ]
        command = [
            *(torchrun if distributed.size() > 1 else ["discofloc"]),
            "train",
            "--out",
            "DIR",
            *words,
        ]
        train(
            Job(config, recipe, negatives, source, work, shlex.join(command)), arguments.out, device
        )
        if distributed.rank() == 0:
            print(f"The model is in {arguments.out}; {work} is needed only to train again.")
