"""Lets code that has met a fault get through its back-off at once. Its sleeps move the clocks on instead."""

from __future__ import annotations

import asyncio
import functools
import sys
import threading
import time
import traceback
from collections.abc import Callable
from types import FrameType
from typing import Any

from ....system.process import native

_CLOCKS = ("monotonic", "perf_counter", "time")
_REAL_SLEEP = 0.001
_FIRST_LEAP = 20
"""From this attempt on the clocks leap ever further, so that any deadline has passed within a few more."""
_LONGEST_LEAP = 3600.0
_LONG_WAIT = 1.0
_NEVER_BACK_OFF = ("_pytest", "pluggy", __name__.partition(".")[0])


class NoticedSleep:
    """`time.sleep`, which tells a listener first. Like the built-in, it is no method in a class."""

    def __init__(self, listener: Callable[[float], None]) -> None:
        self._listener = listener
        functools.update_wrapper(self, native.sleep)

    def __call__(self, seconds: float, /) -> None:
        self._listener(seconds)
        native.sleep(seconds)

    def __reduce__(self) -> str:
        return "sleep"


class Waits:
    def __init__(self) -> None:
        self.attempts = 0
        """How often the engine has turned the source away."""
        self._skipped = 0.0
        self._waiters: set[tuple[int, object]] = set()
        """Each thread, with its task, that has met the error. No other sleeps are shortened."""
        self._replacements: dict[int, Any] = {}
        self._is_on = False

    def start(self) -> None:
        """Replace the sleeps and the clocks, in their modules and in those of the running code."""
        # time-machine needs the built-in `time.time`, and freezegun has clocks of its own.
        clocks = [] if "time_machine" in sys.modules else _CLOCKS
        replacements = [(time, name, functools.partial(self._read, getattr(time, name))) for name in clocks]
        replacements += [(time, "sleep", functools.partial(self._sleep))]
        self._replacements = {id(asyncio.sleep): self._async_sleep}
        self._plain_async_sleep, asyncio.sleep = asyncio.sleep, self._async_sleep
        for module, name, replacement in replacements:
            if type(plain := getattr(module, name)) in (
                type(len),
                NoticedSleep,
            ):  # A test's own stand-in stays.
                self._replacements[id(plain)] = replacement
                setattr(module, name, replacement)
        self._is_on = True

    def stop(self) -> None:
        """Sleeps are real again. The clocks stay ahead."""
        self._is_on = False

    def note_error(self, frame: FrameType | None) -> None:
        """The present thread and task have met the fault's error, in this frame and perhaps its callers."""
        if self._is_on and (waiter := _waiter()) not in self._waiters:
            self._waiters.add(waiter)
            modules = {id(caller.f_globals): caller.f_globals for caller, _ in traceback.walk_stack(frame)}
            for names in modules.values():
                if str(names.get("__name__")).partition(".")[0] not in _NEVER_BACK_OFF:
                    found = {name: self._replacements.get(id(value)) for name, value in list(names.items())}
                    names.update({name: new for name, new in found.items() if new})

    def note_attempt(self, busy_timeout: float) -> None:
        """The engine has given up after a busy timeout that was run down quickly."""
        self.attempts += 1
        leap = 2.0 ** min(self.attempts - _FIRST_LEAP, 20) if self.attempts > _FIRST_LEAP else 0.0
        self._skipped += (busy_timeout + min(leap, _LONGEST_LEAP)) * self._is_on

    def is_in_a_long_wait(self) -> bool:
        """Return whether code that met the error is in a wait that will end by itself."""
        frames = sys._current_frames()
        for frame in filter(None, (frames.get(thread) for thread, _ in self._waiters)):
            timeout = (
                frame.f_locals.get("timeout") if frame.f_code.co_filename == threading.__file__ else None
            )
            if isinstance(timeout, int | float) and timeout > _LONG_WAIT:
                return True
            line = traceback.extract_stack(frame, 1)[0].line or ""
            if "sleep(" in line and frame.f_code is not Waits._sleep.__code__:  # It kept the real function.
                return True
        return False

    def _read(self, plain: Any) -> Any:
        return plain() + self._skipped

    def _shortened(self, seconds: float) -> float:
        if not (self._is_on and seconds > _REAL_SLEEP and _waiter() in self._waiters):
            return seconds
        self._skipped += seconds
        return _REAL_SLEEP

    def _sleep(self, seconds: float) -> None:
        native.sleep(self._shortened(seconds))

    async def _async_sleep(self, delay: float, result: Any = None) -> Any:
        return await self._plain_async_sleep(self._shortened(delay), result)


def _waiter() -> tuple[int, object]:
    loop = asyncio._get_running_loop()
    return native.get_ident(), loop and id(asyncio.current_task(loop))
