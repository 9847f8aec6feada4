"""The check migration.survives_crash."""

from ..core.check import Check
from ..core.engines import BOTH
from ..core.settings import DISK_STATES, STATEMENTS

CHECK = Check(
    id="migration.survives_crash",
    claim="Killed at any point of a migration, the store opens again with every key.",
    needs=("create_old",),
    reopens=BOTH,
    whole_store=True,
    settings=(STATEMENTS, DISK_STATES),
    scenario="Makes an old store with `create_old`, then opens, lists and writes. That must work, and must "
    "change something that a second opening does not. It is then done again with a kill before each "
    "statement in turn. Each time a fresh process must open the store, list every key and write.",
    limits="A kill is not a power cut. Where the subject can be traced it is also killed after each write "
    "of a page and each renaming of a file; elsewhere the verdict says that it was not.",
    fix="Put each schema change and its version record in one transaction. On SQLite, run BEGIN yourself: "
    "sqlite3 begins none for a schema change, even in `with connection:`, and `executescript` commits first.",
    fix_in_program="Put each schema change and its version record in one transaction.",
)
