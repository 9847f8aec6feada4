"""Each recipe, with the checks that it fails, leaving out those of a power cut. All others that fit pass."""

from pytest_storage_invariants.checks.catalog import ADAPTER_CHECKS

from .incidents import EXAMPLES

RECIPES = EXAMPLES / "recipes"

FORK = "callers.safe_across_fork"
ROLLBACK_JOURNAL = {"writer.survives_readers", "reader.survives_writer", "open.converts_rollback_journal"}
DEFERRED_TRANSACTION = {"writer.waits_for_writer", "callers.safe_across_threads"}
FINDINGS = {
    "sqlalchemy_store.py:Default": {*ROLLBACK_JOURNAL, "open.safe_when_concurrent"},
    "sqlalchemy_store.py:Tuned": {FORK},
    "sqlalchemy_async_store.py:Default": {*ROLLBACK_JOURNAL, "open.safe_when_concurrent", FORK},
    "sqlalchemy_async_store.py:Tuned": {FORK},
    "peewee_store.py:Default": {*ROLLBACK_JOURNAL, *DEFERRED_TRANSACTION, "open.safe_when_concurrent"},
    "peewee_store.py:Tuned": {FORK},
    "sqlite_utils_store.py:Default": {*ROLLBACK_JOURNAL, "open.safe_when_concurrent"},
    "sqlite_utils_store.py:Tuned": {FORK},
    "django_store.py:Default": {
        *ROLLBACK_JOURNAL,
        *DEFERRED_TRANSACTION,
        "open.safe_when_concurrent",
        "migration.survives_crash",
        "write.survives_retry",
    },
    "django_store.py:Tuned": {FORK},
    "diskcache_store.py:Default": set(),
    "duckdb_store.py:Default": {
        "checkpoint.refusal_is_not_fatal",
        "pipeline.batch.independent_of_window_io",
        "write.survives_crash",
        "write.is_atomic",
        "write.survives_retry",
        "failure.leaves_nothing_behind",
    },
    "duckdb_store.py:Tuned": set(),
}

# The checks for a recipe's engine that are `not_applicable` to it at its best.
MISFITS = {
    "sqlite_utils_store.py:Tuned": {"callers.safe_across_threads"},
    "diskcache_store.py:Default": {
        check.id
        for check in ADAPTER_CHECKS.values()
        if {"backup", "checkpoint", "create_old", "inspect"} & set(check.needs)
    },
}


def fits(adapter, check):
    engine = "duckdb" if adapter.startswith("duckdb") else "sqlite"
    if "purge" in ADAPTER_CHECKS[check].needs:  # No recipe has one.
        return False
    return engine in ADAPTER_CHECKS[check].engines and check not in MISFITS.get(adapter, ())


def fixed(adapter, check):
    """The adapter of the same recipe that passes a check which this one fails."""
    return f"{adapter.partition(':')[0]}:{'Forking' if check == FORK else 'Tuned'}"
