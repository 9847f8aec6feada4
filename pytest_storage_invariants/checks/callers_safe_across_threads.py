"""The check callers.safe_across_threads."""

from ..core.abilities import Ability
from ..core.check import Check
from ..core.engines import BOTH, SQLITE
from ..core.settings import BATCH, LINGER, STATEMENTS

CHECK = Check(
    id="callers.safe_across_threads",
    claim="Two threads or tasks can write through one store without failing each other or losing a key.",
    in_memory=BOTH,
    reopens=SQLITE,
    whole_store=True,
    settings=(LINGER, BATCH, STATEMENTS),
    requires=(Ability.PAUSE_THREADS, Ability.SEE_USE),
    scenario="Stops `write`, and any `write_many`, before each call of the driver in turn, while a second "
    "thread writes; a second task, if `write` is async. The first goes on once the second has ended or is "
    "waiting for it. Both must succeed, and every key must be stored.",
    limits="It does not fit a store that refuses any second thread. The first caller is not stopped inside "
    "one apsw script, nor between two lines that run no SQL.",
    fix="Give each thread its own connection, or hold one lock around the whole of each write. On DuckDB, a "
    "cursor for each thread is enough. On SQLite, begin a transaction that reads before it writes with BEGIN "
    "IMMEDIATE.",
)
