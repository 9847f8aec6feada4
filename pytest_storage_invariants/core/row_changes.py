"""Shows what a call did to each table, against what the table held before, in few enough words for a grid."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence

from .snapshot import Row, Snapshot, Table
from .wording import counted, first_line

_MOST_ROWS = 2
_MOST_COLUMNS = 3
_LONGEST_ROW = 40
_LONGEST_VALUE = 24
_MOST_TABLES = 4


def grid_rows(
    before: Snapshot, sides: Sequence[Snapshot], differing: Collection[str]
) -> list[tuple[str, ...]]:
    """Return a row for each table that either side changed, those in `differing` first."""
    names = sorted(
        {name for side in (before, *sides) for name in side.tables}, key=lambda it: (it not in differing, it)
    )
    rows: list[tuple[str, ...]] = []
    for name in names:
        earlier, *tables = (snapshot.tables.get(name, Table(())) for snapshot in (before, *sides))
        if any(table != earlier for table in tables):
            columns = _columns_to_show(earlier, tables)
            rows.append((name, *(_change(earlier, table, columns) for table in tables)))
    return rows[:_MOST_TABLES]


def growth(before: Snapshot, after: Snapshot, name: str) -> int:
    """Return how many more rows a table has than before."""
    return len(after.tables.get(name, Table(())).rows) - len(before.tables.get(name, Table(())).rows)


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

    return sorted(widest.columns, key=interest)[:_MOST_COLUMNS]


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
