"""Changes to other people's modules that can be undone, and that wait until the module is imported."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class Patches:
    def __init__(self) -> None:
        self._replaced: list[tuple[object, str, object]] = []
        self._waiting: dict[str, Callable[[Any], None]] = {}

    def replace(self, owner: object, name: str, value: object) -> None:
        self._replaced.append((owner, name, vars(owner).get(name) or getattr(owner, name)))
        setattr(owner, name, value)

    def on_import(self, patchers: Mapping[str, Callable[[Any], None]]) -> None:
        """Call each patcher with its module: now if that is imported, or else as soon as it is."""
        for name, patch in patchers.items():
            if sys.modules.get(name):
                patch(sys.modules[name])
            else:
                self._waiting[name] = patch
        sys.meta_path.insert(0, self)

    def undo(self) -> None:
        self._waiting.clear()
        sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self]
        while self._replaced:
            setattr(*self._replaced.pop())

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """The import system calls this. It lets the usual finders work, and wraps their loader."""
        if name not in self._waiting:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_and_patch(module: ModuleType) -> None:
            execute(module)
            if patch := self._waiting.pop(module.__name__, None):
                patch(module)

        spec.loader.exec_module = execute_and_patch  # type: ignore[method-assign]
        return spec
