"""Named tuples of tensors that have a row per view."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

import torch

Columns = TypeVar("Columns", bound=tuple)


def joined(parts: Sequence[Columns]) -> Columns:
    return type(parts[0])(*(torch.cat(column) for column in zip(*parts, strict=True)))


def rows(columns: Columns, views: torch.Tensor, device: torch.device | None = None) -> Columns:
    return type(columns)(*(column[views].to(device) for column in columns))
