"""Storage invariants for SQLite and DuckDB, proven against real code and gated in CI.

The names here are the whole Python API. They load on first use, so that importing the plugin is free.

The harness imports this package before it starts pytest. PYTEST_DONT_REWRITE keeps pytest from warning of
that, which would be an error in a project with `filterwarnings = error`.
"""

from __future__ import annotations

import importlib

TYPE_CHECKING = False  # Importing `typing` would slow every child process of the harness.
if TYPE_CHECKING:
    from .adapter.run.scenario import LiveStore, Scenario
    from .adapter.session.child.hold import Hold
    from .core.endings import Refused
    from .server import Server

__all__ = ["Hold", "LiveStore", "Refused", "Scenario", "Server"]

_HOMES = {
    "Hold": "adapter.session.child.hold",
    "LiveStore": "adapter.run.scenario",
    "Refused": "core.endings",
    "Scenario": "adapter.run.scenario",
    "Server": "server",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
