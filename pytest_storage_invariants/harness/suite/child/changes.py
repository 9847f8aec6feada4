"""Follows each connection's transaction: which changes were committed together, and which are pending."""

from __future__ import annotations

from typing import NamedTuple

from ...watch import sql
from ...watch.links import Link, Links
from .stacks import Chain

Address = tuple[Chain, str, int]
"""A statement: its place, its kind, and how many statements of that place and kind it makes so far."""


class Change(NamedTuple):
    number: int
    chain: Chain
    table: str


class Transaction:
    """The one that is open on a connection, or the statement that is running on it."""

    def __init__(self) -> None:
        self.pending: list[Change] = []
        self.savepoints: list[tuple[str, int]] = []
        self.running: tuple[str, Change | None] | None = None
        self.locked_by: tuple[object, Address] | None = None
        """The call and the statement that took the write lock."""
        self.is_open = False
        self.is_aborted = False
        """DuckDB ends a transaction at its first error, and refuses everything until it is rolled back."""


class Changes:
    def __init__(self, links: Links) -> None:
        self.commits: list[list[Change]] = []
        self._links = links
        self._transactions: dict[Link, Transaction] = {}

    def of(self, link: Link) -> Transaction:
        """A relation does not reveal its connection, so it counts for the one that has a transaction open."""
        if link.engine == "duckdb" and link.connection() is None:
            open_ones = (
                each
                for other, each in self._transactions.items()
                if other.engine == "duckdb" and each.is_open
            )
            if found := next(open_ones, None):
                return found
        return self._transactions.setdefault(link, Transaction())

    def is_alive(self, link: Link) -> bool:
        return link in list(self._links.open.values()) or (
            link.engine == "duckdb" and not link.paths and not link.in_memory
        )

    def pending(self) -> list[Change]:
        """A connection that is closed has rolled back."""
        transactions = list(self._transactions.items())
        return [change for link, each in transactions if self.is_alive(link) for change in each.pending]

    def began(self, link: Link, statement: str, change: Change | None) -> None:
        self.succeeded(link)
        self.of(link).running = statement, change

    def succeeded(self, link: Link) -> None:
        """The statement that was running, if any, has ended without an error."""
        transaction = self.of(link)
        if transaction.running is None:
            return
        (statement, change), transaction.running = transaction.running, None
        verb = sql.verb(statement, link.engine)
        name = sql.savepoint(statement, link.engine) if verb in ("savepoint", "rollback") else ""
        marks = [index for index, (each, _) in enumerate(transaction.savepoints) if each == name]
        if change:
            transaction.pending.append(change)
        elif verb == "savepoint":
            transaction.savepoints.append((name, len(transaction.pending)))
        elif verb in ("rollback", "abort"):
            del transaction.pending[transaction.savepoints[marks[-1]][1] if marks else 0 :]
        if link.engine == "sqlite":
            transaction.is_open = self.is_alive(link) and link.in_transaction()
        elif verb in ("begin", "start", "commit", "end", "rollback", "abort"):
            transaction.is_open, transaction.is_aborted = verb in ("begin", "start"), False
        if not transaction.is_open:
            self.commits += [transaction.pending] if transaction.pending else []
            transaction.pending, transaction.savepoints, transaction.locked_by = [], [], None

    def failed(self, link: Link) -> None:
        transaction = self.of(link)
        running, transaction.running = transaction.running, None
        if link.engine == "sqlite":
            transaction.is_open = self.is_alive(link) and link.in_transaction()
        elif running and sql.is_commit(running[0], "duckdb"):
            transaction.is_open = False
        transaction.is_aborted = link.engine == "duckdb" and transaction.is_open
        if transaction.is_aborted or not transaction.is_open:
            transaction.pending, transaction.locked_by = [], None
