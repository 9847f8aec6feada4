"""Follows the watched run's transactions, cheaply: who holds the write lock, and how each write ends."""

from __future__ import annotations

import sys
from dataclasses import dataclass, field

from ....core import sql
from ....core.point import Chain
from ....core.recording import Ending, Fate, Statement
from ....system.drivers.links import Link, Links
from . import pools
from .stacks import Stacks


@dataclass
class _Transaction:
    is_explicit: bool = False
    is_the_tests: bool = False
    """It was begun around the source, as by Django's TestCase."""
    locked_by: Statement | None = None
    writes: dict[tuple[int, int], Statement] = field(default_factory=dict)
    """By the depth of savepoints at which each ran, and its identity."""
    last_write: Chain = ()
    savepoints: list[str] = field(default_factory=list)


class OpenTransactions:
    def __init__(self, links: Links, stacks: Stacks) -> None:
        self._links, self._stacks = links, stacks
        self._of: dict[Link, _Transaction] = {}

    def holding_the_write_lock(self) -> list[tuple[Link, Statement]]:
        """Return each link that holds SQLite's write lock, with the source's first statement under it.

        A transaction that the test began around the source is left out.
        """
        return [
            (link, transaction.locked_by)
            for link, transaction in list(self._of.items())
            if transaction.locked_by and not transaction.is_the_tests and self._is_alive(link)
        ]

    def is_open(self, link: Link) -> bool:
        return link in self._of and self._is_alive(link)

    def changes(self, link: Link, statement: Statement) -> None:
        """The source is about to change rows or the schema, or to take the write lock."""
        transaction = self._of.get(self._acting(link)) or self._of.setdefault(link, _Transaction())
        if link.engine == "sqlite":
            transaction.locked_by = transaction.locked_by or statement
        if statement.point.kind == "rows":
            transaction.writes[len(transaction.savepoints), id(statement)] = statement
            transaction.last_write = statement.chain

    def control(self, link: Link, statement: str, verb: str) -> None:
        """A BEGIN, a COMMIT or the like is about to run."""
        name, transaction = sql.savepoint(statement, link.engine), self._of.get(link)
        if verb in ("begin", "start"):
            self._end(link, "committed")  # A script commits before it starts.
            self._of[link] = _Transaction(is_explicit=True, is_the_tests=self._is_around_the_source())
        elif verb == "savepoint":
            transaction = transaction or _Transaction(is_the_tests=self._is_around_the_source())
            self._of.setdefault(link, transaction).savepoints.append(name)
        elif not name:
            self._end(link, "committed" if verb in ("commit", "end") else "rolled back")
        elif transaction and name in transaction.savepoints:
            depth = len(transaction.savepoints) - transaction.savepoints[::-1].index(name)
            for key in [key for key in list(transaction.writes) if key[0] >= depth]:
                write = transaction.writes.pop(key)
                if verb == "release":
                    transaction.writes[depth - 1, id(write)] = write
                else:
                    write.endings.add(Ending("rolled back"))
            del transaction.savepoints[depth - (verb == "release") :]

    def returned(self, link: Link, step: str, has_failed: bool) -> None:
        if not (transaction := self._of.get(link)):
            return
        if link.engine == "duckdb":
            is_open = transaction.is_explicit and not has_failed
        elif step in ("COMMIT", "ROLLBACK") and link.is_always_in_transaction():
            is_open = False
        else:
            try:
                is_open = link.in_transaction()
            except Exception:  # The connection is closed, or belongs to another thread.
                return
        if not is_open:
            self._end(link, "rolled back" if has_failed or step == "ROLLBACK" else "committed")
        elif has_failed:
            for write in list(transaction.writes.values()):
                write.endings.add(Ending("interrupted"))

    def closed(self, link: Link) -> None:
        """The connection is being closed, or given back to its pool, which undoes what is pending."""
        self._end(link, "interrupted" if isinstance(sys.exc_info()[1], Exception) else "closed")

    def released(self, holder: object) -> None:
        for link in list(self._of):
            if pools.leads_to(holder, link.connection()):
                self.closed(link)

    def test_ended(self) -> None:
        for link, transaction in list(self._of.items()):
            for write in list(transaction.writes.values()):
                write.endings.add(Ending("wrapped" if transaction.is_the_tests else "pending"))
            transaction.writes, transaction.locked_by = {}, None
            if not self._is_alive(link):
                self._of.pop(link, None)

    def _end(self, link: Link, fate: Fate) -> None:
        if (transaction := self._of.pop(link, None)) and transaction.writes:
            if transaction.is_the_tests and fate != "committed":
                fate = "wrapped"
            last = transaction.last_write
            is_shared = any(write.chain != last for write in list(transaction.writes.values()))
            at = self._stacks.current().chain if is_shared else ()
            for write in list(transaction.writes.values()):
                write.endings.add(Ending(fate, at, () if transaction.is_explicit else last))

    def _is_around_the_source(self) -> bool:
        """A framework's transaction around a view is the application's, though it has no source frame."""
        stack = self._stacks.current()
        if stack.chain and not stack.is_by_test:
            return False
        frame = sys._getframe()
        while frame.f_back and frame.f_code.co_name != "_enter_atomics":
            frame = frame.f_back
        return frame.f_code.co_name == "_enter_atomics" or not stack.library

    def _acting(self, link: Link) -> Link:
        """A DuckDB relation does not reveal its connection, so it counts for one that has begun."""
        if link.engine == "duckdb" and link.connection() is None:
            return next((it for it in list(self._of) if it.engine == "duckdb" and self._is_alive(it)), link)
        return link

    def _is_alive(self, link: Link) -> bool:
        return self._links.open.get(id(link.connection())) is link
