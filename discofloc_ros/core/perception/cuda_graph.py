"""Replays a network's kernels as one launch, which saves most of its time on a fast GPU."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

# Takes tensors on the device, and neither reads from the host nor waits for a result.
Pure = Callable[..., Any]
_WARM_UP_RUNS = 3


class Graphed:
    """Captures a graph for each shape of input. The next call overwrites the outputs."""

    def __init__(self, function: Pure) -> None:
        self._function = function
        self._captured: dict[tuple[torch.Size, ...], tuple[Any, list[torch.Tensor], Any]] = {}

    def __call__(self, *inputs: torch.Tensor) -> Any:
        shapes = tuple(tensor.shape for tensor in inputs)
        with torch.cuda.device(inputs[0].device):
            if shapes not in self._captured:
                self._captured[shapes] = self._capture([tensor.clone() for tensor in inputs])
            graph, slots, outputs = self._captured[shapes]
            for slot, tensor in zip(slots, inputs, strict=True):
                slot.copy_(tensor)
            graph.replay()
        return outputs

    def _capture(self, slots: list[torch.Tensor]) -> tuple[Any, list[torch.Tensor], Any]:
        # cuBLAS and cuDNN set themselves up on first use, which must not be captured.
        side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            for _ in range(_WARM_UP_RUNS):
                self._function(*slots)
        torch.cuda.current_stream().wait_stream(side)
        # Another thread may be casting a ray table on the same device.
        with torch.cuda.graph(graph, stream=side, capture_error_mode="thread_local"):
            outputs = self._function(*slots)
        return graph, slots, outputs
