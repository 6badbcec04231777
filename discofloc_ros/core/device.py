"""Where torch computes, and with how many threads."""

from __future__ import annotations

import re

import cv2
import numpy as np
import torch

from discofloc_ros.core.errors import InputError

CPU = torch.device("cpu")
_THREADS_AVAILABLE = torch.get_num_threads()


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


def has_bfloat16(device: torch.device) -> bool:
    """Whether it multiplies in bfloat16 faster than in float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return bool(torch.cpu._is_avx512_bf16_supported())


def fastest_precision(device: torch.device) -> torch.autocast:
    """bfloat16 is twice as fast on a device that has it, and far slower on any other."""
    return torch.autocast(device.type, torch.bfloat16, has_bfloat16(device))


def limit_threads(most: int) -> None:
    """For the whole process, and never above its cores or `OMP_NUM_THREADS`."""
    torch.set_num_threads(min(most, _THREADS_AVAILABLE))
    cv2.setNumThreads(min(most, _THREADS_AVAILABLE))


def upload(values: np.ndarray | torch.Tensor, device: torch.device) -> torch.Tensor:
    """Floats become float32. A plain copy would wait for all that the device has yet to do."""
    tensor = torch.as_tensor(values)
    tensor = tensor.float() if tensor.is_floating_point() else tensor
    if tensor.is_cpu and device.type == "cuda":
        return tensor.contiguous().pin_memory().to(device, non_blocking=True)
    return tensor.to(device)
