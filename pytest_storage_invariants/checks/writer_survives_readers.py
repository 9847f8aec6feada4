"""The check writer.survives_readers."""

from ..core.abilities import Ability
from ..core.check import Check
from ..core.engines import DUCKDB, SQLITE
from ..core.settings import BATCH

CHECK = Check(
    id="writer.survives_readers",
    claim="Writes succeed and are stored while a reader holds its snapshot.",
    class_="liveness",
    in_memory=DUCKDB,
    reopens=SQLITE,
    settings=(BATCH,),
    requires=(Ability.CONNECT, Ability.SEE_USE),
    scenario="Pins a reader and calls `write` three times, then the same for any `write_many`. On SQLite "
    "the store is closed before the reader leaves, so that a commit that was put off cannot slip through. "
    "Every key must be stored.",
    limits="A write may be slow beside the reader; only its outcome is judged.",
    fix="On SQLite, use `PRAGMA journal_mode=WAL`: with a rollback journal, no timeout outlasts a reader. "
    "On DuckDB, do not let a refused checkpoint fail the write.",
)
