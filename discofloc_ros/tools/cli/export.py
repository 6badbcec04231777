"""`discofloc export`."""

from __future__ import annotations

import argparse
from pathlib import Path

from discofloc_ros.core.perception.onnx_model import export
from discofloc_ros.core.settings import ModelSettings
from discofloc_ros.io.atomic import creating
from discofloc_ros.io.model_folder import read_card, read_model, write_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new model folder")
    for name in ("model", "backbone"):
        description = ModelSettings.model_fields[name].description
        parser.add_argument(f"--{name}", default="", metavar="DIR", help=description)


def run(arguments: argparse.Namespace) -> None:
    settings = ModelSettings(model=arguments.model, backbone=arguments.backbone, device="cpu")
    with creating(arguments.out) as folder:
        model = read_model(settings, in_floats=True)
        write_model(folder, model.config, model.heads, read_card(settings))
        export(model, folder)
    print(f"The model is in {arguments.out}. Named in model:= or --model, it runs on ONNX Runtime.")
