"""A second thread or task that makes a test's call, and whether it has ended or is waiting."""

from __future__ import annotations

import asyncio
import contextvars
import linecache
import os
import sys
import threading
from collections.abc import Callable
from typing import Any

from ....system.process import native, outside
from .replay import Replay

_TICK = 0.0005
_STILL_LOOKS = 3 if sys.platform == "linux" else 200
"""So many looks in a row must find no thread moving. Only Linux shows which threads wait for a core."""


class SecondCaller:
    """It is a task on `loop` if there is one, and otherwise a thread."""

    def __init__(self, replay: Replay, loop: asyncio.AbstractEventLoop | None, patience: float) -> None:
        """`patience` is the seconds for which it may compute or sleep while the first caller stands still."""
        self.has_started = self.has_ended = False
        self.loop = loop
        self._replay, self._patience = replay, patience
        self._task: asyncio.Task[None] | None = None
        self._thread: threading.Thread | None = None
        self._last_look: object = None
        self._still_looks = 0

    def start(self) -> None:
        """It gets none of the first caller's context variables, as another request would not."""
        if self.has_started:
            return
        self.has_started = True
        if self.loop:
            self.loop.call_soon_threadsafe(self._start_task, context=contextvars.Context())
        else:
            native.start_new_thread(self._run_thread, ())

    def head_start(self) -> Callable[[], bool]:
        """Return a function to poll, which says whether the second caller has gone as far as it can."""
        stopwatch = outside.Stopwatch(lambda: [os.getpid()])

        def is_over() -> bool:
            if self.has_ended or not self._patience or self._is_waiting():
                return True
            if stopwatch.read() > self._patience:  # It polls for something that the first caller holds.
                self._patience = 0
            native.sleep(_TICK)
            return False

        return is_over

    def finish(self) -> None:
        """Return when the call has ended. The test's own task stands still meanwhile."""
        self.start()
        loop: Any = asyncio._get_running_loop()
        if task := asyncio.current_task(loop) if loop else None:
            asyncio.tasks._leave_task(loop, task)
        due = len(loop._ready) if loop else 0
        while not self.has_ended:
            native.sleep(_TICK)
            if loop:
                loop.call_soon(int)  # So that the turn does not block.
                sys.call_tracing(_run_one_turn, (loop,))
        for _ in range(due):  # The turn that this interrupted has counted its callbacks.
            loop.call_soon(int)
        if task:
            asyncio.tasks._enter_task(loop, task)

    def _run_thread(self) -> None:
        try:
            self._thread = threading.current_thread()  # This also lists it among the threads.
            sys.setprofile(threading.getprofile())
            sys.settrace(threading.gettrace())
            self._replay.call()
        finally:
            self.has_ended = True

    def _start_task(self) -> None:
        # `create_task` would count the task as work of the code that is running.
        self._task = asyncio.Task(self._replay.awaited(), loop=self.loop)
        self._task.add_done_callback(self._task_ended)

    def _task_ended(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled():
            task.exception()  # The tracer has recorded it.
        self.has_ended = True

    def _is_waiting(self) -> bool:
        """Return whether no other thread or task can run, and the second caller is not merely sleeping."""
        others = [it for it in threading.enumerate() if it.native_id and it.ident != native.get_ident()]
        samples = [outside.sample(thread.native_id or 0) for thread in others]
        look = [sample.ran for sample in samples]
        is_still = (
            bool(self._task or self._thread)
            and look == self._last_look
            and not any(sample.state in "RD" for sample in samples)
            and not getattr(asyncio._get_running_loop(), "_ready", None)
            and not self._is_sleeping()
        )
        self._last_look, self._still_looks = look, self._still_looks + 1 if is_still else 0
        return self._still_looks >= _STILL_LOOKS

    def _is_sleeping(self) -> bool:
        if self._task:
            innermost: Any = self._task.get_coro()
            while hasattr(getattr(innermost, "cr_await", None), "cr_await"):
                innermost = innermost.cr_await
            return getattr(innermost, "__name__", "") == "sleep"
        frame = sys._current_frames().get(self._thread.ident or 0) if self._thread else None
        return frame is not None and "sleep(" in linecache.getline(frame.f_code.co_filename, frame.f_lineno)


def _run_one_turn(loop: Any) -> None:
    sys.settrace(sys.gettrace())  # Python 3.11 does not turn tracing on again by itself.
    loop._run_once()
