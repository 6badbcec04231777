"""The optimization loop that both models share."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import safetensors.torch
import torch
from torch import nn
from torch.optim import Optimizer
from tqdm import tqdm

from discofloc_ros.learning.training import distributed
from discofloc_ros.learning.training.optimizer import make_optimizers
from discofloc_ros.learning.training.work_folder import write_tensors

_STEPS_PER_CHECKPOINT, _STEPS_PER_READING = 200, 20
_WARM_UP_SHARE = 0.03


class Schedule(NamedTuple):
    """`batch` is that of all processes together."""

    name: str
    epochs: int
    batch: int
    learning_rate: float
    seed: int = 0


def fit(
    network: nn.Module,
    loss_of: Callable[[torch.Tensor], torch.Tensor],
    samples: int,
    schedule: Schedule,
    work: Path | None = None,
) -> None:
    """Minimizes `loss_of(sample indices)`, carrying on from a checkpoint in `work`.

    Randomness depends on the seed and the step alone, so resuming changes nothing.
    """
    name, epochs, batch, learning_rate, seed = schedule
    batch, checkpoint = (
        max(batch, distributed.size()),
        work / f"{name}.safetensors" if work else None,
    )
    optimizers, per_epoch = make_optimizers(network), max(1, samples // batch)
    steps = epochs * per_epoch * (samples >= distributed.size())
    average: torch.Tensor | None = None
    first = _restore(checkpoint, network, optimizers) if checkpoint and checkpoint.exists() else 0
    network.train()
    progress = tqdm(
        range(first, steps),
        name,
        steps,
        initial=first,
        mininterval=1,
        disable=distributed.rank() > 0,
    )
    for step in progress:
        epoch, position = divmod(step, per_epoch)
        order = torch.randperm(samples, generator=torch.Generator().manual_seed(seed + epoch))
        torch.manual_seed((seed * steps + step) * distributed.size() + distributed.rank())
        network.zero_grad()
        loss = loss_of(distributed.share(order[position * batch :][:batch]))
        (loss / distributed.size()).backward()
        distributed.add_up([p.grad for p in network.parameters() if p.grad is not None])
        # Reading a value waits for the GPU, so most steps read none.
        is_read = (step + 1) % _STEPS_PER_READING == 0 or step + 1 == steps
        nn.utils.clip_grad_norm_(network.parameters(), 1.0, error_if_nonfinite=is_read)
        ramp = min((step + 1) / (_WARM_UP_SHARE * steps), 1, 1.5 * (1 - step / steps))
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = learning_rate * ramp
            optimizer.step()
        average = loss.detach() if average is None else average.lerp(loss.detach(), 0.02)
        if is_read:
            progress.set_postfix(loss=f"{average:.3f}", refresh=False)
        is_due = (step + 1) % _STEPS_PER_CHECKPOINT == 0 or step + 1 == steps
        if checkpoint and is_due and distributed.rank() == 0:
            _save(checkpoint, network, optimizers, step + 1)
    network.eval()


def _save(path: Path, network: nn.Module, optimizers: list[Optimizer], step: int) -> None:
    tensors = {"step": torch.tensor(step)}
    tensors |= {f"network/{name}": value for name, value in network.state_dict().items()}
    for number, optimizer in enumerate(optimizers):
        for index, moments in optimizer.state_dict()["state"].items():
            tensors |= {f"{number}/{index}/{name}": value for name, value in moments.items()}
    write_tensors(path, tensors)


def _restore(path: Path, network: nn.Module, optimizers: list[Optimizer]) -> int:
    tensors = safetensors.torch.load(path.read_bytes())
    network.load_state_dict({name: tensors[f"network/{name}"] for name in network.state_dict()})
    for number, optimizer in enumerate(optimizers):
        state = optimizer.state_dict()
        for key, value in tensors.items():
            if key.startswith(f"{number}/"):
                _, index, name = key.split("/")
                state["state"].setdefault(int(index), {})[name] = value
        optimizer.load_state_dict(state)
    return int(tensors["step"])
