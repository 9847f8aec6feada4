"""The check write.takes_large_batch."""

from ..core.check import Check
from ..core.engines import BOTH
from ..core.settings import Setting

KEYS = Setting(
    "keys",
    "count",
    0,
    "the size of the batch; 0 is one more than SQLite takes variables",
    duckdb_default=5000,
)

CHECK = Check(
    id="write.takes_large_batch",
    claim="A batch of more keys than the engine takes variables is stored.",
    class_="liveness",
    needs=("write_many",),
    in_memory=BOTH,
    whole_store=True,
    optional=True,
    settings=(KEYS,),
    requires=(),
    scenario="Stores a small batch, and then one with a key more than the application's build of SQLite "
    "takes variables in a statement. DuckDB has no such limit, so there the batch only exceeds its limit on "
    "the depth of an expression. Every key must be stored. The timeout starts again with each statement.",
    limits="It is optional: a store whose batches are always small need not promise this.",
    fix="Use `executemany`, or cut the batch into pieces inside one transaction. Look for `IN (?, ?, ...)` "
    "too.",
    fix_in_program="Run one prepared statement for each row, or cut the batch into pieces inside one "
    "transaction. Look for `IN (?, ?, ...)` too.",
)
