"""Storage invariants for SQLite and DuckDB, proven against real code and gated in CI.

The names here are the whole Python API. They load on first use, so that importing the plugin is free.
"""

from __future__ import annotations

import importlib

TYPE_CHECKING = False  # Importing `typing` would slow every child process of the harness.
if TYPE_CHECKING:
    from .harness.child.hold import Hold
    from .harness.endings import Refused
    from .harness.scenario import LiveStore, Scenario

__all__ = ["Hold", "LiveStore", "Refused", "Scenario"]

_HOMES = {"Hold": "child.hold", "LiveStore": "scenario", "Refused": "endings", "Scenario": "scenario"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.harness.{_HOMES[name]}"), name)
