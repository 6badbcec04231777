"""Choosing where torch computes."""

from __future__ import annotations

import re

import torch

from discofloc_ros.errors import InputError


def choose_device(name: str) -> torch.device:
    """`auto` takes CUDA where there is one."""
    name = name.lower()
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if not re.fullmatch(r"cpu|cuda(:\d)?", name):
        raise InputError(f"the device {name!r} is not auto, cpu, cuda or cuda:N")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"torch {torch.__version__} finds no device {name}")
    return device
