"""Imports a program's libraries quickly."""

from __future__ import annotations

import gc
import importlib
from types import ModuleType


def import_for_good(name: str) -> ModuleType:
    """The collector would search the libraries' objects for garbage, again and again."""
    gc.disable()
    try:
        return importlib.import_module(name)
    finally:
        gc.freeze()
        gc.enable()
