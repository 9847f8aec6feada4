"""Stops or fails the application once, at its Nth step of one kind, as the drivers report the steps."""

from __future__ import annotations

import itertools
from collections.abc import Callable

from ....core import sql
from ....system.drivers import sqlite
from ....system.drivers.links import Link
from ....system.drivers.transaction import CONTROL, Transaction
from ....system.observe import frames
from ....system.observe.monitor import STOPPED, TripwireName
from ....system.process import native
from ....system.process.wire import Channel


class Tripwire:
    def __init__(self, channel: Channel, name: TripwireName, nth: int) -> None:
        self._channel, self._name, self._nth = channel, name, nth
        self.traces = name in ("stop", "commit", "yield")
        """Whether it stops inside the engine, before a statement."""
        self._steps = itertools.count(1)
        """Two threads cannot draw the same number from it, as they could from `passed`."""
        self.passed = self._rows = 0
        self.resumed: native.SimpleQueue[None] = native.SimpleQueue()
        self._transactions: dict[Link, Transaction[str]] = {}
        """The changes of each are the names of tables."""
        self._begun: set[Link] = set()
        self._has_committed = False

    def between(self, step: str) -> None:
        """A pause is outside the engine, so that another thread can use the same connection."""
        if self._name == "pause" and self._is_due():
            self._stop(step)

    def statement(self, link: Link, statement: str) -> None:
        is_step = self._follows_commit(link, statement) if self._name == "commit" else self.traces
        if is_step and self._is_due():
            self._stop(statement)

    def _follows_commit(self, link: Link, statement: str) -> bool:
        """Any change outside a BEGIN counts as a commit. One stop too many does no harm."""
        follows, engine, verb = self._has_committed, link.engine, sql.verb(statement, link.engine)
        self._has_committed = sql.is_commit(statement, engine)
        if verb in ("begin", "start"):
            self._begun.add(link)
        elif self._has_committed or (verb in ("rollback", "abort") and not sql.savepoint(statement, engine)):
            self._begun.discard(link)
        elif link not in self._begun:
            changes = sql.changes_data(statement, engine) or sql.sets_version(statement, engine)
            self._has_committed = changes or verb == "release"
        return follows

    def fails(self, link: Link, statement: str, rows: Callable[[], int]) -> bool:
        """Each row of a batch is a statement."""
        on_sqlite = link.engine == "sqlite"
        if self._name == "fail commit":
            return on_sqlite and self._is_fallible_commit(link, statement) and self._is_due()
        if self._name == "fail row" and on_sqlite:
            if self._rows >= self._nth or not sql.changes_rows(statement, "sqlite"):
                return False
            self._rows += rows()
            return self._rows >= self._nth
        if self._name not in ("fail statement", "fail row"):
            return False
        # On SQLite, CREATE ... IF NOT EXISTS on every call usually does nothing, and so cannot fail.
        is_idle = on_sqlite and sql.is_conditional(statement, "sqlite")
        return (sql.changes_rows if is_idle else sql.changes_data)(statement, link.engine) and self._is_due()

    def _is_fallible_commit(self, link: Link, statement: str) -> bool:
        """Whether it is a COMMIT that a deferred foreign key could fail: one on a table that it changed."""
        if not (link in self._transactions and link.in_transaction()):
            self._transactions[link] = Transaction(link.in_transaction())
        transaction, verb = self._transactions[link], sql.verb(statement, "sqlite")
        if transaction.is_committed_by(statement, "sqlite"):
            changed = set(self._transactions.pop(link).pending.values())
            return transaction.is_open and not changed.isdisjoint(sqlite.deferred_tables(link.query))
        if verb in CONTROL:
            transaction.follow(verb, sql.savepoint(statement, "sqlite"))
        elif sql.changes_rows(statement, "sqlite"):
            transaction.add(sql.changed_table(statement, "sqlite"))
        return False

    def _is_due(self) -> bool:
        self.passed = step = next(self._steps)
        return step == self._nth

    def _stop(self, step: str) -> None:
        """Block the thread until it is resumed or killed."""
        self._channel.note(STOPPED, (sql.excerpt(step), native.on_main_thread(), frames.current_line()))
        self.resumed.get()
