"""The check storage.flat_under_soak."""

from ..core.abilities import Ability
from ..core.check import Check
from ..core.engines import DUCKDB
from ..core.settings import Setting

CYCLES = Setting("cycles", "count", 800, "how many cycles must stay flat", 16, duckdb_default=96)
DOUBLINGS = 4

CHECK = Check(
    id="storage.flat_under_soak",
    claim="Rows and pages in use do not grow with work that leaves the live data as it was.",
    needs=("cycle",),
    in_memory=DUCKDB,
    whole_store=True,
    settings=(CYCLES,),
    requires=(Ability.CONNECT,),
    scenario="Runs `cycles`, and reads each table's rows and the length of its values, and on SQLite the "
    "pages in use. It passes if nothing is higher in the second half than in the first. Otherwise a bounded "
    f"table may still be filling, so the run is doubled, up to {DOUBLINGS} times. What then climbs in "
    "every quarter fails, and the verdict names any orphans of a foreign key. Other growth is inconclusive.",
    limits=f"A table that takes more than {2 ** (DOUBLINGS - 1)} times `cycles` to reach its bound, or "
    "that is pruned by age, looks like a leak. Free pages, the log and DuckDB's deleted rows are not "
    "counted.",
    fix="Delete what you are done with, and not only mark it. For ON DELETE CASCADE, SQLite needs "
    "`PRAGMA foreign_keys = ON` on every connection.",
)
