"""The adapter's background job, which waits at each of its holds until it is released."""

from __future__ import annotations

from ...system.process.remote import if_connected
from .child.hold import HELD
from .session import Session


class Job:
    """One round of the job, stepped from hold to hold."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._call = session.invoke("background", actor="background")
        self._number: int | None = None
        self._passed: list[str] = []

    def next_hold(self) -> str | None:
        """Wait until the job is at a hold, and give the hold's name, or None when the job has ended."""
        if self._passed:
            return self._passed.pop(0)
        held = self._session.process.noted(HELD)
        self._call.restart_watchdog()
        self._call.wait(until=lambda: held)
        if self._call.done:
            self._call.result()
            return None
        self._number, name = held.pop(0)
        return name

    def release(self) -> None:
        number, self._number = self._number, None
        if number is not None:
            if_connected(self._session.control.application.release, number)

    def finish(self) -> None:
        """Let the job run to its end. `next_hold` then gives the names of the holds that it passed."""
        self.release()
        passed = []
        while self._session.process.connected and (name := self.next_hold()) is not None:
            passed.append(name)
            self.release()
        self._passed = passed
