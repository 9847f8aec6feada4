"""Compares a test that was given an earlier store with the same test given today's."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from .effects import Change, StoreHistory
from .finding import Finding, Rank, fails, untried
from .fixes import Fix
from .snapshot import Row, Snapshot
from .verdict import Rows
from .wording import counted, first_line, listed

RUN_ON_ROWS = Fix(
    "Add a migration for the change, and make it work on the rows that earlier releases stored."
)
KEEP_ROWS = Fix(
    "Copy every row when a migration rebuilds a table. On SQLite, turn foreign keys off "
    "before that transaction."
)
NEW_MIGRATION = Fix("Add it in a new migration, since a store that exists runs no earlier one again.")
RAISE_OTHERS = Fix(
    "Make that statement work on the earlier store, and catch only the error for a duplicate column."
)
REPLACE = Fix("Drop it and create it again in a new migration.")

RAISED = fails(
    "after an upgrade from this store, {what} raises {error}",
    "outage",
    Rank.IN_ORDINARY_USE,
    fix=RUN_ON_ROWS,
)
LOST_ROWS = fails(
    "an upgrade loses {lost} of the {rows} in {table}{after}", "data", Rank.IN_ORDINARY_USE, fix=KEEP_ROWS
)
MISSING = fails(
    "an upgraded store has {missing}, which a new store has{after}",
    "data",
    Rank.IN_ORDINARY_USE,
    fix=NEW_MIGRATION,
)
STALE = fails(
    "an upgraded store keeps the earlier {kind} {name}, and a new store has another",
    "data",
    Rank.IN_ORDINARY_USE,
    fix=REPLACE,
)
ENDED_EARLY = untried("the test ended before the application had made its tables")

_PLAIN_WRITE = re.compile(r"(?is)(?:insert|update|replace)\b(?!.*\bselect\b)")
_TAKEN_KEY = re.compile(r"(?i)unique|duplicate key")
_DECLARES = re.compile(r"(?i)(?:create|alter)\s+(?:table|virtual|unique)\b")
_ROWS_SHOWN = 8


def new_error(with_earlier: StoreHistory, with_own: StoreHistory) -> Finding | None:
    """A test may add a row that the store already has. That error is the test's doing."""

    def raised(what: str, error: str, change: Change | None = None) -> Finding:
        error = first_line(error, 160)
        return _at(change, RAISED(what=what, error=error), f"an upgrade that raises {error}")

    usual = {change.error for change in with_own.changes}
    for change in with_earlier.changes:
        message = change.error.partition(": ")[2][:60]
        is_the_tests = _PLAIN_WRITE.match(change.text) and _TAKEN_KEY.search(message)
        reached_the_test = message and any(message in error for error in with_earlier.errors)
        if reached_the_test and change.error not in usual and not is_the_tests:
            return raised(f"`{first_line(change.text, 80)}`", change.error, change)
    if with_earlier.opening_error and not any(_TAKEN_KEY.search(it.error) for it in with_earlier.changes):
        return raised("opening it", with_earlier.opening_error)
    return None


def lost_rows(
    earlier: Snapshot, with_earlier: StoreHistory, own: Snapshot, with_own: StoreHistory
) -> Finding | None:
    changes = with_earlier.changes
    deleted = {change.table for change in changes if change.text.lower().startswith(("delete", "truncate"))}
    for name, table in earlier.tables.items():
        fewest = _fewest_rows(name, with_earlier)
        is_usual = name in own.tables and len(_fewest_rows(name, with_own) or ()) < len(own.tables[name].rows)
        if fewest is None or len(fewest) >= len(table.rows) or name.lower() in deleted or is_usual:
            continue
        drops = [change for change in changes if change.text.lower().startswith("drop table")]
        drop = next((change for change in drops if change.table == name.lower()), drops[0] if drops else None)
        after = f" after `{first_line(drop.text, 80)}`" if drop else ""
        lost = LOST_ROWS(
            table=name, lost=len(table.rows) - len(fewest), rows=counted(len(table.rows), "row"), after=after
        )
        lost = replace(lost, comparison=(Rows(name, _shown(table.rows), _shown(fewest)),))
        return _at(drop, lost, f"an upgrade that loses rows of {name}")
    return None


