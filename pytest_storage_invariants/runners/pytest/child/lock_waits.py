"""Notices what the source waits for while it holds the write lock.

Sleeps and connections are always noticed. To see the calls of stand-ins and of libraries, a trace function
is set when the lock is taken, and removes itself soon after the lock is released.
"""

from __future__ import annotations

import asyncio
import contextlib
import functools
import linecache
import re
import socket
import sys
import threading
import time
import traceback
from collections import Counter
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any, NamedTuple

from ....core.engines import is_refusal
from ....core.lock_use import IMPLICIT, NETWORK, PROCESS, SLEEP, STAND_IN, UNKNOWN
from ....core.point import Chain
from ....system.drivers.links import Link
from ....system.observe.patches import on_import
from ....system.process import audit_events
from . import stand_ins
from .slow_code import SlowCode, wait_of_function
from .stacks import SCHEDULERS, Stack, Stacks
from .waits import NoticedSleep
from .watched_transactions import Hold, WatchedTransactions, mark

_EVENTS = {
    "socket.connect": NETWORK,
    "http.client.send": NETWORK,
    "smtplib.send": NETWORK,
    "os.system": PROCESS,
}
_JOINS = re.compile(
    r"concurrent\.futures\._base\.(result|wait|as_completed|__exit__)|anyio\.to_thread\.run_sync"
    r"|asyncio\.(tasks\.(gather|wait|wait_for|as_completed)|threads\.to_thread|taskgroups\.__aexit__)"
    r"|asyncio\.base_events\.run_in_executor"
)
"""The functions with which code waits for work that it has handed on."""
_SOUNDS_SLOW = re.compile(
    r"(?i)(?<![a-z])(send|fetch(?!one|all|many)|post|request|(up|down)load|client|http|api|llm|embed|mail|smtp"
    r"|notif|charge|gateway|publish|webhook|remote|service|sleep|summari[sz])"
)
_MOST_TRACED_HOLDS = 3
"""For each place that takes the lock, in a test that has replaced something. Any other test has one."""
_MOST_TRACED_CALLS = 50_000
"""In one test."""
_CALLS_BETWEEN_LOOKS = 200
_MOST_LOOKS_AT_A_CALL = 20


class Wait(NamedTuple):
    link: Link
    chain: Chain
    taken_at: Chain
    library: str
    name: str
    flags: tuple[str, ...]


