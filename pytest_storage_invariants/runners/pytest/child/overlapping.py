"""Pauses a call between two of its driver calls, while a second thread or task makes the same call.

A thread can be paused before any driver call, and a task only where it awaits. From the pause on, the second
caller goes as far as it can before each further step of the first, and whenever the first frees a lock.
"""

from __future__ import annotations

import asyncio
import inspect
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any

from ....core import sql
from ....core.effects import Overlapped, Pause
from ....core.plan import CallAgain, Overlap
from ....core.recording import Call
from ....core.statement import Statement
from ....system.drivers.links import Link
from ....system.process import native
from .focus import Focusing
from .performer import Tools
from .replay import Replay
from .results import members
from .second_caller import SecondCaller

_LOCKS = (type(native.allocate_lock()), native.RLock)
_HANDLES = ("Connection", "Cursor", "DuckDBPyConnection", "Session", "AsyncSession", "AsyncConnection")


class Overlapping(Focusing):
    def __init__(self, action: Overlap, tools: Tools) -> None:
        super().__init__(action, tools)
        self._action, self._inside, self._stacks = action, tools.links.inside, tools.databases.stacks
        self._outcome = self._recording.overlapped = Overlapped()
        self._second: SecondCaller | None = None
        """It is set for as long as the first call runs."""
        self._latest: Pause | None = None
        """The first call's latest driver call."""
        self._has_awaited = self._has_second_run_sql = False
        self._paused: object = None
        """The thread or the task."""

    def entered(self, name: str, frame: FrameType) -> None:
        if name != self._action.call:
            return
        if not (replay := Replay(frame)).is_possible:
            self._recording.skip_reason = "the call is a generator, or uses up an argument"
            return
        given = [*replay.args, *replay.kwargs.values()]
        self._outcome.is_given_connection = any(map(_is_handle, given))
        self._outcome.is_given_holder = any(_is_handle(held) for it in given for _, held in members(it))
        loop = asyncio._get_running_loop() if inspect.iscoroutinefunction(replay.function) else None
        if inspect.iscoroutinefunction(replay.function) and not isinstance(loop, asyncio.BaseEventLoop):
            self._recording.skip_reason = "its event loop is not asyncio's own"
            return
        self._second = SecondCaller(replay, loop, self._action.seconds)
        self._stand_before_tasks()
        if not self._action.databases:
            self._disturbance.watch(self._recording.calls.setdefault(name, Call()), 3 * self._action.seconds)

    def between(self, link: Link, step: str) -> None:
        if not (second := self._second) or step == "close()":
            return
        is_first = not second.has_started or self._paused == native.get_ident()
        if not is_first or native.get_ident() in self._inside:
            return
        if not (chain := self._stacks.current().chain):
            return
        latest, is_fetch = self._latest, step.startswith(("fetch", "df", "pl(", "arrow", "to_", "get"))
        self._latest = here = Pause(chain, latest.chain if latest else (), sql.excerpt(step), is_fetch)
        if asyncio._get_running_loop() or _serves_a_loop(link):
            if self._has_awaited:
                self._outcome.pauses.append(here._replace(is_of_task=True))
            self._has_awaited = False
        elif latest:
            self._has_awaited = False
            self._outcome.is_on_own_thread |= self._stacks.is_handed_on
            if self._is_due(second, native.get_ident()):
                self._pause_thread(second, link)
            self._outcome.pauses.append(here)

    def before(self, link: Link, statement: Statement) -> None:
        self._has_second_run_sql |= statement.call == CallAgain.NAME
        if statement.call == self._action.call and self._recording.calls[statement.call].outcome:
            self._outcome.outlives_call = True
        super().before(link, statement)

    def call_ended(self, name: str) -> bool:
        if name != self._action.call:
            return False
        second, self._second = self._second, None
        sys.setprofile(None)
        if second:
            if not second.has_started:
                self._exchange("end", self._links, {})
                self._outcome.after_first = self._recording.states.pop("end", ())
            self._recording.calls.setdefault(CallAgain.NAME, Call())
            second.finish()
            self._exchange("end", self._links, {})
        return True

    def _is_due(self, second: SecondCaller, caller: object) -> bool:
        """Return whether a thread or a task is to stand still here. Start the second caller at the pause."""
        if not second.has_started and len(self._outcome.pauses) == self._action.pause:
            self._paused, self._outcome.has_paused = caller, True
            self._recording.calls.setdefault(CallAgain.NAME, Call())
            second.start()
        return self._paused == caller and not second.has_ended

    def _note_wait(self, second: SecondCaller) -> None:
        if not (second.has_ended or self._has_second_run_sql):
            self._outcome.shut_out_until = len(self._outcome.pauses)

    def _pause_thread(self, second: SecondCaller, link: Link) -> None:
        has_turn = link.turn._is_owned()  # type: ignore[attr-defined]
        if has_turn:
            link.turn.release()
        _wait_until(second.head_start())
        if has_turn:
            link.turn.acquire()
        self._note_wait(second)
        sys.setprofile(self._after_freeing_a_lock)

    def _after_freeing_a_lock(self, frame: FrameType, event: str, function: Any) -> None:
        if event != "c_return" or not isinstance(getattr(function, "__self__", None), _LOCKS):
            return
        is_ours = self._stacks.roles[frame.f_code.co_filename] == "harness"
        if self._second and not is_ours and function.__name__ in ("release", "__exit__"):
            _wait_until(self._second.head_start())

    def _stand_before_tasks(self) -> None:
        """A task goes on after an `await` through a callback of its loop, which can be put off."""
        plain: Any = asyncio.BaseEventLoop.call_soon

        def call_soon(loop: Any, callback: Any, *args: Any, context: Any = None) -> Any:
            task, second = getattr(callback, "__self__", None), self._second
            if not (second and isinstance(task, asyncio.Task)):
                return plain(loop, callback, *args, context=context)

            def resume(is_over: Callable[[], bool] | None = None) -> None:
                if not is_over and self._latest and self._is_in_the_source(task):
                    is_over = second.head_start() if self._is_due(second, task) else None
                    self._has_awaited |= not second.has_started or self._paused is task
                if is_over and not is_over():
                    plain(loop, resume, is_over, context=context)
                    return
                if is_over:
                    self._note_wait(second)
                callback(*args)

            return plain(loop, resume, context=context)

        asyncio.BaseEventLoop.call_soon = call_soon  # type: ignore[method-assign,assignment]

    def _is_in_the_source(self, task: asyncio.Task[Any]) -> bool:
        coroutine: Any = task.get_coro()
        while code := getattr(coroutine, "cr_code", None):
            if self._stacks.roles[code.co_filename] == "source":
                return True
            coroutine = coroutine.cr_await
        return False


def _wait_until(is_over: Callable[[], bool]) -> None:
    while not is_over():
        pass


def _is_handle(value: object) -> bool:
    return any(kind.__name__ in _HANDLES for kind in type(value).__mro__)


def _serves_a_loop(link: Link) -> bool:
    """Return whether this is the thread that aiosqlite or apsw runs all of a connection's work on."""
    thread = threading.current_thread()
    modules = (type(thread).__module__, getattr(getattr(thread, "_target", None), "__module__", None))
    return "aiosqlite.core" in modules or getattr(link.connection(), "_worker", None) is not None
