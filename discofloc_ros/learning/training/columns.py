"""Named tuples of tensors that have a row per view."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

import torch

from discofloc_ros.core.device import upload

Columns = TypeVar("Columns", bound=tuple)


def joined(parts: Sequence[Columns]) -> Columns:
    return type(parts[0])(*(torch.cat(column) for column in zip(*parts, strict=True)))


def rows(columns: Columns, views: torch.Tensor, device: torch.device | None = None) -> Columns:
    """Copies. On their way to a `device`, floats become float32."""
    picked = (column[views] for column in columns)
    return type(columns)(*(upload(column, device) if device else column for column in picked))
