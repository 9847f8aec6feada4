"""Changes to other people's modules, which wait until the module is imported."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_waiting: dict[str, list[Callable[[Any], None]]] = {}


def on_import(patchers: Mapping[str, Callable[[Any], None]]) -> None:
    """Call each patcher with its module: now if that is imported, or else as soon as it is."""
    for name, patch in patchers.items():
        _waiting.setdefault(name, []).append(patch)
    catch_up()


def catch_up() -> None:
    """Patch the modules that have been imported, and go ahead of any finder that would hide an import."""
    sys.meta_path[:] = [_Finder, *(finder for finder in sys.meta_path if finder is not _Finder)]
    for name in [name for name in _waiting if sys.modules.get(name)]:
        _patch(name, sys.modules[name])


def _patch(name: str, module: ModuleType) -> None:
    for patch in _waiting.pop(name, ()):
        patch(module)


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """The import system calls this. It lets the usual finders work, and wraps their loader."""
        if name not in _waiting:
            return None
        later = sys.meta_path[sys.meta_path.index(_Finder) + 1 :]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_and_patch(module: ModuleType) -> None:
            execute(module)
            _patch(module.__name__, module)

        spec.loader.exec_module = execute_and_patch  # type: ignore[method-assign]
        return spec
