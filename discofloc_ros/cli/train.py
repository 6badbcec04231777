"""`discofloc train`."""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path

from discofloc_ros.cli import options
from discofloc_ros.device import choose_device
from discofloc_ros.perception.model_config import PRESETS
from discofloc_ros.training.pipeline import Recipe, train


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new model folder")
    parser.add_argument(
        "--work", type=Path, metavar="DIR", help="for data and checkpoints (default: OUT.work)"
    )
    parser.add_argument("--preset", choices=PRESETS, default="default")
    parser.add_argument("--backbone", help="a hub name or a folder, in place of the preset's")
    parser.add_argument("--device", default="auto")
    options.add_furniture(parser)
    options.add_fields(parser, Recipe, "recipe")


def run(arguments: argparse.Namespace) -> None:
    config, recipe = PRESETS[arguments.preset], options.from_fields(arguments, Recipe)
    command = ["discofloc", "train", "--out", "DIR", "--preset", arguments.preset]
    if arguments.backbone:
        config = config.model_copy(update={"backbone": arguments.backbone})
        command += ["--backbone", arguments.backbone]
    for name, value in recipe:
        command += [f"--{name.replace('_', '-')}", str(value)]
    command += [] if arguments.furniture else ["--furniture", "none"]
    work = arguments.work or Path(f"{arguments.out}.work")
    device = choose_device(arguments.device)
    train(config, recipe, arguments.furniture, work, arguments.out, device, shlex.join(command))
    print(f"The model is in {arguments.out}; {work} is no longer needed.")
