"""Each recipe, with the checks that it fails. Every other check that fits it is covered."""

from .incidents import EXAMPLES

RECIPES = EXAMPLES / "recipes"

ROLLBACK_JOURNAL = {"writer.survives_readers", "reader.survives_writer", "open.converts_rollback_journal"}
FINDINGS = {
    "sqlalchemy_store.py:Default": {*ROLLBACK_JOURNAL, "open.safe_when_concurrent"},
    "sqlalchemy_store.py:Tuned": set(),
    "sqlalchemy_async_store.py:Default": {*ROLLBACK_JOURNAL, "open.safe_when_concurrent"},
    "sqlalchemy_async_store.py:Tuned": set(),
    "peewee_store.py:Default": {*ROLLBACK_JOURNAL, "open.safe_when_concurrent", "writer.waits_for_writer"},
    "peewee_store.py:Tuned": set(),
    "sqlite_utils_store.py:Default": {*ROLLBACK_JOURNAL, "open.safe_when_concurrent"},
    "sqlite_utils_store.py:Tuned": set(),
    "diskcache_store.py:Default": set(),
    "duckdb_store.py:Default": {
        "checkpoint.refusal_is_not_fatal",
        "pipeline.batch.independent_of_window_io",
        "write.survives_crash",
        "failure.leaves_nothing_behind",
    },
    "duckdb_store.py:Tuned": set(),
}