def missing_schema(earlier: Snapshot, with_earlier: StoreHistory, new: StoreHistory) -> Finding | None:
    """Compare with a new store that has come as far, since a test may end early."""
    pairs = zip(new.snapshots, new.taken_after, strict=True)
    reached = [snapshot for snapshot, call in pairs if call in with_earlier.reached]
    if not (reached and with_earlier.snapshots):
        return ENDED_EARLY()
    found = with_earlier.snapshots[-1].tables
    for name, table in reached[-1].tables.items():
        has = found[name].columns if name in found else ()
        rows: tuple[Rows, ...] = (Rows(name, (", ".join(table.columns),), (", ".join(has),) if has else ()),)
        if name not in found:
            missing, names = f"no table {name}", [name]
        elif columns := [column for column in table.columns if column.lower() not in map(str.lower, has)]:
            missing, names = f"no column {listed(columns)} in {name}", columns[:1]
        elif keys := sorted(map(sorted, table.keys - found[name].keys)):
            missing, names, rows = f"no unique key on {name} ({', '.join(keys[0])})", keys[0], ()
        else:
            continue
        failed = next(
            (it for it in with_earlier.changes if it.error and name.lower() in it.text.lower()), None
        )
        after = (
            f", after `{first_line(failed.text, 80)}` raised {first_line(failed.error, 100)}"
            if failed
            else ""
        )
        finding = replace(
            MISSING(missing=missing, after=after), comparison=rows, fix=RAISE_OTHERS if failed else None
        )
        return _at(failed or _declaration(name, names, new), finding, f"an upgrade that leaves {missing}")
    return _missing_object(earlier, with_earlier.snapshots[-1], reached[-1], new)


def _missing_object(earlier: Snapshot, found: Snapshot, owed: Snapshot, new: StoreHistory) -> Finding | None:
    had, has = (
        {(kind, name.lower()): _words(sql) for kind, name, sql in snapshot.objects}
        for snapshot in (earlier, found)
    )
    for kind, name, sql in sorted(owed.objects):
        key, bare_name = (kind, name.lower()), name.rpartition(".")[2].lower()
        made = next((it for it in reversed(new.changes) if bare_name in _words(it.text)[:8]), None)
        if key not in has:
            missing = f"no {kind} {name}"
            return _at(made, MISSING(missing=missing, after=""), f"an upgrade that leaves {missing}")
        if has[key] == had.get(key) != _words(sql):
            return _at(made, STALE(kind=kind, name=name), f"an upgrade that leaves the earlier {kind} {name}")
    return None


def _words(sql: str) -> list[str]:
    """Return the tokens of a definition, without its comments, its layout and the quotes of its names."""
    tokens = re.findall(r"(?s)'[^']*'|--[^\n]*|/\*.*?\*/|\w+|[^\s\"`\[\];]", sql)
    return [it if it.startswith("'") else it.lower() for it in tokens if not it.startswith(("--", "/*"))]


def _at(change: Change | None, finding: Finding, cause: str) -> Finding:
    """`cause` is the same for every store that fails in this way."""
    return replace(finding, at=(change.line,) if change and change.line else (), cause=cause)


def _shown(rows: Sequence[Row]) -> tuple[str, ...]:
    return tuple(first_line(f"({', '.join(row)})", 120) for row in rows[:_ROWS_SHOWN])


def _fewest_rows(name: str, store: StoreHistory) -> tuple[Row, ...] | None:
    """Return a table's rows when it had fewest, or None if the table is gone in the end."""
    if not store.snapshots or name not in store.snapshots[-1].tables:
        return None
    return min(
        (snapshot.tables[name].rows for snapshot in store.snapshots if name in snapshot.tables), key=len
    )


def _declaration(table: str, names: Sequence[str], new: StoreHistory) -> Change | None:
    """Return what gave a new store's table these names. Later triggers and views may mention them too."""

    def likelihood(change: Change) -> tuple[bool, bool, bool]:
        has_names = all(name.lower() in change.text.lower() for name in names)
        return bool(_DECLARES.match(change.text)), has_names, change.table == table.lower()

    made = [change for change in new.changes if table.lower() in change.text.lower() and not change.error]
    return max(reversed(made), key=likelihood, default=None)
