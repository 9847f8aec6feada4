"""The check handles.released."""

from ..core.check import Check
from ..core.settings import BATCH, LOCK_FOR, Setting

CALLS = Setting("calls", "count", 20, "the rounds from one count to the next", 1)
MOST_COUNTS = 16

CHECK = Check(
    id="handles.released",
    claim="The store's descriptors do not pile up with use, and none outlives closing it.",
    whole_store=True,
    settings=(CALLS, BATCH, LOCK_FOR),
    scenario="With garbage collection off, counts the descriptors on the databases and their sidecars after "
    "every `calls` rounds of `write`, `keys` and any `write_many` and `checkpoint`. It passes once the "
    "second half of the counts is no higher than the first, and fails if that is not so after "
    f"{MOST_COUNTS} counts. The same is then done for failed writes. After `close` and one collection the "
    "count must be zero.",
    limits=f"A pool that takes more than {MOST_COUNTS // 2} times `calls` rounds to fill, or a leak that is "
    "slower than one descriptor in twice `calls` rounds, needs a higher setting. A connection that Python "
    "frees as soon as it is dropped does not leak; sqlite3's is only freed so up to Python 3.10.",
    fix="Close every connection that you open. On SQLite, `with sqlite3.connect(...)` only ends the "
    "transaction: wrap it in `contextlib.closing`.",
    fix_in_program="Close every connection, statement and result that you open. In Go, share one `sql.DB` "
    "and `defer rows.Close()`: unread rows keep their connection out of the pool.",
)
