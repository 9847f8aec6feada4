"""Follows a test's calls, and where a fault's error goes."""

from __future__ import annotations

import collections
import sys
import threading
import traceback
from collections.abc import Callable
from types import BuiltinFunctionType, FrameType
from typing import Any

from ....core.effects import Effect
from ....core.plan import CallAgain
from .log_capture import LogCapture
from .results import names_the_fault
from .stacks import AS_THE_TEST, CALLERS, NOT_THE_TEAMS, SCHEDULERS, Stack, Stacks
from .traced_call import TracedCall

_FLASHES = ("flash", "add_message")
"""Flask's and Django's functions that show the user a message on the next page."""
_RECEIVERS = ("__call__", "send", "send_robust", "capture_exception", "capture_message")
"""Libraries' functions that pass on what they are given: mocks, signals and error trackers."""
_THREAD_ERROR = "invoke_excepthook"
_HEARD = frozenset((*_FLASHES, *_RECEIVERS, _THREAD_ERROR))
_IN_MODULES_THAT_ARE_HEARD = (*_FLASHES, "excepthook")
"""A module with one of these names has a function that counts even if a library calls it."""


class Tracer:
    """The trace function of every thread."""

    def __init__(
        self,
        stacks: Stacks,
        log_capture: LogCapture,
        on_begin: Callable[[str, FrameType], None],
        on_error: Callable[[FrameType], None],
        on_end: Callable[[TracedCall, FrameType, Any], None],
        on_return_to_test: Callable[[], None],
    ) -> None:
        self._effect: Effect | None = None
        self._stacks, self._roles, self._log_capture = stacks, stacks.roles, log_capture
        self._on_begin, self._on_end, self._on_return_to_test = on_begin, on_end, on_return_to_test
        self._on_faults_error = on_error
        self._counts: collections.Counter[str] = collections.Counter()
        self._running: list[TracedCall] = []
        self._latest: TracedCall | None = None
        """The last call from the test that entered the source."""
        self._catcher: TracedCall | None = None

    def start(self) -> None:
        threading.settrace(self.on_call)
        sys.settrace(self.on_call)

    def follow(self, effect: Effect) -> None:
        """From now on, note in `effect` where the fault's error goes."""
        self._effect = effect
        for top in sys._current_frames().values():
            for frame, _ in traceback.walk_stack(top):
                if self._roles[frame.f_code.co_filename] == "source":
                    self.call_of(frame)

    def call_of(self, frame: FrameType) -> TracedCall:
        if not isinstance(frame.f_trace, TracedCall):
            frame.f_trace = TracedCall(frame, self._on_error, self._ended)
        return frame.f_trace

    def call_from_test(self, stack: Stack) -> TracedCall | None:
        """Work on a thread of the source or of a framework is for the call that the test is in."""
        own: TracedCall | None = stack.call if getattr(stack.call, "is_from_test", False) else None
        if own and not own.outcome:
            return own
        return self._latest if self._latest and not self._latest.outcome else own or self._latest

    def call_around(self, stack: Stack) -> TracedCall | None:
        """Return the test's call into the library that is running, with no frame of the source."""
        if stack.is_by_test or stack.outside:
            return stack.around if getattr(stack.around, "is_from_test", False) else None
        return self._running[-1] if self._running else None

    def on_call(self, frame: FrameType, _event: str, _argument: Any) -> Any:
        """This runs for every call, and most are within a library or the harness."""
        roles, names = self._roles, frame.f_globals
        if (role := roles.get(names.get("__file__", ""))) == "harness":
            return None
        back = frame.f_back
        if (
            role == "library"
            and back
            and roles.get(back.f_globals.get("__file__", "")) in NOT_THE_TEAMS
            and names.keys().isdisjoint(_IN_MODULES_THAT_ARE_HEARD)
        ):
            return None
        role = roles[(code := frame.f_code).co_filename]
        if role == "library":
            if code.co_name in _HEARD and (self._effect or code.co_name in _FLASHES):
                self._in_library(frame)
            # A caller's frame always has a trace function.
            if not (back and back.f_trace) or roles[back.f_code.co_filename] not in CALLERS:
                return None
        elif role in CALLERS:
            if self._effect and back and roles[back.f_code.co_filename] == "source":
                self._hear_callback(frame)
            return self._in_test
        elif role != "source" or not back:
            return None
        call = frame.f_trace
        if not isinstance(call, TracedCall) or call.outcome:
            caller = back.f_code.co_filename
            if roles[caller] != "source" and (roles[caller] in CALLERS or self._is_scheduled(caller)):
                call = self._new_call(frame, back)
            else:  # Tracing slows a frame, so it waits until there is an error to follow.
                call = frame.f_trace = (
                    TracedCall(frame, self._on_error, self._ended) if self._effect else None
                )
        is_new = role == "source" and self._running and self._latest is not self._running[-1]
        if is_new and not self._stacks.is_handed_on:
            self._latest = call if call and call.is_from_test else self._running[-1]
        return call

    def _is_scheduled(self, caller: str) -> bool:
        """Whether asyncio or a thread is running the call for the test itself."""
        return caller.startswith(SCHEDULERS) and not self._stacks.is_handed_on

    def _new_call(self, frame: FrameType, back: FrameType) -> TracedCall:
        name = f"{frame.f_code.co_name} from {back.f_code.co_filename}:{back.f_lineno}"
        self._counts[name] += 1
        name = CallAgain.NAME if back.f_code.co_filename == AS_THE_TEST else f"{name} #{self._counts[name]}"
        self._running.append(TracedCall(frame, self._on_error, self._ended, name))
        call = self._running[-1]
        self._on_begin(call.name, frame)
        return call

    def _in_test(self, frame: FrameType, event: str, argument: Any) -> Any:
        self._on_return_to_test()
        if self._effect and event == "exception" and names_the_fault(argument[1]):
            callers = (each.f_code.co_filename for each, _ in traceback.walk_stack(frame))
            if any(self._roles[each] == "source" for each in callers):
                self._effect.is_caught_by_test = True
            else:
                self._tell("a later call raised the error")
        return self._in_test

    def _on_error(self, call: TracedCall, frame: FrameType, error: BaseException) -> None:
        if self._effect and self._roles[frame.f_code.co_filename] == "source" and names_the_fault(error):
            self._catcher = call
            self._on_faults_error(frame)
            self._effect.seen_at = (frame.f_code.co_filename, frame.f_lineno)
            self._effect.left_at, self._effect.is_caught_by_test = None, False

    def _ended(self, call: TracedCall, frame: FrameType, value: Any) -> None:
        if self._effect and call is self._catcher and call.outcome == "returned":
            self._effect.left_at = (frame.f_code.co_filename, frame.f_lineno)
            self._effect.is_returned = type(value) is str and names_the_fault(value)
            held = [*frame.f_locals.values(), *getattr(frame.f_locals.get("self"), "__dict__", {}).values()]
            if any(type(each) is BuiltinFunctionType and names_the_fault(each.__self__) for each in held):
                self._tell("the error was handed to a callback")  # One such as `errors.append` has no frame.
        if call.is_from_test:
            self._running.remove(call)
            is_new = value is not _first_argument(frame) and call is self._latest
            if self._effect and is_new and names_the_fault(value, 2):
                self._tell("a call returned the error")
            self._on_end(call, frame, value if value is not _first_argument(frame) else None)
        else:
            self._on_end(call, frame, None)

    def _in_library(self, frame: FrameType) -> None:
        name = frame.f_code.co_name
        if name in _FLASHES and isinstance(message := frame.f_locals.get("message"), str):
            self._log_capture.log(message, message)
        elif name in _RECEIVERS and frame.f_back and self._roles[frame.f_back.f_code.co_filename] == "source":
            self._hear_callback(frame)
        elif name == _THREAD_ERROR and names_the_fault(sys.exc_info()[1]):
            self._tell("a thread ended with the error")

    def _hear_callback(self, frame: FrameType) -> None:
        given = [value for name, value in frame.f_locals.items() if name != "self"]
        if any(names_the_fault(value) for value in given if not callable(value)):
            self._tell("the error was handed to a callback")

    def _tell(self, how: str) -> None:
        if self._effect and not self._effect.told:
            self._effect.told = how


def _first_argument(frame: FrameType) -> object:
    """A method that returns its own object gives no result."""
    return frame.f_locals.get("self", frame) if frame.f_code.co_varnames[:1] == ("self",) else frame
