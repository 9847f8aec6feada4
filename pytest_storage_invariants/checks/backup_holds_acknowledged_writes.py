"""The check backup.holds_acknowledged_writes."""

from ..core.check import Check
from ..core.engines import BOTH

CHECK = Check(
    id="backup.holds_acknowledged_writes",
    claim="A backup holds every acknowledged write, those only in the log included.",
    needs=("backup",),
    reopens=BOTH,
    requires=(),
    scenario="Backs up a live store twice: with no rival, and with one that keeps the latest writes in the "
    "log (SQLite: a reader pinned before them; DuckDB: uncommitted work). The original is then removed, and "
    "a fresh process must list every key from the backup. Raising beside the rival is honest.",
    limits="No write runs during the backup. A DuckDB store that keeps no connection has no sibling to meet.",
    fix="Use the engine's own copy (SQLite's backup API or VACUUM INTO; DuckDB's COPY FROM DATABASE). "
    "A copy of the file alone misses the log, even after a checkpoint that was refused.",
)
