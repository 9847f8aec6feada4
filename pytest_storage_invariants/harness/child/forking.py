"""Decides whether a fork made after importing the adapter is as good as a process that imports it anew.

A wrong "no" only costs time, so any doubt is a no.
"""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..process.native import uses_gevent

_LIBRARY_FOLDERS = (os.path.dirname(os.__file__), str(Path(__file__).parents[2]))
_DEPTH = 3
_CLOCKS_AND_DICE = ("uuid", "datetime", "random", "numpy")
_TOKEN = r"(?a)^(?=.*\d)[\w=+/-]{8,}$|[0-9a-f]{8}"


class Baseline:
    """Taken before the import."""

    def __init__(self) -> None:
        self._descriptors = _descriptors()
        self._modules = set(sys.modules)

    def is_forkable(self, adapter: type) -> bool:
        if sys.platform != "linux" or uses_gevent() or "multiprocessing.synchronize" in sys.modules:
            return False
        if len(os.listdir("/proc/self/task")) > 1 or _descriptors() != self._descriptors:
            return False
        if _has_children() or os.listdir(os.environ["TMPDIR"]):
            return False
        own = self._application_modules(adapter)
        return not any(map(_may_differ_by_process, _state([sys.modules[name] for name in own], own, _DEPTH)))

    def _application_modules(self, adapter: type) -> set[str]:
        """Libraries are written to be forked. The application was never asked to be."""
        package = str(getattr(adapter, "__module__", "")).partition(".")[0]
        files = {
            name: getattr(sys.modules[name], "__file__", None) for name in sys.modules.keys() - self._modules
        }
        return {
            name
            for name, file in files.items()
            if name.partition(".")[0] == package
            or (isinstance(file, str) and "-packages" not in file and not file.startswith(_LIBRARY_FOLDERS))
        }


def _descriptors() -> set[str]:
    return set(os.listdir("/dev/fd"))


def _has_children() -> bool:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True


def _state(holders: list[Any], own: set[str], depth: int) -> Iterator[object]:
    """What these modules hold, following containers and the application's own classes and objects."""
    for holder in holders:
        # Asking type() spares the lazy objects that isinstance() would wake.
        kind = type(holder)
        if kind in (dict, list, tuple, set, frozenset):
            values = list(holder.values() if kind is dict else holder)
        elif depth == _DEPTH or (holder if issubclass(kind, type) else kind).__module__ in own:
            values = [value for name, value in getattr(holder, "__dict__", {}).items() if name[:2] != "__"]
        else:
            continue
        yield from values
        if depth:
            yield from _state(values, own, depth - 1)


def _may_differ_by_process(value: Any) -> bool:
    """A process id, a time or a random token, which every fork would repeat."""
    kind = type(value)
    if kind is str:
        return str(os.getpid()) in value or re.search(_TOKEN, value) is not None
    if kind in (int, float):
        return bool(value == os.getpid() or abs(value) > 10**6 or value != round(value, 4))
    return kind is bytes or str(kind.__module__).partition(".")[0] in _CLOCKS_AND_DICE
