"""Finds the tests in which the application makes and fills a store, and what they leave in it."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ...core.effects import StoreHistory
from ...core.plan import FollowStores, Plan
from ...core.recording import Recording, Test
from ...core.snapshot import Snapshot
from ..choose import Survey
from .kept import Store

_MOST_TESTS = 12
_MOST_STORES = 5
_MOST_NEIGHBOURS = 40
_MOST_OTHERS = 150
_FRAMEWORKS = ("_", "alembic_", "auth_", "django_")


class Filled(NamedTuple):
    test: Test
    database: int
    """Which of those that the test opens."""
    history: StoreHistory
    snapshot: Snapshot
    """At its fullest."""


def fillers(survey: Survey) -> list[Test]:
    """Return the tests that change the most tables, unless another one changes them too."""
    chosen: dict[frozenset[str], Test] = {}
    for tables in sorted(survey.fillers, key=lambda tables: (-len(tables), sorted(tables))):
        if not any(tables < other for other in chosen):
            chosen[tables] = survey.fillers[tables][-1]
    return list(chosen.values())[:_MOST_TESTS]


def counterparts(todays: Sequence[Test], earlier: Sequence[Test]) -> tuple[list[Test], list[list[Test]]]:
    """Return the earlier tests that match today's by id or name, and wider samples if one has no match."""
    by_id, by_name = {test.id: test for test in earlier}, {_name(test): test for test in reversed(earlier)}
    matches = {test: by_id.get(test.id) or by_name.get(_name(test)) for test in todays}
    files = {test.id.partition("::")[0] for test, match in matches.items() if not match}
    neighbours = [test for test in earlier if test.id.partition("::")[0] in files]
    samples = [_spread(neighbours, _MOST_NEIGHBOURS), _spread(earlier, _MOST_OTHERS)] if files else []
    return sorted(set(filter(None, matches.values()))), list(filter(None, samples))


def _name(test: Test) -> str:
    return test.id.partition("[")[0].partition("::")[2]


def _spread(tests: Sequence[Test], most: int) -> list[Test]:
    return list(tests[:: math.ceil(len(tests) / most) or 1])


def fill(run: Callable[[Test, Plan], Recording], test: Test) -> Iterator[Filled]:
    recording = run(test, Plan((FollowStores(),), "setup"))
    for database, history in enumerate(recording.stores):
        if history.snapshots and history.is_made_by_application:
            snapshot = max(reversed(history.snapshots), key=lambda snapshot: snapshot.size)
            if snapshot.tables:
                yield Filled(test, database, history, snapshot)


def has_own_rows(snapshot: Snapshot) -> bool:
    return any(table.rows and not name.startswith(_FRAMEWORKS) for name, table in snapshot.tables.items())


def as_stores(found: Sequence[Filled]) -> list[Store]:
    """Return the fullest store for each schema, named after its first table."""
    by_schema: dict[object, Filled] = {}
    for filled in sorted(
        found, key=lambda filled: ([-count for count in filled.snapshot.size], filled.test, filled.database)
    ):
        by_schema.setdefault(filled.snapshot.schema, filled)
    stores: dict[str, Store] = {}
    for filled in list(by_schema.values())[:_MOST_STORES]:
        tables = filled.snapshot.tables
        stem = re.sub(
            r"[^a-z0-9]+",
            "_",
            min(tables, key=lambda name: (not tables[name].rows, name.startswith(_FRAMEWORKS), name)).lower(),
        )
        name = stem if stem not in stores else f"{stem}-{len(stores) + 1}"
        stores[name] = Store(name, filled.snapshot, filled.test.id)
    return list(stores.values())
