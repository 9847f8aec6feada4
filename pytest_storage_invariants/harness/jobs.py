"""One round of the adapter's background job, stepped from hold to hold."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .store import Store


class Job:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._call = store.start("background")
        self._number = 0

    def next_hold(self) -> str | None:
        """Wait until the job is parked, and give the hold's name, or None when the job has ended."""
        process = self._store.process
        self._call.restart_watchdog()
        self._call.wait(until=lambda: process.notes["held"])
        note = None if self._call.done else process.take_note("held")
        if note is None:
            self._call.result()
            return None
        self._number, name = note
        return str(name)

    def release(self) -> None:
        self._store.tidy("release", self._number)

    def held(self, name: str) -> contextlib.AbstractContextManager[None]:
        """Keep the job parked at the hold that `next_hold` gave."""
        label = f"the background job waited at {name!r}"

        def keep(undo: contextlib.ExitStack) -> None:
            self._store.watch()
            undo.callback(self.release)

        return self._store.scene.disturbance(label, keep, "background")

    def finish(self) -> list[str]:
        """Let the job run through its remaining holds, and give their names."""
        names = []
        while self._store.is_open and (name := self.next_hold()) is not None:
            names.append(name)
            self.release()
        return names
