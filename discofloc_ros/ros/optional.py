"""Message packages that a robot may lack."""

from __future__ import annotations

import importlib
from typing import Any


def optional_type(module: str, name: str) -> Any:
    """The message or service type, or None if its package is not installed."""
    try:
        return getattr(importlib.import_module(module), name, None)
    except ImportError:
        return None
