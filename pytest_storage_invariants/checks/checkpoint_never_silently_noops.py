"""The check checkpoint.never_silently_noops."""

from ..core.abilities import Ability
from ..core.check import Check
from ..core.engines import DUCKDB
from ..core.settings import Setting

REFUSALS = Setting("refusals", "count", 1, "how many defeated checkpoints in a row it takes to report", 1)

CHECK = Check(
    id="checkpoint.never_silently_noops",
    claim="A checkpoint that a rival defeats is reported, and an undisturbed one really completes.",
    needs=("checkpoint",),
    needs_wal=True,
    in_memory=DUCKDB,
    settings=(REFUSALS,),
    requires=(Ability.CONNECT, Ability.SEE_USE),
    scenario="Checkpoints undisturbed, and then up to `refusals` times beside a rival: on SQLite a reader "
    "pinned before the writes, on DuckDB an uncommitted CREATE TABLE begun after them. A report is raising, "
    "returning False, a rise in `skipped_checkpoints()`, a record of `logging` or loguru at WARNING or "
    "above, or output that calls itself a warning or an error. One that an undisturbed checkpoint also gave, "
    "numbers aside, does not count.",
    limits="Complete means that every frame is copied, whether or not the log is truncated. One that waits "
    "for the rival for ever fails at the timeout.",
    fix="On SQLite, read the row that `PRAGMA wal_checkpoint` answers, and warn unless busy is 0 and "
    "checkpointed equals log. On DuckDB, count or log the refusal that you catch.",
)