class LockWaits:
    def __init__(self, stacks: Stacks) -> None:
        self.on_wait: Callable[[Wait], None] = lambda _wait: None
        self._stacks, self.transactions = stacks, WatchedTransactions(stacks)
        on_import({"sqlalchemy.orm.session": self.transactions.follow_sessions})
        vars(time)["sleep"] = NoticedSleep(self._slept)
        self._notice_timeouts()
        self._stand_ins = stand_ins.StandIns()
        self._handlers: dict[CodeType, Callable[[FrameType], None] | None] = {}
        self._calls, self.slept = 0, 0.0
        self._counts: Counter[object] = Counter()
        audit_events.listen(_EVENTS, self._audit)

    def begin(self) -> None:
        """A test is about to be watched."""
        self._stacks.around_work = self._around_work
        self._calls, self.slept = 0, 0.0
        self._counts.clear()

    def follow(self, hold: Hold | None) -> None:
        """The source may just have taken the lock."""
        if hold:
            count = self._counts[hold.taken_at] = self._counts[hold.taken_at] + 1
            hold.is_traced = count == 1 or (count <= _MOST_TRACED_HOLDS and bool(self._stand_ins.in_place()))
            self._trace_this_thread()

    def _notice_timeouts(self) -> None:
        """A job that can be told to stop sleeps by waiting for an event until a timeout."""
        plain = threading.Event.wait

        @functools.wraps(plain)
        def wait(event: threading.Event, timeout: float | None = None) -> bool:
            is_set = plain(event, timeout)
            if timeout and not is_set:
                self._slept(timeout)
            return is_set

        threading.Event.wait = wait  # type: ignore[method-assign,assignment]

    def _wants_tracing(self) -> bool:
        is_wanted = any(hold.is_traced for hold in self.transactions.holds())
        return is_wanted and self._calls < _MOST_TRACED_CALLS

    def _trace_this_thread(self) -> None:
        if self._wants_tracing() and sys.gettrace() is None:
            sys.settrace(self._on_call)

    def _around_work(self, work: Callable[..., Any], stack: Stack) -> Callable[..., Any]:
        """If work on another thread leaves the lock held, the call that handed it on holds the lock."""
        call, loop = stack.root and mark(stack.root), asyncio._get_running_loop()

        def run(*args: Any, **kwargs: Any) -> Any:
            earlier = self.transactions.holds()
            self._trace_this_thread()
            try:
                return work(*args, **kwargs)
            finally:
                for hold in self.transactions.holds() if call else ():
                    if hold not in earlier and hold.taken_at[-len(stack.chain) :] == stack.chain:
                        hold.marks.append(call)
                if loop and self.transactions.holds():
                    with contextlib.suppress(RuntimeError):  # The loop is closed.
                        loop.call_soon_threadsafe(self._trace_this_thread)

        return run

    def _on_call(self, frame: FrameType, _event: str, _argument: object) -> None:
        self._calls += 1
        if not (self._calls % _CALLS_BETWEEN_LOOKS or self._wants_tracing()):
            sys.settrace(None)
        if (code := frame.f_code) not in self._handlers:
            self._handlers[code] = self._handler_for(frame)
        if (handler := self._handlers[code]) and frame.f_back and self.transactions.holds():
            self._counts[call := (code, frame.f_back.f_code, frame.f_back.f_lasti)] += 1
            if self._counts[call] <= _MOST_LOOKS_AT_A_CALL:
                with contextlib.suppress(Exception):  # Looking at a test's objects must not fail the test.
                    handler(frame)

    def _handler_for(self, frame: FrameType) -> Callable[[FrameType], None] | None:
        module, function = frame.f_globals.get("__name__"), frame.f_code.co_name
        name = f"{module}.{function}"
        if module in stand_ins.MOCK_MODULES:
            return self._mock_called if function == "__call__" else None
        if self._stacks.roles[frame.f_code.co_filename] == "test":
            return self._function_called
        if wait := wait_of_function(name):
            return functools.partial(self._library_called, wait)
        return self._joined if _JOINS.fullmatch(name) else None

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self.transactions.holds():
            return
        if event != "socket.connect" or (
            arguments[0].type == socket.SOCK_STREAM and arguments[0].family != socket.AF_UNIX
        ):
            self._note(sys._getframe(), "", _EVENTS[event])

    def _slept(self, seconds: float) -> None:
        if isinstance(seconds, int | float) and threading.current_thread() is threading.main_thread():
            self.slept += seconds
        # A retry that has been turned away does not have the lock, or needs it to finish its commit.
        if self.transactions.holds() and seconds and not is_refusal(str(sys.exc_info()[1])):
            self._note(sys._getframe(), "", SLEEP)

    def _library_called(self, wait: str, frame: FrameType) -> None:
        if wait == SLEEP:
            self._slept(frame.f_locals.get("delay", 1))
        else:
            self._note(frame, "", wait)

    def _joined(self, frame: FrameType) -> None:
        for hold in self._held_by_callers_of(frame):
            hold.waits_for_work = True
            while hold.waits_of_work:
                self.on_wait(hold.waits_of_work.pop(0))

    def _mock_called(self, frame: FrameType) -> None:
        if self._is_called_by_source(frame):
            mock = frame.f_locals["self"]
            original = stand_ins.original_of_mock(mock, self._stand_ins.in_place())
            self._stand_in_called(frame, mock._mock_new_name, original)

    def _function_called(self, frame: FrameType) -> None:
        if self._is_called_by_source(frame):
            original = stand_ins.original_of_function(frame, self._stand_ins.in_place())
            self._stand_in_called(frame, frame.f_code.co_name, original)

    def _stand_in_called(self, frame: FrameType, own_name: str, original: stand_ins.Original | None) -> None:
        if original:
            originals = {key: replaced.original for key, replaced in self._stand_ins.in_place().items()}
            slow_code = SlowCode(self._stacks.roles, lambda value: originals.get(id(value), value))
            replaced, path = original
            wait = slow_code.wait_of(replaced.original, path, replaced.owner)
            if wait and not (wait == SLEEP and is_refusal(str(sys.exc_info()[1]))):
                self._note(frame, ".".join((replaced.name, *path)), wait, STAND_IN)
        elif (caller := frame.f_back) and self._stacks.roles[caller.f_code.co_filename] == "source":
            line = linecache.getline(caller.f_code.co_filename, caller.f_lineno)
            calls = re.findall(r"([\w.]+)\(", line)
            names = (call for call in calls if len(calls) == 1 or call.rpartition(".")[2] == own_name)
            if name := next(filter(_SOUNDS_SLOW.search, names), ""):
                self._note(frame, name, UNKNOWN, STAND_IN)

    def _is_called_by_source(self, frame: FrameType) -> bool:
        """What a test's own code does, or an import, is not the source's wait."""
        for caller, _ in traceback.walk_stack(frame.f_back):
            role = self._stacks.roles[filename := caller.f_code.co_filename]
            if role == "source" or filename.startswith(SCHEDULERS):
                return True
            if role in ("test", "pytest") or filename.startswith("<frozen importlib"):
                return False
        return False

    def _held_by_callers_of(self, frame: FrameType) -> list[Hold]:
        marks = [caller.f_trace for caller, _ in traceback.walk_stack(frame) if caller.f_trace]
        return [hold for hold in self.transactions.holds() if any(it in marks for it in hold.marks)]

    def _note(self, frame: FrameType, name: str, *flags: str) -> None:
        if not (self.transactions.holds() and self._is_called_by_source(frame)):
            return
        stack, own = self._stacks.current(), self._held_by_callers_of(frame)
        for hold in self.transactions.holds() if stack.chain else ():
            all_flags = flags if hold.is_explicit else (*flags, IMPLICIT)
            wait = Wait(hold.link, stack.chain, hold.taken_at, hold.library, name, all_flags)
            if hold in own or (stack.call in hold.marks and hold.waits_for_work):
                self.on_wait(wait)
            elif stack.call in hold.marks:
                hold.waits_of_work.append(wait)
