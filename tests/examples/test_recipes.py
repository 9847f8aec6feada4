"""The checks on real libraries. `make repeatability` runs the pairs that are left out here."""

import pytest

from pytest_storage_invariants.harness.catalog import CATALOG
from pytest_storage_invariants.harness.runner import Adapter, run_check

from .recipes import FINDINGS, RECIPES, fits

# The long checks each run on a few recipes, and wherever they confirm a fix.
LONG = {
    "memory.flat_under_soak": ("peewee", "duckdb"),
    "storage.flat_under_soak": ("peewee", "diskcache", "duckdb"),
    "migration.survives_crash": ("sqlite_utils", "duckdb"),
}
# This recipe has the same ORM and SQL as the other for SQLAlchemy. These checks meet its event loop.
ASYNC = "sqlalchemy_async_store.py:Tuned"
ASYNC_CHECKS = {
    "callers.safe_across_threads",
    "failure.leaves_nothing_behind",
    "handles.released",
    "pipeline.batch.independent_of_window_io",
    "write.errors_surface",
    "write.survives_crash",
}


def is_worth_running(adapter, check):
    if check in FINDINGS[adapter.replace("Tuned", "Default")]:
        return True
    if adapter.replace("Default", "Tuned") in FINDINGS.keys() - {adapter}:
        return False
    if adapter == ASYNC:
        return check in ASYNC_CHECKS
    return fits(adapter, check) and adapter.startswith(LONG.get(check, ""))


@pytest.mark.parametrize(
    ("adapter", "check"), [(a, c) for a in FINDINGS for c in CATALOG if is_worth_running(a, c)]
)
def test_verdict(adapter, check):
    verdict = run_check(check, Adapter(adapter, RECIPES))
    assert verdict.status == ("failing" if check in FINDINGS[adapter] else "covered"), verdict.describe()
