"""All that one database holds at one time, in a form that can be compared and put back."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

Row = tuple[str, ...]
"""Each value as an SQL literal."""


class Table(NamedTuple):
    columns: tuple[str, ...]
    rows: tuple[Row, ...] = ()
    keys: frozenset[frozenset[str]] = frozenset()
    """The columns of its primary key and of each unique key."""
    numbered: frozenset[str] = frozenset()
    """The columns whose values the engine hands out."""
    parents: frozenset[tuple[str, str]] = frozenset()
    """Each column that has a foreign key, with the table that it refers to."""
    defaults: tuple[tuple[str, str], ...] = ()
    """Each column that has a default, with its SQL."""

    def values(self, column: str) -> list[str]:
        """Return a column's value in each row, or nothing if there is no such column."""
        return [row[self.columns.index(column)] for row in self.rows] if column in self.columns else []


class SchemaObject(NamedTuple):
    """A view, a trigger, a macro, a type or a sequence."""

    kind: str
    name: str
    sql: str


class Snapshot(NamedTuple):
    engine: str
    tables: Mapping[str, Table]
    version: int = 0
    """SQLite's `user_version`."""
    data: bytes = b""
    """On SQLite the file, and on DuckDB the SQL that makes it."""
    others: frozenset[str] = frozenset()
    """The names of all that its schema holds besides tables."""
    definitions: tuple[str, ...] = ()
    """The settings that are kept in the file, and the SQL of each table, index, view and trigger."""
    objects: frozenset[SchemaObject] = frozenset()

    @property
    def schema(self) -> tuple[object, ...]:
        return self.version, *((name, *sorted(table.columns)) for name, table in sorted(self.tables.items()))

    @property
    def size(self) -> tuple[int, int]:
        """The tables that have rows, and the rows."""
        counts = [len(table.rows) for table in self.tables.values()]
        return sum(map(bool, counts)), sum(counts)

    def table(self, name: str) -> Table:
        """A table that is not there has no columns."""
        return self.tables.get(name, Table(()))

    def __hash__(self) -> int:
        return hash(self.data)


State = tuple[tuple[int, Snapshot], ...]
"""The databases of one call at one moment, each after its number."""
