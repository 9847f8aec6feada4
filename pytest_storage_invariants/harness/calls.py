"""One call of an adapter's method, from its start to its outcome."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .findings import Gone, Refused, first_line
from .history import Lane, Outcome

if TYPE_CHECKING:
    from .store import Store


@dataclass(frozen=True)
class Reply:
    value: Any = None
    error: str | None = None
    traceback: str = ""
    warnings: tuple[str, ...] = ()
    """What was logged at WARNING or above during the call."""


@dataclass(frozen=True)
class Activity:
    """What the application has asked of the database since the latest hold or fault began."""

    calls: int
    checkpoints: int
    checkpoint_sql: str
    refusals: int
    """Calls that the engine turned away because of another connection."""
    error: str
    """The first error that the engine raised."""
    disk_faults: int
    attempts: tuple[float, float, float] | None
    """Of the refused calls and checkpoints: when the first began, and when the last began and ended."""
    inside: dict[int, int]
    """The engine calls in progress, each with its thread's native id."""
    connections: frozenset[int]


class Call:
    """A call in flight. The subject's timeout is its watchdog."""

    def __init__(self, store: Store, operation: str, arguments: list[Any], keys: tuple[str, ...]) -> None:
        self.store = store
        self.operation = operation
        self.keys = keys
        """The keys that this call acknowledges by returning."""
        self.label = f"{operation}()"
        lane: Lane = "background" if operation == "background" else "application"
        store.scene.exercised.add(operation)
        self._entry = store.scene.history.begin(lane, self.label)
        self._number = store.process.send("call", operation, arguments)
        self._reply: Reply | None = None
        self._began_under = store.scene.circumstances()
        self._began = self._watched_since = time.monotonic()

    @property
    def done(self) -> bool:
        process = self.store.process
        return self._reply is not None or self._number in process.replies or not process.connected

    def restart_watchdog(self) -> None:
        """Time that the harness itself kept the call waiting does not count against it."""
        self._watched_since = time.monotonic()

    def wait(self, seconds: float | None = None, until: Callable[[], object] = lambda: False) -> None:
        """Wait for the call's end, for `until`, or for `seconds`. Raises if the watchdog barks first."""
        timeout = self.store.scene.timeout
        remaining = self._watched_since + timeout - time.monotonic()
        limit = remaining if seconds is None else min(seconds, remaining)
        if not self.store.process.wait(lambda: self.done or until(), limit) and limit == remaining:
            self.store.scene.history.end(self._entry, "hung")
            raise self.store.gone(f"{self.label} did not return within {timeout:g}s", hung=True)

    def activity(self) -> Activity | None:
        """What the engine is doing for this call, or None if the call ends first."""
        if self.done:
            return None
        process = self.store.process
        number = process.send("activity")
        self.wait(until=lambda: number in process.replies)
        return None if self.done else Activity(**process.reply(number))

    def reply(self) -> Reply:
        """The outcome, whether the call returned or raised."""
        if self._reply is None:
            self.wait()
            self._reply = self._collect()
        return self._reply

    def result(self) -> Any:
        """The call's value. Raises `Refused` if the call raised."""
        reply = self.reply()
        if reply.error is not None:
            what = f"{self.label} raised {first_line(reply.error)}"
            reason = self.store.scene.in_context(what, self._began_under)
            raise Refused(reason, self.store.with_output(reply.traceback), reply.error)
        return reply.value

    def abandon(self, outcome: Outcome, why: str) -> None:
        """Record a call whose outcome will not be awaited."""
        if self._entry.end is None:
            self.store.scene.history.end(self._entry, outcome, why)

    def _collect(self) -> Reply:
        scene = self.store.scene
        try:
            reply = Reply(**self.store.process.reply(self._number))
        except Gone as gone:
            scene.history.end(self._entry, "died", gone.reason)
            raise self.store.gone(f"{self.label} {gone.reason}") from None
        if reply.error is not None:
            scene.history.end(self._entry, "raised", first_line(reply.error))
            return reply
        logged = f"logged {first_line(reply.warnings[0], 120)}" if reply.warnings else ""
        scene.history.end(self._entry, "ok", "returned False" if reply.value is False else logged)
        scene.note_duration(self.operation, time.monotonic() - self._began)
        self.store.acknowledged.extend(self.keys)
        return reply
