"""Finds the values that a migration overwrote, and not those that it converted or the test changed."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from .effects import Change, StoreHistory
from .finding import Finding, Rank, fails, untried
from .fixes import Fix
from .snapshot import Row, Snapshot, Table
from .verdict import Rows
from .wording import first_line

CARRY_OVER = Fix(
    "Carry each row's value over in the migration, and give a default only to rows that have none."
)
OVERWRITTEN = fails(
    "an upgrade turns {old} in {column} into {new}",
    "data",
    Rank.IN_ORDINARY_USE,
    fix=CARRY_OVER,
)
ONE_VALUE = untried(
    "the upgrade turned {old} in {column} into {new}, and with one value a conversion cannot be told from a "
    "loss. Keep a store with two"
)
ALSO_THE_TESTS = untried("values of {column} were lost in a call in which the test changes them too")

_LITERAL = re.compile(r"'[^']*'?|\b\d+\b")
_BOOKKEEPING = re.compile(r"(?i)migrat|version|schema|meta")
_BOOLEANS = {"cast('t' as boolean)": "true", "cast('f' as boolean)": "false"}
_VALUES_SHOWN = 3


class _Column(NamedTuple):
    """One column across a migration. Values are SQL literals."""

    table: str
    name: str
    old: tuple[str, ...]
    """Without the rows in which it was NULL."""
    new: tuple[str, ...]
    """Of the same rows."""
    old_default: str
    new_default: str
    todays: frozenset[str]
    """What today's code stores there in the same test."""
    is_another_columns: bool
    """Whether the new values are those that another column had."""


def overwritten_values(
    earlier: Snapshot, with_earlier: StoreHistory, own: Snapshot, with_own: StoreHistory
) -> Iterator[Finding]:
    """The migration is the statements that do not run when the test is given today's store."""
    usual = set(map(_shape, with_own.changes))
    states = [earlier, *with_earlier.snapshots]
    for step, (before, after) in enumerate(itertools.pairwise(states)):
        changes = [change for change in with_earlier.changes if change.step == step and not change.error]
        migration = [change for change in changes if _shape(change) not in usual]
        for column in _changed_columns(before, after, own, migration) if migration else ():
            if not (finding := _judge(column, migration)):
                continue
            if not any(_may_set(change, column) for change in changes if _shape(change) in usual):
                yield finding
            elif not _values_in([own, *with_own.snapshots], column) >= set(column.new) - set(column.old):
                yield ALSO_THE_TESTS(column=finding.facts["column"])


def _judge(column: _Column, migration: Sequence[Change]) -> Finding | None:
    old, new = set(column.old), set(column.new)
    is_single = len(old) == 1
    if new == column.todays or (is_single and new <= column.todays):
        return None
    pairs = [(was, now) for was, now in zip(column.old, column.new, strict=True) if was != now]
    is_default_in_use = column.old_default in map(_plain, column.todays)
    meant_nothing = ("",) if is_default_in_use else ("", column.old_default)
    lost = [(was, now) for was, now in pairs if now == "NULL" and _plain(was) not in meant_nothing]
    if len(new) < len(old) or (column.is_another_columns and old <= column.todays):
        lost = pairs
    elif is_single and not lost:
        was, now = pairs[0]
        if now == "NULL" or (_plain(was), _plain(now)) == (column.old_default, column.new_default):
            return None
        if _plain(now) == column.new_default or _is_constant(was, now, migration):
            lost = pairs
        elif _plain(was) not in _plain(now) and not _BOOKKEEPING.search(column.table):
            return ONE_VALUE(column=f"{column.table}.{column.name}", old=_some([was]), new=_some([now]))
    if not lost:
        return None
    name = f"{column.table}.{column.name}"
    blamed = max(migration, key=lambda change: _likelihood(change, column))
    return replace(
        OVERWRITTEN(column=name, old=_some([was for was, _ in lost]), new=_some([now for _, now in lost])),
        at=(blamed.line,) if blamed.line else (),
        cause=f"an upgrade that overwrites {name}",
        comparison=(Rows(name, (_some(column.old),), (_some(column.new),)),),
    )


def _changed_columns(
    before: Snapshot, after: Snapshot, own: Snapshot, migration: Sequence[Change]
) -> Iterator[_Column]:
    added = {name: table for name, table in after.tables.items() if name not in before.tables}
    for old_name, old in before.tables.items():
        renamed = (name for name, table in added.items() if set(table.columns) >= set(old.columns))
        name = old_name if old_name in after.tables else next(renamed, "")
        if not name:
            continue
        new, todays = after.tables[name], own.table(name)
        rows = _same_rows(old, new, any(_deletes(change, name) for change in migration))
        for position, old_column in enumerate(old.columns):
            if not (column := _successor(old_column, old, new, todays, migration)):
                continue
            filled = [(was, now) for was, now in rows if was[position] != "NULL"]
            had = tuple(was[position] for was, _ in filled)
            has = tuple(now[new.columns.index(column)] for _, now in filled)
            if sorted(map(_plain, had)) != sorted(map(_plain, has)) and not _has_moved(had, before, after):
                yield _Column(
                    name,
                    column,
                    had,
                    has,
                    _plain(dict(old.defaults).get(old_column, "NULL")),
                    _plain(dict(new.defaults).get(column, "NULL")),
                    frozenset(todays.values(column)) - {"NULL"},
                    has in zip(*(was for was, _ in filled), strict=True),
                )


