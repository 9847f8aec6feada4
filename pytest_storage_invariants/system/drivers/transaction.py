"""Follows the changes and the savepoints of a connection's transaction."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Generic, TypeVar

from ...core import sql
from .links import Link

BEGINNING = ("begin", "start", "savepoint")
CONTROL = (*BEGINNING, "commit", "end", "rollback", "abort", "release")

_Change = TypeVar("_Change")


class Transaction(Generic[_Change]):
    """A connection's open transaction, or the one statement that is running outside any."""

    def __init__(self, is_open: bool = True) -> None:
        self.is_open = is_open
        self.pending: dict[int, _Change] = {}
        """The changes that are not committed, the oldest first, each by its id."""
        self.savepoints: list[tuple[str, int]] = []
        """The name of each, outermost first, with the number of changes before it."""
        self._is_begun_by_savepoint = False

    def add(self, change: _Change) -> None:
        self.pending[id(change)] = change

    def follow(self, verb: str, savepoint: str) -> list[_Change]:
        """One of the CONTROL statements is about to run. Return the changes that it undoes."""
        if verb in BEGINNING and not self.is_open:
            self.is_open, self._is_begun_by_savepoint = True, verb == "savepoint"
        if verb == "savepoint":
            self.savepoints.append((savepoint, len(self.pending)))
        elif verb == "release" and (depth := self._depth_of(savepoint)):
            if not self._is_outermost(depth):  # That release is a commit, which may fail.
                del self.savepoints[depth - 1 :]
        elif verb in ("rollback", "abort") and ((depth := self._depth_of(savepoint)) or not savepoint):
            del self.savepoints[depth:]
            kept = self.savepoints[-1][1] if depth else 0
            return [self.pending.popitem()[1] for _ in range(len(self.pending) - kept)]
        return []

    def is_committed_by(self, statement: str, engine: str) -> bool:
        if sql.verb(statement, engine) == "release":
            return self._is_outermost(self._depth_of(sql.savepoint(statement, engine)))
        return sql.is_commit(statement, engine)

    def _is_outermost(self, depth: int) -> bool:
        return self._is_begun_by_savepoint and depth == 1

    def _depth_of(self, savepoint: str) -> int:
        """Return the place of the latest savepoint of this name, counting from 1, or 0 if there is none."""
        depths = (depth for depth, (name, _) in enumerate(self.savepoints, 1) if name == savepoint)
        return max(depths, default=0)


def acting(link: Link, transactions: Mapping[Link, Transaction[Any]]) -> Link:
    """A DuckDB relation does not reveal its connection, so it counts for one that has a transaction open."""
    if link.engine != "duckdb" or link.connection() is not None:
        return link
    begun = (other for other, transaction in list(transactions.items()) if transaction.is_open)
    return next((other for other in begun if other.engine == "duckdb" and other.is_alive), link)
