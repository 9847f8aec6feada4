"""The source's frames behind a statement, even when a library runs it on another thread."""

from __future__ import annotations

import os
import sys
from _thread import _local
from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple

import _pytest

from ...watch.patches import Patches
from .source import SourceFiles

_PYTEST = os.path.dirname(_pytest.__file__) + os.sep

Chain = tuple[tuple[str, int], ...]
"""The file and line of each source frame, the innermost first. This is a statement's place."""


class Stack(NamedTuple):
    chain: Chain = ()
    outermost: FrameType | None = None


class Stacks:
    """An observer of the places at which work is handed to another thread."""

    def __init__(self) -> None:
        self.source: SourceFiles | None = None
        """Known once the tests are collected."""
        self._carried = _local()
        self._patches = Patches()

    def start(self) -> None:
        self._patches.on_import(
            {"aiosqlite.core": self._patch_aiosqlite, "concurrent.futures.thread": self._patch_pool}
        )

    def stop(self) -> None:
        self._patches.undo()

    @property
    def is_carried(self) -> bool:
        return bool(getattr(self._carried, "stack", Stack()).chain)

    def current(self) -> Stack:
        own, carried = self.of(sys._getframe(1)), getattr(self._carried, "stack", None)
        return Stack(own.chain + carried.chain, carried.outermost or own.outermost) if carried else own

    def of(self, frame: FrameType | None) -> Stack:
        if self.source is None:
            return Stack()
        shown, chain, outermost = self.source.shown, [], None
        while frame:
            filename = frame.f_code.co_filename
            if shown(filename):
                chain.append((filename, frame.f_lineno or 0))
                outermost = frame
            elif filename.startswith(_PYTEST):  # Dozens of pytest's own frames lie above a test.
                break
            frame = frame.f_back
        return Stack(tuple(chain), outermost)

    def carry(self, work: Callable[..., Any]) -> Callable[..., Any]:
        """The same work, which on any thread counts as called from the present stack."""
        stacks = [self.current()]

        def carried(*args: Any, **kwargs: Any) -> Any:
            self._carried.stack = stacks.pop() if stacks else None
            try:
                return work(*args, **kwargs)
            finally:
                self._carried.stack = None

        return carried

    def _patch_aiosqlite(self, module: Any) -> None:
        execute = module.Connection._execute
        self._patches.replace(
            module.Connection,
            "_execute",
            lambda connection, work, /, *args, **kwargs: execute(
                connection, self.carry(work), *args, **kwargs
            ),
        )

    def _patch_pool(self, module: Any) -> None:
        submit = module.ThreadPoolExecutor.submit
        self._patches.replace(
            module.ThreadPoolExecutor,
            "submit",
            lambda pool, work, /, *args, **kwargs: submit(pool, self.carry(work), *args, **kwargs),
        )
