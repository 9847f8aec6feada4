"""Shows what a call did to each table, against what the table held before, in few enough words for a grid."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence

from .snapshot import Row, Snapshot, Table
from .times import LIKE_A_TIME
from .verdict import Grid, Rows
from .wording import counted, first_line

_MOST_ROWS = 2
_MOST_COLUMNS = 2
_LONGEST_ROW = 40
_LONGEST_VALUE = 24
_MOST_TABLES = 4


def grid(before: Snapshot, sides: Mapping[str, Snapshot], differing: Sequence[Rows]) -> Grid:
    """Return a row for each table that differs, and one for a table that is right. `sides` is by heading."""
    wrong = [rows.name for rows in differing]
    names = {name for side in (before, *sides.values()) for name in side.tables}
    rows = [row for row in grid_of(differing).rows if row[0] not in names]
    for name in sorted(names, key=lambda name: (name not in wrong, name)):
        earlier, *tables = (snapshot.table(name) for snapshot in (before, *sides.values()))
        if any(table != earlier for table in tables):
            columns = _columns_to_show(earlier, tables)
            cells = [_change(earlier, table, columns) for table in tables]
            if name in wrong or (len(rows) < 2 and all(len(cell) <= _LONGEST_ROW for cell in cells)):
                rows.append((name, *cells))
    return Grid(tuple(sides), tuple(rows[:_MOST_TABLES]))


def grid_of(comparison: Sequence[Rows]) -> Grid:
    """Show rows that have no state before them to be measured against."""

    def some(rows: Sequence[str]) -> str:
        more = f", {len(rows)} in all" if rows[_MOST_ROWS:] else ""
        return ", ".join(first_line(row, 60) for row in rows[:_MOST_ROWS]) + more or "none"

    return Grid(
        ("expected", "found"), tuple((it.name, some(it.expected), some(it.found)) for it in comparison)
    )


def doubled(before: Snapshot, usual: Snapshot, found: Snapshot, names: Sequence[str]) -> list[str]:
    """Return the tables that usually grow, and have grown more."""
    return [name for name in names if _size(before, name) < _size(usual, name) < _size(found, name)]


def lacking(before: Snapshot, usual: Snapshot, found: Snapshot, names: Sequence[str]) -> list[str]:
    """Return the tables that are still as before, or have fewer rows than usual."""
    return [
        name
        for name in names
        if before.table(name) == found.table(name) != usual.table(name)
        or _size(found, name) < _size(usual, name)
    ]


def with_other_columns(usual: Snapshot, found: Snapshot, names: Sequence[str]) -> list[str]:
    return [name for name in names if usual.table(name).columns != found.table(name).columns]


def _size(snapshot: Snapshot, name: str) -> int:
    return len(snapshot.table(name).rows)


def _new_rows(earlier: Table, table: Table) -> list[Row]:
    return list((Counter(table.rows) - Counter(earlier.rows)).elements())


def _columns_to_show(earlier: Table, tables: Sequence[Table]) -> list[str] | None:
    """Return None if whole rows are short. Otherwise return the columns that tell the sides apart."""
    new = [
        [dict(zip(table.columns, row, strict=True)) for row in _new_rows(earlier, table)] for table in tables
    ]
    widest = max(tables, key=lambda table: len(table.columns))
    if not widest.numbered and all(
        len(", ".join(row.values())) <= _LONGEST_ROW for rows in new for row in rows
    ):
        return None

    def interest(column: str) -> tuple[bool, bool, bool]:
        values = [{row.get(column) for row in rows} for rows in new]
        old = (
            {row[earlier.columns.index(column)] for row in earlier.rows}
            if column in earlier.columns
            else set()
        )
        if len(set(map(len, new))) > 1:  # The counts differ, so show what names the row.
            return (
                column in widest.numbered,
                max(map(len, values)) > min(map(len, filter(None, values))),
                all(it <= {"NULL"} for it in values),
            )
        return values[0] == values[-1], all(it <= old for it in values), column in widest.numbered

    def is_a_time(column: str) -> bool:
        return any(LIKE_A_TIME.search(row.get(column, "")) for rows in new for row in rows)

    return sorted(widest.columns, key=lambda column: (is_a_time(column), interest(column)))[:_MOST_COLUMNS]


def _change(earlier: Table, table: Table, columns: list[str] | None) -> str:
    if not table.columns:
        return "no such table"
    if earlier.columns and earlier.columns != table.columns:
        return first_line(f"columns {', '.join(table.columns)}", _LONGEST_ROW)
    new, gone = _new_rows(earlier, table), len(earlier.rows) - len(table.rows)
    if not new:
        return f"{counted(gone, 'row')} deleted" if gone else "unchanged" if earlier.columns else "empty"
    texts = Counter(_text(table, row, columns) for row in new)
    shown = [text + {1: "", 2: " twice"}.get(count, f" {count} times") for text, count in texts.items()]
    more = f", {len(new)} rows in all" if shown[_MOST_ROWS:] else ""
    return ", ".join(shown[:_MOST_ROWS]) + more + (f", {gone} fewer rows" if gone > 0 else "")


def _text(table: Table, row: Row, columns: list[str] | None) -> str:
    if columns is None:
        return f"({', '.join(row)})"
    values = dict(zip(table.columns, row, strict=True))
    named = (f"{name}={first_line(values[name], _LONGEST_VALUE)}" for name in columns if name in values)
    return f"({', '.join(named)})"
