"""One process of a subject, and the calls that the harness makes in it."""

from __future__ import annotations

import contextlib
import os
import signal
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core import clock
from ...core.endings import Gone, Refused, RequestFailed, TracingRefused
from ...core.history import Actor, History, Operation
from ...core.reports import Report, ReportCollector
from ...core.wording import first_line
from ...system.observe.monitor import Activity
from ...system.process.family import Family, Process
from ...system.process.remote import if_connected, proxy, start
from .view import TracerView, View

if TYPE_CHECKING:
    from .child.subject import Control

_STACK_PATIENCE = 2.0


class Session:
    def __init__(
        self, process: Process, family: Family, history: History, store: str, timeout: float
    ) -> None:
        self.process = process
        self.family = family
        self.control: Control = proxy(process, timeout)
        """The process's control thread, which answers while the application runs."""
        self.view = View(process, self.control.monitor)
        """What sees its use of the database: the drivers' observer, or its tracer."""
        self.history = history
        self.store = store
        self.timeout = timeout
        self.may_hurry = False
        self.after_kill: list[Callable[[], object]] = []
        """Called once a traced application is dead, while its tracer can still answer."""
        self.tracer: TracerView | None = None
        self._called: set[str] = set()

    @property
    def views(self) -> list[View]:
        """`view`, and any tracer that injects faults while the drivers' observer sees the statements."""
        return [self.view, self.tracer] if self.tracer and self.tracer is not self.view else [self.view]

    def trace(self) -> TracerView:
        """The view of its system calls, which are traced from the first request until its end."""
        self.tracer = self.tracer or self._start_tracer()
        return self.tracer

    def _start_tracer(self) -> TracerView:
        from ...system.process.seccomp import unsupported

        if cause := unsupported():
            raise TracingRefused(f"tracing is not available: {cause}")
        process = self.family.keeper.spawn("tracer")
        tracer = TracerView(process, proxy(process, self.timeout))
        try:
            self.control.allow_tracer(process.pid)
            tracer.monitor.attach(self.process.pid, str(self.family.scratch))
            self.control.install_filter()
        except RequestFailed as error:
            raise TracingRefused(f"tracing is not available: {error.reason.rpartition('] ')[2]}") from None
        return tracer

    def pids(self) -> list[int]:
        """The processes in which the application runs, as far as they are known."""
        tracer = self.tracer
        return tracer.monitor.pids() if tracer and tracer.process.connected else [self.process.pid]

    def invoke(self, name: str, *arguments: Any, actor: Actor = "application") -> Call:
        """Start one of the adapter's methods, and record it. A `rival` is a second thread or task."""
        plain = tuple(str(each) if isinstance(each, Path) else each for each in arguments)
        operation = Operation(name, plain, store=self.store, actor=actor, start=clock.monotonic(), end=None)
        operation.first_of_its_name = name not in self._called
        self._called.add(name)
        self.history.entries.append(operation)
        return Call(self, operation)

    @contextlib.contextmanager
    def hurried(self) -> Iterator[None]:
        """Run the application's busy timeouts down quickly. Only for a hold that outlasts every call."""
        with contextlib.ExitStack() as undo:
            if self.may_hurry:
                if_connected(self.view.monitor.hurry, 1)
                undo.callback(if_connected, self.view.monitor.hurry, -1)
            yield

    def fork(self) -> Session:
        """The application's process forks, and the child becomes a session of its own."""
        child = self.process.spawn("subject")
        return Session(child, self.family, self.history, self.store, self.timeout)

    def kill(self) -> None:
        """End the process with its group and, if it is traced, with every descendant."""
        if self.tracer and self.tracer.process.connected:
            self.tracer.monitor.kill()
            for callback in self.after_kill:
                callback()
            self.tracer.process.end()
        self.process.end()

    def stacks(self) -> tuple[str, str]:
        """Where a hung application stands, and its line. If it cannot answer, it prints its stacks."""
        impatient: Control = proxy(self.process, _STACK_PATIENCE)
        try:
            return impatient.stacks()
        except Gone:
            dump_stacks(self.process)
            return "", ""


class Call:
    """A call in flight. It is ended if it outlasts the subject's timeout."""

    def __init__(self, session: Session, operation: Operation) -> None:
        self.session = session
        self.operation = operation
        session.view.take_reports()  # What came before the call is not its report.
        self._reports = ReportCollector()
        session.process.listeners.append(self._reports.output)
        call = session.control.application.call
        self._request = start(call, operation.name, list(operation.arguments), operation.actor == "rival")
        self._watched_since = clock.monotonic()

    @property
    def done(self) -> bool:
        process = self.session.process
        return self.operation.outcome != "unknown" or self._request.is_answered or not process.connected

    def restart_watchdog(self) -> None:
        """Time that the harness itself kept the call waiting does not count against it."""
        self._watched_since = clock.monotonic()

    def wait(self, seconds: float | None = None, until: Callable[[], object] = lambda: False) -> None:
        """Wait for the call's end, for `until`, or for `seconds`. Raises Gone if it outlasts the timeout."""
        timeout = self.session.timeout
        remaining = self._watched_since + timeout - clock.monotonic()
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
        request = start(self.session.view.monitor.activity)
        self.wait(until=lambda: request.is_answered)
        return None if self.done else Activity(**request.result())

    def finish(self) -> Operation:
        """Wait until the call has returned or raised. Raises Gone if the process dies or hangs."""
        if self.operation.outcome == "unknown":
            self.wait()
            self._collect()
        return self.operation

    def result(self, label: str = "") -> Any:
        """Return the call's value, or raise Refused. `label` replaces the call's own name in the reason."""
        operation = self.finish()
        if operation.outcome == "refused":
            history = self.session.history
            what = f"{label or operation.label} raised {first_line(operation.error)}"
            reason = history.in_context(what, operation.start if history.in_force(operation.start) else None)
            raise Refused(
                reason + history.wait_of(operation), operation.traceback, operation.error, culprit=operation
            )
        return operation.result

    def give_up(self, why: str) -> str:
        """Record that the call hangs, and give the application's stacks."""
        self.operation.end, self.operation.fate, self.operation.error = clock.monotonic(), "hung", why
        stacks, self.operation.where = self.session.stacks()
        return stacks

    def abandon(self, why: str, where: str) -> None:
        """Record that the harness killed the process, unless the call had ended."""
        if self.operation.end is None:
            self.operation.end, self.operation.error, self.operation.where = clock.monotonic(), why, where

    def _collect(self) -> None:
        operation, process = self.operation, self.session.process
        try:
            reply = self._request.result()
        except Gone as gone:
            operation.end, operation.fate, operation.error = clock.monotonic(), "died", gone.reason
            self.session.kill()
            reason = self.session.history.in_context(f"{operation.label} {gone.reason}")
            raise Gone(reason, culprit=operation) from None
        operation.end = clock.monotonic()
        operation.outcome = "refused" if "error" in reply else "ok"
        operation.result, operation.error = reply.get("value"), reply.get("error", "")
        operation.where, operation.traceback = reply["where"], reply.get("traceback", "")
        self.session.family.drain()
        process.listeners.remove(self._reports.output)
        heard = (*reply["logged"], *self._reports.take(), *self.session.view.take_reports())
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
