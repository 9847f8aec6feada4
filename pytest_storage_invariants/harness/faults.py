"""Faults that need no rival: a full disk, a failed statement, and a crash at a chosen point."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack
from typing import TYPE_CHECKING

from . import waiting
from .calls import Call
from .check import Setting
from .findings import Gone, Inconclusive, first_line

if TYPE_CHECKING:
    from .scene import Scene
    from .store import Store

STATEMENTS = Setting("statements", "count", 500, "the most statements that a sweep steps through", 1)
LOCK_FOR = Setting("lock_for", "duration", 10.0, "how long a fault outlasts a waiting write", 0.1)

_ACKNOWLEDGEMENT_GRACE = 0.02
_TEARING_WRITES = 400
_TEARING_KEY_LENGTH = 120


def sweep(scene: Scene) -> Iterator[int]:
    """1, 2, 3 and so on. Move the fault one step later each round, and stop once it no longer fires."""
    most = scene.count(STATEMENTS.name)
    yield from range(1, most + 2)
    raise Inconclusive(f"the fault still fired after {most} statements; raise `statements`")


def full_disk(store: Store) -> AbstractContextManager[None]:
    """Fail every write to a file, as the kernel does at a file size limit."""

    def fill(undo: ExitStack) -> None:
        store.watch()
        store.control("limit_files", 0)
        undo.callback(store.tidy, "limit_files", None)

    return store.scene.disturbance("the disk was full", fill)


def lasting(scene: Scene) -> list[Callable[[Store], AbstractContextManager[None]]]:
    """The conditions under which this store cannot commit at all."""
    if scene.survey.engine == "duckdb":
        return [full_disk] if scene.survey.file else []
    conditions = [full_disk, lambda store: store.sqlite.writing(), lambda store: store.sqlite.reading()]
    return conditions[:2] if scene.survey.wal else conditions


def failing_statement(store: Store, nth: int) -> AbstractContextManager[None]:
    """Fail the Nth change from now with an error of the engine's own."""
    if store.database.engine == "sqlite":
        return store.sqlite.failing_row(nth)

    def arm(undo: ExitStack) -> None:
        store.watch()
        store.control("arm", "fail", nth)
        undo.callback(store.tidy, "disarm")

    return store.scene.disturbance(f"statement {nth} of a write was made to fail", arm)


class Parked:
    """Makes calls in turn, and stops the application just before their Nth statement if they have one."""

    def __init__(self, store: Store, nth: int, steps: Iterable[Callable[[], Call]]) -> None:
        self.statement: str | None = None
        self._store = store
        self._steps = iter(steps)
        if not store.scene.undisturbed:
            store.control("arm", "park", nth)
        for start in self._steps:
            self.call = start()
            self.call.wait(until=lambda: store.process.notes["tripped"])
            if self._tripped():
                return
            self.call.result()
        self._tripped()

    def resume(self) -> None:
        """Let the application go on, and finish the remaining calls."""
        self._store.control("disarm")
        self.call.restart_watchdog()
        self.call.result()
        for start in self._steps:
            start().result()

    def crash(self) -> None:
        """Kill the process where it stands. A call that has returned has acknowledged its keys."""
        where = f"before {self.statement}" if self.statement else f"after {self.call.label} returned"
        if self.call.done:
            self.call.result()
        crash(self._store, where)
        self.call.abandon("unfinished", "killed here")

    def _tripped(self) -> bool:
        note = self._store.process.take_note("tripped")
        if note:
            sql, on_main_thread = note
            self.statement = f"`{first_line(sql, 80)}`"
            if not on_main_thread:  # A caller that does not wait for this thread must get to return.
                usual = self._store.scene.usual_duration(self.call.operation)
                waiting.let_run(self.call, _ACKNOWLEDGEMENT_GRACE + 2 * usual)
        return bool(note)


def opening(store: Store) -> list[Callable[[], Call]]:
    """The steps of opening a store, for `Parked`."""
    return [functools.partial(store.start, *step) for step in store.opening()]


def crash(store: Store, where: str) -> None:
    """SIGKILL. In the control run the store is closed instead."""
    store.scene.disturb(f"the process was killed {where}", store.kill)
    store.close()


def tear_commit(store: Store) -> bool:
    """Write until a commit first grows the database, and die between that commit's page writes.

    False if the file never grew, or the application refused the long keys that speed this up.
    """
    if store.scene.undisturbed:
        return False
    store.chore("die at the file size limit")
    store.control("limit_files", store.database.file.stat().st_size)
    try:
        for _ in range(_TEARING_WRITES):
            if store.start_write(_TEARING_KEY_LENGTH).reply().error:
                break
    except Gone:
        crash(store, "in the middle of a commit")
        return True
    return False
