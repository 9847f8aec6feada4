"""The check write.takes_repeated_key."""

from ..core.check import Check
from ..core.engines import BOTH, SQLITE
from ..core.settings import LINGER, STATEMENTS

CHECK = Check(
    id="write.takes_repeated_key",
    claim="A key written twice in a batch, by two callers or across a migration ends as after two writes.",
    in_memory=BOTH,
    reopens=SQLITE,
    whole_store=True,
    settings=(LINGER, STATEMENTS),
    scenario="Writes one key twice to a new store, which may keep it once, keep it twice or refuse it. The "
    "same must happen to a key that is twice in one `write_many`, to one from `create_old` that is written "
    "again, and to one that a second thread or, on SQLite, a second process writes at each step of a "
    "`write`. A batch may drop its own duplicates, and a lock may refuse either caller.",
    limits="It counts what `keys` lists, so a `keys` that drops duplicates hides them.",
    fix="Let a unique key and one `INSERT ... ON CONFLICT` decide, not a look before the insert, and add "
    "that key to old stores in a migration. Drop a batch's duplicates first. Threads that share a connection "
    "must take turns. On DuckDB, so must callers with a cursor each, or retry a transaction that conflicts.",
)
