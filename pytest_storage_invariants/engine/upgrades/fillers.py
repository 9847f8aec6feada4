"""Finds the tests in which the application makes and fills a store, and what they leave in it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...core.snapshot import Snapshot
from ...core.steps import Filling, Plan, Stores
from ...runners.pytest.messages import Test
from ...runners.pytest.runner import Worker
from ..targets import Survey
from .kept import Store

_MOST_TESTS = 12
_MOST_STORES = 5
_FRAMEWORKS = ("_", "alembic_", "auth_", "django_")


class Filled(NamedTuple):
    test: Test
    database: int
    """Which of those that the test opens."""
    filling: Filling
    image: Snapshot
    """At its fullest."""


def fillers(survey: Survey) -> list[Test]:
    """Those that change the most tables, leaving out any whose tables another one changes too."""
    chosen: dict[frozenset[str], Test] = {}
    for tables in sorted(survey.fillers, key=lambda tables: (-len(tables), sorted(tables))):
        if not any(tables < other for other in chosen):
            chosen[tables] = survey.fillers[tables][-1]
    return list(chosen.values())[:_MOST_TESTS]


def fill(worker: Worker, test: Test) -> Iterator[Filled]:
    run = worker.run_whole(test, Plan(phase="setup", stores=Stores()))
    for database, filling in enumerate(run.fillings):
        if filling.images and filling.is_made_by_application:
            image = max(reversed(filling.images), key=lambda image: image.size)
            if image.tables:
                yield Filled(test, database, filling, image)


def has_own_rows(image: Snapshot) -> bool:
    return any(table.rows and not name.startswith(_FRAMEWORKS) for name, table in image.tables.items())


def as_stores(found: Sequence[Filled]) -> list[Store]:
    """The fullest for each schema, named after its first table."""
    by_schema: dict[object, Filled] = {}
    for each in sorted(
        found, key=lambda each: ([-count for count in each.image.size], each.test, each.database)
    ):
        by_schema.setdefault(each.image.schema, each)
    stores: dict[str, Store] = {}
    for each in list(by_schema.values())[:_MOST_STORES]:
        tables = each.image.tables
        stem = re.sub(
            r"[^a-z0-9]+",
            "_",
            min(tables, key=lambda name: (not tables[name].rows, name.startswith(_FRAMEWORKS), name)).lower(),
        )
        name = stem if stem not in stores else f"{stem}-{len(stores) + 1}"
        stores[name] = Store(name, each.image, each.test.id)
    return list(stores.values())
