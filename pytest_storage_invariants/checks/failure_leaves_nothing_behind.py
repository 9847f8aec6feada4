"""The check failure.leaves_nothing_behind."""

from ..core.check import Check
from ..core.engines import DUCKDB, SQLITE
from ..core.settings import BATCH, LOCK_FOR, STATEMENTS

CHECK = Check(
    id="failure.leaves_nothing_behind",
    claim="After a failed write no lock or half batch remains, and the next write works.",
    in_memory=DUCKDB,
    reopens=SQLITE,
    needs_syncs=True,
    cuts_writes=True,
    settings=(BATCH, STATEMENTS, LOCK_FOR),
    scenario="Fails `write` and `write_many` at each change in turn, at each COMMIT that a deferred foreign "
    "key could fail, with a failing and a full disk, at each sync, and on SQLite with a rival's lock. On "
    "DuckDB it also fails the checkpoint in a write and in `checkpoint`. Each time the write lock must be "
    "free, the next write must work, and a batch must be whole or absent. A DuckDB that invalidated itself "
    "is reopened first, but only if the call raised.",
    limits="A write that is still retrying after `lock_for` is not failed; the verdict counts those.",
    fix="Roll back on every error, for instance by writing inside `with connection:`, and keep a batch in "
    "one transaction.",
)
