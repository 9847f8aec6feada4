"""One process of a subject, and the calls that the harness makes in it."""

from __future__ import annotations

import contextlib
import os
import signal
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..endings import Gone, Refused, RequestFailed, TracingRefused
from ..history import Actor, History, Operation
from ..process.family import Family, Process
from ..reports import Listener, Report
from ..wording import first_line
from .view import Activity, View

_STACK_PATIENCE = 2.0


class Session:
    def __init__(
        self, process: Process, family: Family, history: History, store: str, timeout: float
    ) -> None:
        self.process = process
        self.family = family
        self.view = View(process, timeout)
        """What sees its use of the database: the drivers' watchers, or for a program its tracer."""
        self.history = history
        self.store = store
        self.timeout = timeout
        self.may_hurry = False
        self.after_kill: list[Callable[[], object]] = []
        """Called once a traced application is dead, while its tracer can still answer."""
        self._tracer: View | None = None
        self._called: set[str] = set()

    @property
    def is_traced(self) -> bool:
        return self._tracer is not None

    @property
    def is_program(self) -> bool:
        return self.view is self._tracer

    def trace(self) -> View:
        """The view of its system calls, which are traced from the first request until its end."""
        self._tracer = self._tracer or self._start_tracer()
        return self._tracer

    def _start_tracer(self) -> View:
        from ..tracing.linux import unsupported

        if cause := unsupported():
            raise TracingRefused(f"tracing is not available: {cause}")
        tracer = View(self.family.keeper.spawn("tracer"), self.timeout)
        try:
            self.control("allow_tracer", tracer.process.pid)
            tracer.ask("attach", self.process.pid, str(self.family.scratch))
            self.control("install_filter")
        except RequestFailed as error:
            raise TracingRefused(f"tracing is not available: {error.reason.rpartition('] ')[2]}") from None
        return tracer

    def pids(self) -> list[int]:
        """The processes in which the application runs, as far as they are known."""
        is_alive = self._tracer is not None and self._tracer.process.connected
        return list(self.trace().ask("pids")) if is_alive else [self.process.pid]

    def programs_reports(self) -> list[tuple[str, str, str]]:
        """Those that other programs have printed since the last request, even into the adapter's pipes."""
        return self.view.ask("take_reports") if self.is_program and self.view.process.connected else []

    def invoke(self, name: str, *arguments: Any, actor: Actor = "application") -> Call:
        """Start one of the adapter's methods, and record it. A `rival` is a second thread or task."""
        plain = tuple(str(each) if isinstance(each, Path) else each for each in arguments)
        operation = Operation(name, plain, store=self.store, actor=actor, start=time.monotonic(), end=None)
        operation.first_of_its_name = name not in self._called
        self._called.add(name)
        self.history.entries.append(operation)
        return Call(self, operation)

    def control(self, request: str, *arguments: Any) -> Any:
        """Ask the process's control thread, which answers while the application runs."""
        return self.process.ask(request, *arguments, timeout=self.timeout)

    def undo(self, request: str, *arguments: Any) -> None:
        """The same, unless the process has ended."""
        if self.process.connected:
            self.control(request, *arguments)

    def chore(self, name: str) -> None:
        """Have something done on the application's own thread, outside the history."""
        self.control("call", f"<{name}>", [])

    def hurry(self, holds: int) -> None:
        """Count in (+1) or out (-1) a hold under which busy timeouts may be run down quickly."""
        if self.may_hurry and self.is_program and self.view.process.connected:
            self.view.ask("hurry", holds)
        elif self.may_hurry:
            self.undo("hurry.change", holds)

    def fork(self) -> Session:
        """The application's process forks, and the child becomes a session of its own."""
        child = self.process.spawn("subject")
        return Session(child, self.family, self.history, self.store, self.timeout)

    def kill(self) -> None:
        """End the process with its group and, if it is traced, with every descendant."""
        if self._tracer and self._tracer.process.connected:
            self._tracer.ask("kill")
            for callback in self.after_kill:
                callback()
            self._tracer.process.end()
        self.process.end()

    def stacks(self) -> tuple[str, str]:
        """Where a hung application stands, and its line. If it cannot answer, it prints its stacks."""
        try:
            text, where = self.process.ask("stacks", timeout=_STACK_PATIENCE)
        except Gone:
            dump_stacks(self.process)
            return "", ""
        return text, where


