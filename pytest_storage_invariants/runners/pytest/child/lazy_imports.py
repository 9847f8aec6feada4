"""Lets a host import the libraries that its forks would otherwise each import again."""

from __future__ import annotations

import contextlib
import importlib
import sys
import sysconfig
import types
from collections.abc import Collection, Iterable

_INSTALLED = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
_HAVE_THREADS = ("duckdb", "_duckdb", "numpy", "polars", "pyarrow", "torch", "grpc", "gevent", "eventlet")
"""Native threads do not survive a fork."""


def since(known: Collection[str]) -> tuple[str, ...]:
    """Return the installed modules that are not among these. Return none if any may have started a thread."""
    new = {
        name: it
        for name, it in list(sys.modules.items())
        if name not in known and type(it) is types.ModuleType
    }
    if any(name in new for name in _HAVE_THREADS):
        return ()
    return tuple(
        name for name, module in new.items() if str(vars(module).get("__file__")).startswith(_INSTALLED)
    )


def load(names: Iterable[str]) -> None:
    for name in names:
        with contextlib.suppress(Exception):
            importlib.import_module(name)
