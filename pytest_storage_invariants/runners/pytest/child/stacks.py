"""The source's frames behind a statement, even when it runs in a task or on another thread."""

from __future__ import annotations

import contextlib
import contextvars
import functools
import itertools
import os
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple

import _pytest

from ....core.point import Chain, Line
from ....system.observe.frames import HARNESS
from ....system.observe.patches import on_import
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
_DRIVERS = ("apsw", "duckdb", "pysqlite3", "sqlean", "sqlcipher3")
CALLERS = ("test", "project")
"""The roles of the code whose calls are calls."""
NOT_THE_TEAMS = ("library", "harness")


AS_THE_TEST = "<a call that is made again>"
"""The file name of our own code that calls the source as the test did."""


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
    around: Any = None
    """The trace function of the frame that the innermost frame of a test or the project called."""
    library: str = ""
    """The package nearest the driver that the innermost frame called, if it is not Python's or a driver."""


@functools.cache
def _library_of(module: str | None) -> str:
    package = (module or "").partition(".")[0]
    return "" if package in sys.stdlib_module_names or package in _DRIVERS else package


class _Carried(NamedTuple):
    """The stack that handed a task or a thread its work."""

    stack: Stack = Stack()
    serial: int = 0
    """Greater for work that began later."""


class _Job(threading.local):
    """The work that this thread was handed. A context variable would be lost inside `Context.run`."""

    carried = _Carried()
    frame: FrameType | None = None
    """The frame that runs the work. Any beneath it belong to other work."""


class Roles(dict[str, str]):
    """Of each file, by the name that its code has. Until the tests are collected, all are libraries.

    Each read of a frame's `f_code` calls the audit hooks. So code that visits very many frames first looks
    up the `__file__` in a frame's globals, which settles it for a library.
    """

    files: SourceFiles | None = None

    def note_modules(self) -> None:
        """Look up the imported modules' files, so that no fork has to. A lazy module stays unloaded."""
        for module in list(sys.modules.values()):
            with contextlib.suppress(AttributeError, TypeError, KeyError):
                self[object.__getattribute__(module, "__dict__")["__file__"]]

    def __missing__(self, filename: str) -> str:
        if filename == AS_THE_TEST:
            return "test"
        if self.files is None:
            return "library"
        ours = "pytest" if filename.startswith(_PYTEST) else "harness" * filename.startswith(HARNESS)
        self[filename] = role = ours or self.files.role(filename)
        return role


