"""Patches the engines and logging at the moment that the application imports them."""

from __future__ import annotations

import collections
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from . import watch_duckdb, watch_sqlite

warnings: collections.deque[str] = collections.deque(maxlen=50)
"""The latest log records at WARNING or above, each with its exception."""


def install() -> None:
    patches: dict[str, Callable[[Any], None]] = {
        "sqlite3": watch_sqlite.patch_sqlite3,
        "apsw": watch_sqlite.patch_apsw,
        "duckdb": watch_duckdb.patch,
        "logging": _patch_logging,
    }
    for name in patches.keys() & sys.modules.keys():
        patches.pop(name)(sys.modules[name])
    sys.meta_path.insert(0, _AfterImport(patches))


class _AfterImport:
    def __init__(self, patches: dict[str, Callable[[Any], None]]) -> None:
        self._patches = patches

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._patches:
            return None
        specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, specs), None)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_and_patch(module: ModuleType) -> None:
            execute(module)
            if patch := self._patches.pop(module.__name__, None):
                patch(module)

        spec.loader.exec_module = execute_and_patch  # type: ignore[method-assign]
        return spec


def _patch_logging(logging: Any) -> None:
    # A handler on the root logger would miss loggers that do not propagate, and disarm basicConfig().
    call_handlers = logging.Logger.callHandlers

    def note_and_call_handlers(logger: Any, record: Any) -> None:
        if record.levelno >= logging.WARNING:
            try:
                warnings.append(logging.Formatter().format(logging.makeLogRecord(vars(record))))
            except Exception:
                warnings.append(str(record.msg))
        call_handlers(logger, record)

    logging.Logger.callHandlers = note_and_call_handlers
