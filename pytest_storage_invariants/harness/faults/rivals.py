"""Another connection to the same database."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass

from ..store import Store
from .protocol import Fault


@dataclass(frozen=True)
class Reader(Fault):
    """Holds a snapshot. It needs no contact to take effect."""

    hurry: bool = True
    """Whether it outlasts every call, so that the application's busy timeouts may be run down quickly."""
    kind = "a reader"

    def label(self, store: Store) -> str:
        return "a reader held its snapshot"

    def apply(self, store: Store, undo: ExitStack) -> None:
        undo.enter_context(store.engine.snapshot_held())
        _begin_hold(store, undo, self.hurry)

    def fired(self, store: Store) -> bool:
        return True


@dataclass(frozen=True)
class Writer(Fault):
    """Holds SQLite's write lock, or uncommitted work on DuckDB. It needs no contact to take effect."""

    mode: str = "IMMEDIATE"
    commit: bool = False
    hurry: bool = True
    kind = "a writer"

    def label(self, store: Store) -> str:
        on_sqlite = store.database.engine == "sqlite"
        return (
            f"a writer held BEGIN {self.mode}" if on_sqlite else "a sibling connection held uncommitted work"
        )

    def apply(self, store: Store, undo: ExitStack) -> None:
        on_sqlite = store.database.engine == "sqlite"
        hold = store.sqlite.write_held(self.mode, self.commit) if on_sqlite else store.engine.write_held()
        undo.enter_context(hold)
        _begin_hold(store, undo, self.hurry)

    def fired(self, store: Store) -> bool:
        return True


@dataclass(frozen=True)
class BlockingReader(Reader):
    """A reader of a rollback journal, which has fired only when it has kept a call from committing."""

    def fired(self, store: Store) -> bool:
        return _has_blocked(store)


@dataclass(frozen=True)
class BlockingWriter(Writer):
    """A SQLite writer that has fired only when it has kept a call waiting or turned it away."""

    def fired(self, store: Store) -> bool:
        return _has_blocked(store)


@contextlib.contextmanager
def hurried(store: Store) -> Iterator[None]:
    """Run the application's busy timeouts down quickly. Only for a hold that outlasts every call."""
    store.session.hurry(1)
    try:
        yield
    finally:
        store.session.hurry(-1)


def _begin_hold(store: Store, undo: ExitStack, hurry: bool) -> None:
    store.watch()
    if hurry and store.database.engine == "sqlite":
        undo.enter_context(hurried(store))


def _has_blocked(store: Store) -> bool:
    activity = store.activity()
    return bool(activity.refusal or activity.inside)
