"""Lets a host import the libraries, and compile the patterns, that its forks would otherwise each repeat."""

from __future__ import annotations

import contextlib
import importlib
import re
import sys
import sysconfig
import types
from typing import Any

from ..messages import HeadStart

_INSTALLED = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
_HAVE_THREADS = ("duckdb", "numpy", "polars", "pyarrow", "torch", "grpc", "gevent", "eventlet")
"""Native threads do not survive a fork."""


class Loaded:
    """What this process has loaded now."""

    def __init__(self) -> None:
        self._modules, self._patterns = set(sys.modules), set(_patterns())

    def since(self) -> HeadStart:
        """Return what has been loaded since, with no library if any may have started a thread."""
        new = {name: module for name, module in list(sys.modules.items()) if name not in self._modules}
        files = {
            name: str(vars(it).get("__file__")) for name, it in new.items() if type(it) is types.ModuleType
        }
        libraries = [name for name, file in files.items() if file.startswith(_INSTALLED)]
        patterns = [pattern for pattern in _patterns() if pattern not in self._patterns]
        return HeadStart([] if any(name in new for name in _HAVE_THREADS) else libraries, patterns)


def load(head_start: HeadStart) -> None:
    for name in head_start.libraries:
        with contextlib.suppress(Exception):
            importlib.import_module(name)
    for text, flags in head_start.patterns:
        re.compile(text, flags)


def _patterns() -> list[tuple[Any, int]]:
    return [(text, flags) for kind, text, flags in list(vars(re)["_cache"]) if kind in (str, bytes)]