def _same_rows(old: Table, new: Table, has_deletes: bool) -> list[tuple[Row, Row]]:
    """Pair rows by a key that kept its values, or else by their order."""
    for key in sorted(map(sorted, old.keys)):
        if set(key) <= set(old.columns) & set(new.columns):
            old_keys, new_keys = (list(zip(*map(table.values, key), strict=True)) for table in (old, new))
            by_key = dict(zip(new_keys, new.rows, strict=True))
            pairs = [(row, by_key[it]) for it, row in zip(old_keys, old.rows, strict=True) if it in by_key]
            if len(by_key) == len(new.rows) and (len(pairs) == len(old.rows) or (pairs and has_deletes)):
                return pairs
    is_whole = not has_deletes and len(new.rows) >= len(old.rows)
    return list(zip(old.rows, new.rows, strict=False)) if is_whole else []


def _successor(column: str, old: Table, new: Table, todays: Table, migration: Sequence[Change]) -> str:
    """Return the name that a column has after the migration, or nothing if it was dropped."""
    if column in new.columns:
        return column
    telling = {
        value for value in old.values(column) if _plain(value) not in ("null", "", "0", "1", "true", "false")
    }
    for name in (name for name in new.columns if name not in old.columns):
        renaming = rf"(?i)rename\s+(column\s+)?\W?{re.escape(column)}\W?\s+to\s+\W?{re.escape(name)}\b"
        if (
            name.lower() == column.lower()
            or any(re.search(renaming, change.text) for change in migration)
            or (telling and telling <= set(todays.values(name)))
        ):
            return name
    added = [name for name in new.columns if name not in old.columns and name.startswith(f"{column}_")]
    return added[0] if len(added) == 1 else ""


def _has_moved(values: Sequence[str], before: Snapshot, after: Snapshot) -> bool:
    """Return whether a column that the migration added holds all these values."""
    return any(
        set(values) <= set(table.values(column))
        for name, table in after.tables.items()
        for column in table.columns
        if column not in (*before.table(name).columns, *table.numbered)
        and set(map(_plain, values)) != {_plain(dict(table.defaults).get(column, "NULL"))}
    )


def _is_constant(old: str, new: str, migration: Sequence[Change]) -> bool:
    """Return whether the migration spells out the new value, and does not choose it by the old one."""
    value = re.escape(_plain(new))
    constant = rf"""(?i)['"]{value}['"]|[=,]\s*{value}\s*($|[,;]|where\b|from\b)"""
    chooses = rf"(?i)\bcase\b|(?<!\w){re.escape(old)}(?!\w)"
    return any(re.search(constant, it.text) and not re.search(chooses, it.text) for it in migration)


def _shape(change: Change) -> object:
    return change.line, _LITERAL.sub("?", change.text)[:60]


def _deletes(change: Change, table: str) -> bool:
    return change.table == table.lower() and change.text.lower().startswith(("delete", "truncate"))


def _may_set(change: Change, column: _Column) -> bool:
    text = change.text.lower()
    if change.table != column.table.lower() or text.startswith(("create", "alter", "drop")):
        return False
    is_whole_update = re.match(r"(?s)update\b(.*)\bwhere\b", text)
    return not is_whole_update or column.name.lower() in is_whole_update[1]


def _values_in(snapshots: Sequence[Snapshot], column: _Column) -> set[str]:
    tables = (snapshot.table(column.table) for snapshot in snapshots)
    return {value for table in tables for value in table.values(column.name)}


def _likelihood(change: Change, column: _Column) -> tuple[bool, ...]:
    text = change.text.lower()
    return column.table.lower() in text, not text.startswith("create"), column.name.lower() in text


def _plain(literal: str) -> str:
    """Return a value or a default without the quotes and the case, which a change of type may alter."""
    return re.sub(r"\.0+$", "", _BOOLEANS.get(literal.lower(), literal.lower()).strip("'\""))


def _some(values: Sequence[str]) -> str:
    distinct = [first_line(value, 40) for value in dict.fromkeys(values)]
    return ", ".join(distinct[:_VALUES_SHOWN]) + ", ..." * (len(distinct) > _VALUES_SHOWN)
