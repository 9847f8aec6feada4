"""Errors from the disk and from the engine."""

from __future__ import annotations

import errno
from contextlib import ExitStack
from dataclasses import dataclass

from ..endings import TracingRefused
from ..store import Store
from .protocol import Fault


@dataclass(frozen=True)
class FailingDisk(Fault):
    """Every write to a file fails: through a file size limit of zero, or in a program through its tracer."""

    kind = "a failing disk"
    _is_full = False

    def label(self, store: Store) -> str:
        return "the disk was full" if self._is_full else "every write to the disk failed"

    def apply(self, store: Store, undo: ExitStack) -> None:
        if store.session.is_program:
            _fail_writes(store, undo, errno.ENOSPC if self._is_full else errno.EIO)
            return
        store.watch()
        store.session.control("limit_files", 0, self._is_full)
        undo.callback(store.session.undo, "limit_files", None)

    def fired(self, store: Store) -> bool:
        """A failed write to another file, such as the application's log, does not count."""
        return bool(store.activity().disk_error)


@dataclass(frozen=True)
class FullDisk(FailingDisk):
    """The same failures, with the error that the engine gives when the disk has no space left."""

    kind = "a full disk"
    _is_full = True


@dataclass(frozen=True)
class NoSpace(FullDisk):
    """A true ENOSPC from the kernel for each of the store's files, where the subject can be traced."""

    def apply(self, store: Store, undo: ExitStack) -> None:
        try:
            _fail_writes(store, undo, errno.ENOSPC)
        except TracingRefused:
            super().apply(store, undo)


@dataclass(frozen=True)
class FailingSync(Fault):
    """The Nth sync of a database or its log fails with EIO. Raises TracingRefused if it cannot be applied."""

    nth: int
    kind = "a failed sync"

    def label(self, store: Store) -> str:
        return f"sync {self.nth} of a write was made to fail"

    def apply(self, store: Store, undo: ExitStack) -> None:
        tracer = store.session.trace()
        store.watch()
        tracer.arm("fail sync", self.nth)
        undo.callback(tracer.disarm)

    def fired(self, store: Store) -> bool:
        return bool(store.activity().injected)


@dataclass(frozen=True)
class FailingStatement(Fault):
    """The Nth statement that changes anything raises an error of the driver's own type.

    In a program, its Nth write or sync of a database's files fails with EIO.
    """

    nth: int
    kind = "a failed statement"
    _tripwire = "fail statement"

    def label(self, store: Store) -> str:
        return f"change {self.nth} of a write was made to fail"

    def apply(self, store: Store, undo: ExitStack) -> None:
        store.watch()
        store.session.view.arm(self._tripwire, self.nth)
        undo.callback(store.session.view.disarm)

    def fired(self, store: Store) -> bool:
        return bool(store.activity().injected)


@dataclass(frozen=True)
class FailingRow(FailingStatement):
    """On SQLite, the statement that fails is the one that would change the Nth row."""

    _tripwire = "fail row"


@dataclass(frozen=True)
class FailingCommit(FailingStatement):
    """Fails the Nth COMMIT that a deferred foreign key could fail. Its transaction stays open."""

    kind = "a failed commit"
    _tripwire = "fail commit"

    def label(self, store: Store) -> str:
        return "a COMMIT was made to fail on a deferred foreign key"


@dataclass(frozen=True)
class FailingCheckpoint(FailingDisk):
    """On DuckDB, a small commit still reaches the log, but no block reaches the database's file."""

    kind = "a failed checkpoint"

    def label(self, store: Store) -> str:
        return "the disk failed a checkpoint"

    def apply(self, store: Store, undo: ExitStack) -> None:
        log = store.database.log
        store.watch()
        store.session.control("limit_files", (log.stat().st_size if log.exists() else 0) + 2**16)
        undo.callback(store.session.undo, "limit_files", None)


def _fail_writes(store: Store, undo: ExitStack, error: int) -> None:
    tracer = store.session.trace()
    store.watch()
    tracer.ask("fail_disk", error)
    undo.callback(lambda: tracer.process.connected and tracer.ask("fail_disk", 0))
