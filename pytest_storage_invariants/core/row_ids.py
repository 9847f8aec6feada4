"""The ids that an engine hands out, and references to them. They depend on which call came first."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from .snapshot import Snapshot

_LIKE_A_REFERENCE = re.compile(r"(?i:(.*)(?:^|_)(?:row)?id)|(.*[a-z])I[dD]")


class RowIds:
    """The new ids in some snapshots of the same databases. `usual` is what undisturbed calls left."""

    def __init__(self, before: Snapshot, usual: Snapshot, others: Sequence[Snapshot]) -> None:
        self._usual, self._new = usual, dict[str, set[str]]()
        for name in usual.tables:
            earlier, *later = (_ids(snapshot, name) for snapshot in (before, usual, *others))
            self._new[name] = set().union(*later) - earlier.intersection(*later)

    def labels(self, snapshot: Snapshot, name: str, column: str) -> list[str]:
        """Return a column's values. A reference to a new id becomes the number of rows that share the id."""
        table = snapshot.tables[name]
        values = table.values(column)
        if column in table.numbered:
            return ["#"] * len(values)
        if parent := dict(table.parents).get(column):
            declared = (it for it in self._new if it.lower() == parent.lower())
            new = set().union(*(self._new[it] & _ids(snapshot, it) for it in declared))
        else:
            new = set().union(*(self._new[it] for it in self._undeclared_parents(name, column)))
        sharing = Counter(values)
        return [f"#{sharing[value]}" if value in new else value for value in values]

    def _undeclared_parents(self, name: str, column: str) -> list[str]:
        """A column refers to a table if it holds all its new ids, or holds some and is named as ids are."""
        held = set(self._usual.table(name).values(column)) - {"NULL"}
        if named := _LIKE_A_REFERENCE.fullmatch(column):
            stem = (named[1] or named[2] or "").lower()
            parents = [it for it in self._new if stem in it.lower()] or list(self._new)
            return [parent for parent in parents if held & self._new[parent]]
        return [it for it, new in self._new.items() if len(new) > 1 and new <= held <= _ids(self._usual, it)]


def _ids(snapshot: Snapshot, name: str) -> set[str]:
    table = snapshot.table(name)
    return {value for column in table.numbered for value in table.values(column)}
