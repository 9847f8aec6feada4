"""Lets a test's own trace function run beside the harness's, though a thread can have only one."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from types import FrameType, FunctionType, MethodType
from typing import Any

from ....system.observe.frames import HARNESS
from .stacks import Roles
from .traced_call import TracedCall
from .tracer import Tracer

Trace = Callable[[FrameType, str, Any], Any]
_settrace, _gettrace, _settrace_of_threads = sys.settrace, sys.gettrace, threading.settrace


def share_tracing(tracer: Tracer, roles: Roles) -> None:
    """From now on, `sys.settrace` adds a function to the tracer, unless the harness calls it."""

    def settrace(function: Trace | None, /) -> None:
        if sys._getframe(1).f_code.co_filename.startswith(HARNESS):
            if function is None:
                return _settrace(None)
            # A fixture may have set one. Coverage's is written in C, and would displace ours when called.
            function = gettrace() if isinstance(gettrace(), FunctionType | MethodType) else None
        is_theirs = function and function is not _ignore and not _is_ours(function)
        return _settrace(_Both(tracer, roles, function) if function and is_theirs else tracer.on_call)

    def gettrace() -> Any:
        function = _gettrace()
        return function.theirs if isinstance(function, _Both) else _ignore if _is_ours(function) else function

    vars(sys).update(settrace=settrace, gettrace=gettrace)
    vars(threading)["settrace"] = lambda func: _settrace_of_threads(func or tracer.on_call)


def is_displaced() -> bool:
    """Return whether this thread's trace function was replaced in another way, as native code can do."""
    function = _gettrace()
    return function is not None and not _is_ours(function)


def _is_ours(function: object) -> bool:
    return isinstance(function, _Both) or isinstance(getattr(function, "__self__", None), Tracer)


def _ignore(_frame: FrameType, _event: str, _argument: Any) -> None:
    """Stands for the tracer, so that a test which passes events on to it does not repeat them."""


class _Both:
    """The trace function of a thread on which the test has set its own."""

    def __init__(self, tracer: Tracer, roles: Roles, theirs: Trace) -> None:
        self._tracer, self._roles, self.theirs = tracer, roles, theirs

    def __call__(self, frame: FrameType, event: str, argument: Any) -> Any:
        if (role := self._roles[frame.f_code.co_filename]) == "harness":
            return None
        ours = self._tracer.on_call(frame, event, argument)
        if (theirs := self.theirs(frame, event, argument)) is None:
            return ours
        if ours is None and role == "source":
            ours = self._tracer.call_of(frame)
        frame.f_trace_lines = True
        if isinstance(ours, TracedCall):  # The tracer finds a frame's call in its `f_trace`.
            ours.also = _InFrame(None, theirs)
            return ours
        return _InFrame(ours, theirs)


class _InFrame:
    """The trace function of one frame. The test's hears nothing more once the test has removed it."""

    def __init__(self, ours: Trace | None, theirs: Trace) -> None:
        self._ours, self._theirs = ours, theirs

    def __call__(self, frame: FrameType, event: str, argument: Any) -> _InFrame:
        if self._ours:
            self._ours(frame, event, argument)
        if isinstance(_gettrace(), _Both):
            self._theirs = self._theirs(frame, event, argument) or self._theirs
        return self
