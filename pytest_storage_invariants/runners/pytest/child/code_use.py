"""Notices which functions run, outside the installed libraries, at little cost to the tests."""

from __future__ import annotations

import cProfile
import sys
import threading
import traceback
from collections.abc import Callable
from types import CodeType

from ....core.point import Line


class MonitoredCode:
    """From Python 3.12. A library's function is heard only once."""

    _TOOL = 4

    def __init__(self, is_followed: Callable[[str], bool]) -> None:
        self._ran: dict[Line, CodeType] = {}
        """By their first lines, as hashing code is slow, and `id` calls the audit hooks."""
        self._is_followed = is_followed
        ran, monitoring = self._ran, sys.monitoring  # type: ignore[attr-defined,unused-ignore]

        def started(code: CodeType, _offset: int) -> object:
            if (line := (code.co_filename, code.co_firstlineno)) not in ran:
                if not is_followed(code.co_filename):
                    return monitoring.DISABLE
                ran[line] = code
            return None

        monitoring.use_tool_id(self._TOOL, "storage-invariants")
        for event in (monitoring.events.PY_START, monitoring.events.PY_RESUME):
            monitoring.register_callback(self._TOOL, event, started)
        monitoring.set_events(self._TOOL, monitoring.events.PY_START | monitoring.events.PY_RESUME)

    def take(self) -> list[CodeType] | None:
        running = [code for code in _running() if self._is_followed(code.co_filename)]
        return running + [self._ran.pop(key) for key in list(self._ran)]


class ProfiledCode:
    """Before Python 3.12, the profiler is the cheapest way. Each thread needs one of its own."""

    def __init__(self, is_followed: Callable[[str], bool]) -> None:
        self._is_followed = is_followed
        self._profiles: dict[cProfile.Profile, threading.Thread] = {}
        threading.setprofile(self._start)
        self._start()

    def _start(self, *_: object) -> None:
        """A profile is used again and never freed: freeing one stops the present thread's."""
        spare = (profile for profile, thread in list(self._profiles.items()) if not thread.is_alive())
        profile = next(spare, None) or cProfile.Profile(subcalls=False, builtins=False)
        self._profiles[profile] = threading.current_thread()
        profile.enable()

    def take(self) -> list[CodeType] | None:
        """Return None if a test has put a profiler of its own in the place of ours."""
        ran: list[object] = [*_running()]  # A profile lists only the calls that have ended.
        for profile in list(self._profiles):
            ran += [entry.code for entry in profile.getstats()]
            profile.clear()
        present: object = sys.getprofile()
        if present not in self._profiles and threading.current_thread() is threading.main_thread():
            self._start()
            return None
        return [code for code in ran if isinstance(code, CodeType) and self._is_followed(code.co_filename)]


def _running() -> list[CodeType]:
    """A thread may stay in one function from test to test."""
    stacks = map(traceback.walk_stack, sys._current_frames().values())
    return [frame.f_code for stack in stacks for frame, _ in stack]


CodeUse = MonitoredCode if sys.version_info >= (3, 12) else ProfiledCode