class Call:
    """A call in flight. The subject's timeout is its watchdog."""

    def __init__(self, session: Session, operation: Operation) -> None:
        self.session = session
        self.operation = operation
        session.programs_reports()  # What came before the call is not its report.
        self._listener = Listener()
        session.process.listeners.append(self._listener.output)
        request = "second call" if operation.actor == "rival" else "call"
        self._number = session.process.send(request, operation.name, list(operation.arguments))
        self._watched_since = time.monotonic()

    @property
    def done(self) -> bool:
        process = self.session.process
        return self.operation.outcome != "unknown" or self._number in process.replies or not process.connected

    def restart_watchdog(self) -> None:
        """Time that the harness itself kept the call waiting does not count against it."""
        self._watched_since = time.monotonic()

    def wait(self, seconds: float | None = None, until: Callable[[], object] = lambda: False) -> None:
        """Wait for the call's end, for `until`, or for `seconds`. Raises Gone if it outlasts the timeout."""
        timeout = self.session.timeout
        remaining = self._watched_since + timeout - time.monotonic()
        limit = remaining if seconds is None else min(seconds, remaining)
        if not self.session.process.wait(lambda: self.done or until(), limit) and limit == remaining:
            detail = self.give_up("")
            self.session.kill()
            reason = self.session.history.in_context(
                f"{self.operation.label} did not return within {timeout:g}s"
            )
            raise Gone(reason, detail, hung=True, culprit=self.operation)

    def activity(self) -> Activity | None:
        """What the engine is doing for this call, or None if the call ends first."""
        if self.done:
            return None
        view = self.session.view
        number = view.request_activity()
        self.wait(until=lambda: number in view.process.replies)
        return None if self.done else view.collect_activity(number)

    def finish(self) -> Operation:
        """Wait until the call has returned or raised. Raises Gone if the process dies or hangs."""
        if self.operation.outcome == "unknown":
            self.wait()
            self._collect()
        return self.operation

    def result(self) -> Any:
        """The call's value. Raises Refused if the call raised."""
        operation = self.finish()
        if operation.outcome == "refused":
            history, what = self.session.history, f"{operation.label} raised {first_line(operation.error)}"
            under_fault = history.in_context(what, operation.start)
            reason = under_fault if under_fault.startswith("while ") else history.in_context(what)
            raise Refused(reason, operation.traceback, operation.error, culprit=operation)
        return operation.result

    def give_up(self, why: str) -> str:
        """Record that the call hangs, and give the application's stacks."""
        self.operation.end, self.operation.fate, self.operation.error = time.monotonic(), "hung", why
        stacks, self.operation.where = self.session.stacks()
        return stacks

    def abandon(self, why: str, where: str) -> None:
        """Record that the harness killed the process, unless the call had ended."""
        if self.operation.end is None:
            self.operation.end, self.operation.error, self.operation.where = time.monotonic(), why, where

    def _collect(self) -> None:
        operation, process = self.operation, self.session.process
        try:
            reply = process.reply(self._number)
        except Gone as gone:
            operation.end, operation.fate, operation.error = time.monotonic(), "died", gone.reason
            self.session.kill()
            reason = self.session.history.in_context(f"{operation.label} {gone.reason}")
            raise Gone(reason, culprit=operation) from None
        operation.end = time.monotonic()
        operation.outcome = "refused" if "error" in reply else "ok"
        operation.result, operation.error = reply.get("value"), reply.get("error", "")
        operation.where, operation.traceback = reply["where"], reply.get("traceback", "")
        self.session.family.drain()
        process.listeners.remove(self._listener.output)
        heard = (*reply["logged"], *self._listener.take(), *self.session.programs_reports())
        operation.reports = tuple(map(Report._make, heard))


def dump_stacks(process: Process) -> None:
    """Make a process print its stacks, which it does even while native code holds the interpreter."""
    with contextlib.suppress(ProcessLookupError):
        os.kill(process.pid, signal.SIGWINCH)
    process.wait(lambda: "(most recent call first)" in process.printed(), _STACK_PATIENCE)
    # The dump has no end mark, and is written line by line.
    size = None
    for _ in range(10):
        if size != process.bytes_printed:
            size = process.bytes_printed
            process.wait(lambda: False, 0.05)
