"""The check pipeline.batch.independent_of_window_io."""

from ..core.check import Check
from ..core.engines import BOTH, SQLITE
from ..core.settings import BATCH, STALL, Setting

HOLDS = Setting("holds", "count", 100, "the most holds that the job is parked at", 1)
MOST_VISITS = 10
"""Of one hold. A job that drains a queue would otherwise never catch up with the check's writes."""

CHECK = Check(
    id="pipeline.batch.independent_of_window_io",
    claim="Writes succeed without waiting while a background job is stuck in slow I/O.",
    class_="liveness",
    needs=("background",),
    in_memory=BOTH,
    reopens=SQLITE,
    settings=(STALL, HOLDS, BATCH),
    requires=(),
    scenario="Starts one round of the job and parks it at each `hold` in turn. At each, three writes and "
    "three of any `write_many` must succeed without waiting. Released, the job must finish, and every key "
    "must be stored.",
    limits=f"Only the places where the adapter calls `hold` are tried, and each name {MOST_VISITS} times at "
    "most. On SQLite, a quarter of a second in the busy handler is waiting, even if the write then succeeds. "
    "In another program, so is that much delay in three writes in a row, if it ends with the job.",
    fix="Do the slow I/O outside any transaction or lock that a write needs. On DuckDB, skip and count a "
    "refused checkpoint instead of failing the write.",
)
