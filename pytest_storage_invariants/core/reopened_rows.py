"""Decides whether opening a store again lost or doubled the rows of a table."""

from __future__ import annotations

import re
from collections import Counter

from . import sql
from .effects import Reopening
from .snapshot import Row, Snapshot, Table
from .statement import Statement
from .times import LIKE_A_TIME

_LOG = re.compile(
    r"(?i)(^|_)(\w*log|start|startup|run|session|history|event|audit|boot|launch|open|opening|instance)(e?s)?$"
)
_DISPOSABLE = re.compile(
    r"(?i)cache|(^|_)(te?mp|scratch|staging|lock|lease|session|pid|worker|presence|online|fts)s?(_|$)"
)
_REMOVES = re.compile(r"(?i)^\s*(delete|drop|truncate|with)\b|\breplace\b")
_CREATES_IF_MISSING = re.compile(r"(?i)\s*create\s[\w\s]*if\s+not\s+exists")


def name_in(snapshot: Snapshot, table: str) -> str:
    """Return the snapshot's spelling of a statement's table."""
    return next((name for name in snapshot.tables if name.lower() == table), table)


def holding_arguments(seen: Reopening) -> set[str]:
    """Return the tables in which the call stored what it was given, as a call that appends does."""
    return {
        name.lower()
        for name, table in seen.opened.tables.items()
        if table.rows and seen.arguments.intersection(_values(table, table.rows[-1], table.numbered))
    }


def loses(seen: Reopening, name: str, statement: Statement) -> bool:
    """Return whether a statement removed rows wholesale, or put a built-in row back over a changed one."""
    opened, left, reopened = _tables(seen, name)
    verb = sql.verb(statement.text, statement.connection.engine)
    if _DISPOSABLE.search(name) or verb == "update":
        return False
    if verb == "delete" and re.search(r"(?i)\bwhere\b", statement.text):
        return False
    if len(reopened.rows) < len(left.rows):
        return verb in ("delete", "drop", "create", "truncate")
    first, before, after = (_contents(table) for table in (opened, left, reopened))
    return bool((before - first) - after and (after - before) & first)


def without_idle_creates(statements: list[Statement], every: list[Statement]) -> list[Statement]:
    """Drop each CREATE IF NOT EXISTS, unless no SQL removes rows. Then only a deleted file can lose any."""
    if not any(_REMOVES.search(statement.text) for statement in every):
        return statements
    return [statement for statement in statements if not _CREATES_IF_MISSING.match(statement.text)]


def doubles(seen: Reopening, name: str) -> bool:
    """Return whether a table that is not a log gained copies of the rows that it had."""
    opened, left, reopened = _tables(seen, name)
    if _LOG.search(name) or len(reopened.rows) <= len(left.rows):
        return False
    added = _contents(reopened) - _contents(left)
    times = [column for column in _times(reopened) if not re.match(r"(?i)creat|updat|modif|add", column)]
    earlier = _contents(opened) + _contents(left)
    is_log_entry = added.total() == 1 and bool(times)
    return not is_log_entry and any(row and row in earlier for row in added)


def _tables(seen: Reopening, name: str) -> list[Table]:
    return [snapshot.table(name) for snapshot in (seen.opened, seen.left, seen.reopened)]


def _times(table: Table) -> set[str]:
    return {column for column in table.columns if any(map(LIKE_A_TIME.search, table.values(column)))}


def _contents(table: Table) -> Counter[Row]:
    """Count the rows without their times and ids, which differ between copies."""
    ignored = table.numbered | _times(table) | {"id", "uuid"}
    return Counter(_values(table, row, ignored) for row in table.rows)


def _values(table: Table, row: Row, ignored: frozenset[str]) -> Row:
    return tuple(value for column, value in zip(table.columns, row, strict=True) if column not in ignored)
