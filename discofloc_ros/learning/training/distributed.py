"""The processes that `torchrun` starts; without it, there is one."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

import torch
from torch import distributed

Work = TypeVar("Work", torch.Tensor, list)
# A process may wait at a barrier while the first one renders.
_PATIENCE = timedelta(days=2)


@contextmanager
def joined(device: torch.device) -> Iterator[torch.device]:
    """Gives this process's own device."""
    if "LOCAL_RANK" not in os.environ:
        yield device
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_PATIENCE)
    try:
        yield device
    finally:
        distributed.destroy_process_group()


def rank() -> int:
    return distributed.get_rank() if _is_distributed() else 0


def size() -> int:
    return distributed.get_world_size() if _is_distributed() else 1


def share(work: Work) -> Work:
    return work[rank() :: size()]


def wait() -> None:
    if _is_distributed():
        distributed.barrier()


def add_up(tensors: Sequence[torch.Tensor]) -> None:
    """Replaces each tensor by its sum over all processes."""
    if _is_distributed():
        flat = torch.cat([tensor.reshape(-1) for tensor in tensors])
        distributed.all_reduce(flat)
        for tensor, total in zip(tensors, flat.split([t.numel() for t in tensors]), strict=True):
            tensor.copy_(total.view(tensor.shape))


def _is_distributed() -> bool:
    # A Jetson's torch is built without `distributed`.
    return distributed.is_available() and distributed.is_initialized()
