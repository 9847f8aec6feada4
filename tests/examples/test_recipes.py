"""The checks on real libraries. `make repeatability` runs the pairs that are left out here."""

import pytest

from pytest_storage_invariants.adapter.run.runner import Adapter
from pytest_storage_invariants.checks.catalog import ADAPTER_CHECKS
from tests.adapter.checking import run_check

from .recipes import FINDINGS, FORK, RECIPES, fits, fixed

pytestmark = pytest.mark.long

ASYNC = "sqlalchemy_async_store.py"
# That recipe has the same ORM and SQL as the other for SQLAlchemy. These checks meet its event loop.
ASYNC_CHECKS = {
    "callers.safe_across_threads",
    "failure.leaves_nothing_behind",
    "handles.released",
    "pipeline.batch.independent_of_window_io",
    "write.errors_surface",
    "write.survives_crash",
}
# Each of these checks runs on the recipes named, and wherever it has a finding.
ONLY_ON = {
    # These are long.
    "memory.flat_under_soak": ("peewee", "duckdb"),
    "storage.flat_under_soak": ("diskcache", "duckdb"),
    "migration.survives_crash": ("sqlite_utils", "duckdb"),
    "write.takes_large_batch": ("duckdb",),
    "write.is_atomic": ("diskcache", "peewee"),
    "write.survives_retry": (),
    "write.takes_repeated_key": (),
    "storage.shrinks_after_purge": (),
    "open.safe_when_concurrent": (),
    "power.never_corrupts": (),
    "power.keeps_acknowledged_writes": (),
    # These test a statement or a setting that is the same under every library.
    "backup.holds_acknowledged_writes": ("peewee", "duckdb"),
    "checkpoint.errors_surface": ("peewee", "duckdb"),
    "checkpoint.never_silently_noops": ("peewee", "duckdb"),
    "checkpoint.outlasts_short_readers": ("peewee",),
    "storage.reclaimed_after_release": ("peewee", "diskcache", "duckdb"),
    # These test code that the recipes share in sqlite_file.py.
    "open.read_only_works": ("peewee",),
    "restore.yields_backup": ("peewee", "duckdb"),
    "sidecars.not_mistaken_for_databases": ("peewee", "diskcache", "duckdb"),
}
# Opening Django is slow, and these sweeps do it dozens of times. test_findings_are_real.py covers them.
LEFT_OUT = {
    ("django_store.py:Tuned", "migration.survives_crash"),
    ("django_store.py:Default", "write.survives_retry"),
    ("django_store.py:Tuned", "write.survives_retry"),
    ("django_store.py:Tuned", "open.safe_when_concurrent"),
}


def is_worth_running(adapter, check):
    if adapter.startswith(ASYNC):
        return check in ASYNC_CHECKS
    return fits(adapter, check) and adapter.startswith(ONLY_ON.get(check, ""))


def expected_verdicts():
    """Every finding and its fix, and the other checks on the best adapter of each recipe."""
    best = {adapter.partition(":")[0]: adapter for adapter in FINDINGS}.values()
    verdicts = {(a, check): "covered" for a in best for check in ADAPTER_CHECKS if is_worth_running(a, check)}
    for adapter, checks in FINDINGS.items():
        for check in checks:
            verdicts[adapter, check] = "failing"
            verdicts[fixed(adapter, check), check] = "covered"
    return sorted((*pair, status) for pair, status in verdicts.items() if pair not in LEFT_OUT)


@pytest.mark.parametrize(("adapter", "check", "status"), expected_verdicts())
def test_verdict(runner_of, adapter, check, status):
    hangs = adapter.startswith(ASYNC) and (check, status) == (FORK, "failing")
    verdict = runner_of(Adapter(adapter, RECIPES, timeout=5 if hangs else None)).run(check)
    assert verdict.status == status, verdict.describe()


def test_only_the_call_that_met_the_lock_is_said_to_be_retrying():
    verdict = run_check("open.spares_unreadable_store", Adapter("sqlalchemy_store.py:Tuned", RECIPES))
    assert "__init__() giving up" in verdict.reason
    assert verdict.reason.count("still retrying") == 1
