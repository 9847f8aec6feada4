"""The source's frames behind a statement, even when it runs in a task or on another thread."""

from __future__ import annotations

import contextvars
import os
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple

import _pytest

from ....core.point import Chain, Line
from ....system.observe.frames import HARNESS
from ....system.observe.patches import Patches
from ...source_files import SourceFiles

_PYTEST = os.path.dirname(_pytest.__file__) + os.sep
_FUTURES = os.path.join(os.path.dirname(threading.__file__), "concurrent")
SCHEDULERS = (
    threading.__file__,
    _FUTURES,
    os.path.join(os.path.dirname(threading.__file__), "asyncio"),
    __file__,
)
"""The files whose frames run work that was handed to them."""
CALLERS = ("test", "project")
"""The roles of the code whose calls are calls."""


class Stack(NamedTuple):
    chain: Chain = ()
    call: Any = None
    """The trace function of the frame that the test called, if it is known."""
    root: FrameType | None = None
    """The outermost frame of the source on this thread, or in the task that awaits this thread."""
    outside: Line | None = None
    """The innermost frame, if it is the project's and not the source's."""
    is_by_test: bool = False
    """Whether the innermost frame that is not a library's is a test's."""
    job: object = None
    """The same throughout one piece of work that a thread pool runs."""


class Roles(dict[str, str]):
    """Of each file, by the name that its code has. Until the tests are collected, all are libraries."""

    files: SourceFiles | None = None

    def __missing__(self, filename: str) -> str:
        if self.files is None:
            return "library"
        ours = "pytest" if filename.startswith(_PYTEST) else "harness" * filename.startswith(HARNESS)
        self[filename] = role = ours or self.files.role(filename)
        return role


class Stacks:
    """An observer of the places at which work is handed on."""

    def __init__(self) -> None:
        self.roles = Roles()
        self._carried = contextvars.ContextVar("carried", default=Stack())  # noqa: B039
        self._patches = Patches()

    def start(self) -> None:
        self._patches.on_import(
            {
                "aiosqlite.core": lambda module: self._carry_through(
                    module.Connection, "_execute", is_awaited=True
                ),
                "concurrent.futures.thread": lambda module: self._carry_through(
                    module.ThreadPoolExecutor, "submit", is_awaited=False
                ),
                "asyncio.base_events": self._patch_tasks,
                "threading": self._patch_threads,
            }
        )

    @property
    def is_handed_on(self) -> bool:
        """Whether the source started the present task or thread, or gave it its work."""
        return bool(self._carried.get().chain or getattr(threading.current_thread(), "_of_source", False))

    def current(self) -> Stack:
        roles, chain, outside = self.roles, [], None
        frame: FrameType | None = sys._getframe(1)
        callee = root = call = None
        is_innermost, is_by_test = True, False
        while frame and (role := roles[filename := frame.f_code.co_filename]) != "pytest":
            if role in ("library", "harness"):
                callee, frame = frame, frame.f_back
                continue
            if role == "source":
                chain.append((filename, frame.f_lineno or 0))
                root = frame
            elif role == "project" and is_innermost:
                outside = (filename, frame.f_lineno or 0)
            elif chain:
                call = callee and callee.f_trace
                break
            is_by_test |= is_innermost and role == "test"
            is_innermost = False
            callee, frame = frame, frame.f_back
        carried = self._carried.get()
        if carried.chain:
            whole = (*chain, *carried.chain)
            return Stack(whole, carried.call, root or carried.root, outside, is_by_test, carried.job)
        # What asyncio or a thread runs for the test is a call from the test in itself.
        if root and getattr(root.f_trace, "is_from_test", False):
            call = root.f_trace
        return Stack(tuple(chain), call, root, outside or (None if chain else carried.outside), is_by_test)

    def carry(self, work: Callable[..., Any], is_awaited: bool = True) -> Callable[..., Any]:
        """The same work, to be run once, which on any thread counts as called from the present stack."""
        stack = self.current()
        # Work that has been run holds no frame, so it keeps none of the source's variables alive.
        held = [stack if is_awaited else stack._replace(root=None, job=object())]
        return lambda *args, **kwargs: self._under(held.pop(), work, args, kwargs)

    def _under(self, stack: Stack, work: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        token = self._carried.set(stack)
        try:
            return work(*args, **kwargs)
        finally:
            self._carried.reset(token)

    def _carry_through(self, owner: Any, name: str, is_awaited: bool) -> None:
        plain = getattr(owner, name)

        def hand_on(it: Any, work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
            return plain(it, self.carry(work, is_awaited), *args, **kwargs)

        self._patches.replace(owner, name, hand_on)

    def _patch_tasks(self, module: Any) -> None:
        plain = module.BaseEventLoop.create_task  # A task keeps a copy of the context that it is made in.
        self._patches.replace(
            module.BaseEventLoop,
            "create_task",
            lambda *args, **kwargs: self._under(
                self.current()._replace(root=None, outside=None, job=None), plain, args, kwargs
            ),
        )

    def _patch_threads(self, module: Any) -> None:
        plain = module.Thread.start

        def start(thread: Any) -> None:
            thread._of_source = bool(self.current().chain)
            caller = sys._getframe(1)
            while caller.f_back and caller.f_code.co_filename.startswith((HARNESS, _FUTURES)):
                caller = caller.f_back
            thread._of_test = self.roles[caller.f_code.co_filename] == "test"
            plain(thread)

        self._patches.replace(module.Thread, "start", start)
