"""Pure comparisons of what a store's databases held at different times."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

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
