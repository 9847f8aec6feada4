"""Stopping and killing the application's process, and what a crash or an older release leaves on disk."""

from __future__ import annotations

import contextlib
from contextlib import ExitStack
from dataclasses import dataclass

from ..endings import Gone
from ..engines.sqlite import is_wal
from ..store import Store
from .protocol import Fault


@dataclass(frozen=True)
class Stop(Fault):
    """The application stands still before its Nth statement, or a program before its Nth write or sync."""

    nth: int
    kind = ""
    _tripwire = "stop"

    def label(self, store: Store) -> str:
        return ""

    def apply(self, store: Store, undo: ExitStack) -> None:
        store.session.view.arm(self._tripwire, self.nth)
        undo.callback(store.session.view.disarm)

    def fired(self, store: Store) -> bool:
        return store.session.view.stop is not None


@dataclass(frozen=True)
class Yield(Stop):
    """A stop at which another process may act. A program stops before its Nth lock, not its Nth write."""

    _tripwire = "yield"


@dataclass(frozen=True)
class Pause(Stop):
    """It stands before its Nth call of a driver instead, where another thread can use the connection."""

    _tripwire = "pause"


@dataclass(frozen=True)
class Kill(Fault):
    when: str
    kind = "a kill"

    def label(self, store: Store) -> str:
        return f"the process was killed {self.when}"

    def apply(self, store: Store, undo: ExitStack) -> None:
        store.kill()

    def fired(self, store: Store) -> bool:
        return True

    def stand_in(self, store: Store) -> None:
        store.close()


@dataclass(frozen=True)
class TornCommit(Fault):
    """The process writes one key, and dies at its first write past an offset in any file."""

    offset: int
    key_length: int
    kind = "a torn commit"

    def label(self, store: Store) -> str:
        return "the process was killed in the middle of a commit"

    def apply(self, store: Store, undo: ExitStack) -> None:
        if store.session.is_program:
            view = store.session.view
            store.watch()
            view.arm("tear", self.offset)
            store.start_write(self.key_length).wait(until=lambda: view.stop)
            if view.stop:
                store.kill()
            return
        store.session.chore("die at the file size limit")
        store.session.control("limit_files", self.offset)
        with contextlib.suppress(Gone):
            store.start_write(self.key_length).finish()
            store.session.control("limit_files", None)

    def fired(self, store: Store) -> bool:
        return not store.session.process.connected

    def stand_in(self, store: Store) -> None:
        store.start_write(self.key_length).finish()
        store.close()


@dataclass(frozen=True)
class StaleLog(Fault):
    """After a kill, the database has a log or a hot journal that the next opening would apply."""

    kind = "a stale log"

    def label(self, store: Store) -> str:
        return "a crash left a log beside the database"

    def apply(self, store: Store, undo: ExitStack) -> None:
        if store.database.engine == "sqlite" and not is_wal(store.database.file):
            store.sqlite.leave_hot_journal()

    def fired(self, store: Store) -> bool:
        return store.engine.has_backlog()


@dataclass(frozen=True)
class RollbackJournal(Fault):
    kind = "a rollback journal"

    def label(self, store: Store) -> str:
        return "the file was left in rollback mode"

    def apply(self, store: Store, undo: ExitStack) -> None:
        store.sqlite.leave_in_rollback_mode()

    def fired(self, store: Store) -> bool:
        return not is_wal(store.database.file)