class Stacks:
    """An observer of the places at which work is handed on."""

    def __init__(self) -> None:
        self.roles = Roles()
        self._task = contextvars.ContextVar("task", default=_Carried())  # noqa: B039
        self._job, self._serials = _Job(), itertools.count(1)
        self.around_work: Callable[[Callable[..., Any], Stack], Callable[..., Any]] = lambda work, _: work
        """May wrap work that is about to be handed to another thread."""

    def start(self) -> None:
        on_import(
            {
                "aiosqlite.core": lambda module: self._carry_through(
                    module.Connection, "_execute", is_awaited=True
                ),
                "concurrent.futures.thread": lambda module: self._carry_through(
                    module.ThreadPoolExecutor, "submit", is_awaited=False
                ),
                "asgiref.current_thread_executor": self._patch_asgiref,
                "anyio.to_thread": self._patch_anyio,
                "asyncio.base_events": self._patch_tasks,
                "threading": self._patch_threads,
            }
        )

    @property
    def _carried(self) -> Stack:
        task, job = self._task.get(), self._job.carried
        return task.stack if task.serial > job.serial else job.stack

    @property
    def is_handed_on(self) -> bool:
        """Whether the source started the present task or thread, or gave it its work."""
        return bool(self._carried.chain or getattr(threading.current_thread(), "_of_source", False))

    @property
    def is_on_own_thread(self) -> bool:
        """Whether this is a thread that the source started, and not one that runs a piece of work for it."""
        return not self._job.frame and getattr(threading.current_thread(), "_of_source", False)

    def current(self) -> Stack:
        roles, chain, outside = self.roles, [], None
        frame: FrameType | None = sys._getframe(1)
        callee = root = call = around = None
        is_innermost, is_by_test, library = True, False, ""
        end = self._job.frame
        while frame and frame is not end:
            if (role := roles.get(frame.f_globals.get("__file__", ""))) not in NOT_THE_TEAMS:
                role = roles[filename := frame.f_code.co_filename]
            if role == "pytest":
                break
            if role in NOT_THE_TEAMS:
                if is_innermost and not library and role == "library":
                    library = _library_of(frame.f_globals.get("__name__"))
                callee, frame = frame, frame.f_back
                continue
            if is_innermost:
                around = callee and callee.f_trace
            if role == "source":
                chain.append((filename, frame.f_lineno or 0))
                root = frame
            elif role == "project" and is_innermost:
                outside = (filename, frame.f_lineno or 0)
            elif chain or filename == AS_THE_TEST:  # The frames above that are those of the first call.
                call = callee and callee.f_trace
                break
            is_by_test |= is_innermost and role == "test"
            is_innermost = False
            callee, frame = frame, frame.f_back
        carried = self._carried
        if is_innermost and library in ("", "aiosqlite"):  # SQLAlchemy may have handed aiosqlite the work.
            library = carried.library or library
        if carried.chain:
            whole = (*chain, *carried.chain)
            root = root or carried.root
            return Stack(whole, carried.call, root, outside, is_by_test, carried.job, library=library)
        # What asyncio or a thread runs for the test is a call from the test in itself.
        if root and getattr(root.f_trace, "is_from_test", False):
            call = root.f_trace
        outside = outside or (None if chain else carried.outside)
        return Stack(tuple(chain), call, root, outside, is_by_test, around=around, library=library)

    def carry(self, work: Callable[..., Any], is_awaited: bool = True) -> Callable[..., Any]:
        """The same work, to be run once, which on any thread counts as called from the present stack."""
        stack = self.current()
        work = self.around_work(work, stack)
        # Work that has been run holds no frame, so it keeps none of the source's variables alive.
        held = [stack if is_awaited else stack._replace(root=None, job=object())]
        return lambda *args, **kwargs: self._under(held.pop(), work, args, kwargs)

    def _under(self, stack: Stack, work: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        job = self._job
        earlier = job.carried, job.frame
        job.carried, job.frame = _Carried(stack._replace(around=None), next(self._serials)), sys._getframe()
        try:
            return work(*args, **kwargs)
        finally:
            job.carried, job.frame = earlier

    def _carry_for_source(self, work: Callable[..., Any]) -> Callable[..., Any]:
        """What a framework hands on by itself, such as a view, stays part of the test's call."""
        return self.carry(work, is_awaited=False) if self.current().chain else work

    def _patch_anyio(self, module: Any) -> None:
        plain = module.run_sync

        @functools.wraps(plain)
        async def run_sync(func: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
            return await plain(self._carry_for_source(func), *args, **kwargs)

        module.run_sync = run_sync

    def _patch_asgiref(self, module: Any) -> None:
        plain = module.CurrentThreadExecutor.submit

        def submit(executor: Any, work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
            return plain(executor, self._carry_for_source(work), *args, **kwargs)

        module.CurrentThreadExecutor.submit = submit

    def _carry_through(self, owner: Any, name: str, is_awaited: bool) -> None:
        plain = getattr(owner, name)

        def hand_on(it: Any, work: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
            return plain(it, self.carry(work, is_awaited), *args, **kwargs)

        setattr(owner, name, hand_on)

    def _patch_tasks(self, module: Any) -> None:
        plain = module.BaseEventLoop.create_task  # A task keeps a copy of the context that it is made in.

        def create_task(*args: Any, **kwargs: Any) -> Any:
            stack = self.current()._replace(root=None, outside=None, job=None, around=None)
            token = self._task.set(_Carried(stack, next(self._serials)))
            try:
                return plain(*args, **kwargs)
            finally:
                self._task.reset(token)

        module.BaseEventLoop.create_task = create_task

    def _patch_threads(self, module: Any) -> None:
        plain = module.Thread.start

        def start(thread: Any) -> None:
            thread._of_source = bool(self.current().chain)
            caller = sys._getframe(1)
            while caller.f_back and caller.f_code.co_filename.startswith((HARNESS, _FUTURES)):
                caller = caller.f_back
            thread._of_test = self.roles[caller.f_code.co_filename] == "test"
            plain(thread)

        module.Thread.start = start
