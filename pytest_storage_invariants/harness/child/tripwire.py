"""What the journal can be armed with: each acts once, at the Nth step of the application."""

from __future__ import annotations

import itertools
from collections.abc import Callable

from ..process import native
from ..watch import frames, sql, sqlite
from ..watch.links import Link

Announce = Callable[[str, object], None]


class Tripwire:
    """The base lets every step pass."""

    traces = False

    def __init__(self, announce: Announce, nth: int) -> None:
        self._announce = announce
        self._nth = nth
        self._steps = itertools.count(1)
        """Two threads cannot draw the same number from it, as they could from `passed`."""
        self.passed = 0
        self._resumed = native.Latch()

    def between(self, link: Link, step: str) -> None:
        pass

    def statement(self, link: Link, statement: str) -> None:
        pass

    def fails(self, link: Link, statement: str, rows: Callable[[], int]) -> bool:
        return False

    def resume(self) -> None:
        self._resumed.open()

    def _is_due(self) -> bool:
        self.passed = step = next(self._steps)
        return step == self._nth

    def _announce_stop(self, step: str) -> None:
        self._announce("stopped", (sql.excerpt(step), native.on_main_thread(), frames.current_line()))


class StopBeforeStatement(Tripwire):
    """Blocks the thread until it is resumed or killed."""

    traces = True

    def statement(self, link: Link, statement: str) -> None:
        if self._is_due():
            self._announce_stop(statement)
            self._resumed.wait()


class PauseBetweenCalls(Tripwire):
    """Blocks the thread outside the engine, so that another thread can use the same connection."""

    def between(self, link: Link, step: str) -> None:
        if self._is_due():
            self._announce_stop(step)
            self._resumed.wait()


class FailCommit(Tripwire):
    """Fails the Nth COMMIT that a deferred foreign key could fail: one on a table that it changed."""

    def __init__(self, announce: Announce, nth: int) -> None:
        super().__init__(announce, nth)
        self._pending: dict[Link, set[str]] = {}
        """The tables that each connection has changed since its last commit."""

    def fails(self, link: Link, statement: str, rows: Callable[[], int]) -> bool:
        if link.engine != "sqlite":
            return False
        if not sql.is_commit(statement, "sqlite"):
            if sql.changes_rows(statement, "sqlite"):
                self._pending.setdefault(link, set()).add(sql.changed_table(statement, "sqlite"))
            return False
        changed = self._pending.pop(link, set())
        can_fail = link.in_transaction() and not changed.isdisjoint(sqlite.deferred_tables(link))
        return can_fail and self._is_due()


class FailStatement(Tripwire):
    """Fails the Nth statement that changes rows or the schema. Each row of a batch is a statement."""

    def fails(self, link: Link, statement: str, rows: Callable[[], int]) -> bool:
        # On SQLite, CREATE ... IF NOT EXISTS on every call usually does nothing, and so cannot fail.
        idle = link.engine == "sqlite" and sql.is_conditional(statement, "sqlite")
        changes = sql.changes_rows if idle else sql.changes_data
        return changes(statement, link.engine) and self._is_due()


class FailRow(FailStatement):
    """On SQLite, fails the statement that would change the Nth row."""

    _rows = 0

    def fails(self, link: Link, statement: str, rows: Callable[[], int]) -> bool:
        if link.engine != "sqlite":
            return super().fails(link, statement, rows)
        if self._rows >= self._nth or not sql.changes_rows(statement, "sqlite"):
            return False
        self._rows += rows()
        return self._rows >= self._nth


TRIPWIRES: dict[str, type[Tripwire]] = {
    "stop": StopBeforeStatement,
    "fail statement": FailStatement,
    "yield": StopBeforeStatement,
    "pause": PauseBetweenCalls,
    "fail commit": FailCommit,
    "fail row": FailRow,
}
