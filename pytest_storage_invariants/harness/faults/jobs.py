"""The adapter's background job, kept waiting at one of its holds."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass

from ..store import Store
from .protocol import Fault


class Job:
    """One round of the job, stepped from hold to hold."""

    def __init__(self, store: Store) -> None:
        self._session = store.session
        self._call = store.session.invoke("background", actor="background")
        self._number: int | None = None
        self._passed: list[str] = []

    def next_hold(self) -> str | None:
        """Wait until the job is at a hold, and give the hold's name, or None when the job has ended."""
        if self._passed:
            return self._passed.pop(0)
        process = self._session.process
        self._call.restart_watchdog()
        self._call.wait(until=lambda: process.notes["held"])
        note = None if self._call.done else process.take_note("held")
        if note is None:
            self._call.result()
            return None
        self._number, name = note
        return str(name)

    def release(self) -> None:
        number, self._number = self._number, None
        if number is not None:
            self._session.undo("application.release", number)

    def finish(self) -> None:
        """Let the job run to its end. `next_hold` then gives the names of the holds that it passed."""
        self.release()
        passed = []
        while self._session.process.connected and (name := self.next_hold()) is not None:
            passed.append(name)
            self.release()
        self._passed = passed


@dataclass(frozen=True)
class ParkedJob(Fault):
    """The job stays at the hold that `next_hold` gave."""

    job: Job
    hold: str
    kind = "a parked background job"
    actor = "background"

    def label(self, store: Store) -> str:
        return f"the background job waited at {self.hold!r}"

    def apply(self, store: Store, undo: ExitStack) -> None:
        store.watch()
        undo.callback(self.job.release)

    def fired(self, store: Store) -> bool:
        return True

    def stand_in(self, store: Store) -> None:
        self.job.finish()
