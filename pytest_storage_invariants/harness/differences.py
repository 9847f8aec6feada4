"""Pure comparisons of what a store's databases held at different times."""

from __future__ import annotations

import functools
import operator
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from .engines.database import Contents


class Change(NamedTuple):
    """Of one table. An updated row is one removed and one added."""

    added: int
    removed: int


def changes(before: Mapping[str, Contents], after: Mapping[str, Contents]) -> dict[str, Change]:
    """Each table that differs. With several databases, a table is named as `database:table`."""
    old, new = _tables(before), _tables(after)
    found = {}
    for table in {**old, **new}:
        was, now = Counter(old.get(table, ())), Counter(new.get(table, ()))
        if was != now:
            found[table] = Change((now - was).total(), (was - now).total())
    return found


def is_migrated(
    old: Mapping[str, Contents], used_once: Mapping[str, Contents], used_twice: Mapping[str, Contents]
) -> bool:
    """Whether the first use of an old store changed anything that the second use did not change again."""
    if _structures(old) != _structures(used_once):
        return True
    again = changes(used_once, used_twice)
    return any(
        table not in again or change.added > again[table].added or change.removed > again[table].removed
        for table, change in changes(old, used_once).items()
    )


def _structures(snapshot: Mapping[str, Contents]) -> dict[str, tuple[str, ...]]:
    return {name: contents.structure for name, contents in snapshot.items()}


def _tables(snapshot: Mapping[str, Contents]) -> dict[str, list[tuple[str, ...]]]:
    return {
        table if len(snapshot) == 1 else f"{name}:{table}": rows
        for name, contents in snapshot.items()
        for table, rows in contents.tables.items()
    }


Rows = Sequence[tuple[str, ...]]
Progress = Literal["all", "none", "part"]


def progress(
    found: Mapping[str, Contents],
    untouched: Sequence[Mapping[str, Contents]],
    written: Sequence[Mapping[str, Contents]],
) -> dict[str, Progress]:
    """For each table that a write changes, how much of that change a snapshot holds.

    The references are snapshots after the same steps with no write, and with an undisturbed one. Whatever
    differs among the references of one kind, such as a time or a random id, is not compared.
    """
    without, within = [_tables(each) for each in untouched], [_tables(each) for each in written]
    result: dict[str, Progress] = {}
    for table in {**without[0], **within[0]}:
        none, whole = ([each.get(table, []) for each in kind] for kind in (without, within))
        is_steady = all(_is_like(rows, kind) for kind in (none, whole) for rows in kind)
        if is_steady and not _is_like(whole[0], none) and not _is_like(none[0], whole):
            rows = _tables(found).get(table, [])
            result[table] = "all" if _is_like(rows, whole) else "none" if _is_like(rows, none) else "part"
    return result


def row_counts(snapshot: Mapping[str, Contents]) -> dict[str, int]:
    return {table: len(rows) for table, rows in _tables(snapshot).items()}


def _is_like(rows: Rows, references: Sequence[Rows]) -> bool:
    """Rows that every reference has must be there. Of the others, only the columns that agree count."""
    common = functools.reduce(operator.and_, map(Counter, references))
    others = [list((Counter(each) - common).elements()) for each in references]
    columns = [list(map(Counter, zip(*each, strict=True))) for each in others]
    varying = {
        index
        for index, values in enumerate(zip(*columns, strict=False))
        if values.count(values[0]) < len(values)
    }

    def blurred(some: Iterable[tuple[str, ...]]) -> Counter[tuple[object, ...]]:
        """Of a varying column, only whether it is NULL is kept."""
        return Counter(
            tuple(value == "None" if index in varying else value for index, value in enumerate(row))
            for row in some
        )

    found = Counter(rows)
    return common <= found and blurred((found - common).elements()) == blurred(others[0])
