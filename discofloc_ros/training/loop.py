"""The optimization loop that both models share."""

from __future__ import annotations

import math
from collections.abc import Callable
from pathlib import Path

import safetensors.torch
import torch
from torch import nn
from tqdm import tqdm

from discofloc_ros.files.atomic import write_atomically

_STEPS_PER_CHECKPOINT = 200
_WARM_UP_SHARE = 0.03


def fit(
    network: nn.Module,
    loss_of: Callable[[torch.Tensor], torch.Tensor],
    *,
    samples: int,
    epochs: int,
    batch: int,
    learning_rate: float,
    seed: int,
    checkpoint: Path,
) -> None:
    """Minimizes `loss_of(sample indices)`, carrying on from `checkpoint` if there is one.

    Randomness depends on the seed and the step alone, so resuming changes nothing.
    """
    optimizer = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.98), weight_decay=0.05)
    per_epoch = max(1, samples // batch)
    steps = epochs * per_epoch
    first = _restore(checkpoint, network, optimizer) if checkpoint.exists() else 0
    network.train()
    progress = tqdm(range(first, steps), checkpoint.stem, steps, initial=first, mininterval=1)
    average = math.nan
    for step in progress:
        epoch, position = divmod(step, per_epoch)
        order = torch.randperm(samples, generator=torch.Generator().manual_seed(seed + epoch))
        torch.manual_seed(seed * steps + step)
        ramp = min((step + 1) / (_WARM_UP_SHARE * steps), 1, 1.5 * (1 - step / steps))
        optimizer.param_groups[0]["lr"] = learning_rate * ramp
        loss = loss_of(order[position * batch :][:batch])
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0, error_if_nonfinite=True)
        optimizer.step()
        average = loss.item() if step == first else 0.98 * average + 0.02 * loss.item()
        progress.set_postfix(loss=f"{average:.3f}", refresh=False)
        if (step + 1) % _STEPS_PER_CHECKPOINT == 0 or step + 1 == steps:
            _save(checkpoint, network, optimizer, step + 1)
    network.eval()


def _save(path: Path, network: nn.Module, optimizer: torch.optim.Optimizer, step: int) -> None:
    tensors = {"step": torch.tensor(step)}
    tensors |= {f"network/{name}": value for name, value in network.state_dict().items()}
    for index, moments in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": value for name, value in moments.items()}
    contiguous = {name: value.cpu().contiguous() for name, value in tensors.items()}
    write_atomically(path, safetensors.torch.save(contiguous))


def _restore(path: Path, network: nn.Module, optimizer: torch.optim.Optimizer) -> int:
    tensors = safetensors.torch.load(path.read_bytes())
    network.load_state_dict({name: tensors[f"network/{name}"] for name in network.state_dict()})
    state = optimizer.state_dict()
    for key, value in tensors.items():
        if key.startswith("optimizer/"):
            _, index, name = key.split("/")
            state["state"].setdefault(int(index), {})[name] = value
    optimizer.load_state_dict(state)
    return int(tensors["step"])
