"""The check power.keeps_acknowledged_writes."""

from ..core.check import Check
from ..core.engines import BOTH
from ..core.settings import BATCH, DISK_STATES
from .power_never_corrupts import LIMITS, SCENARIO

CHECK = Check(
    id="power.keeps_acknowledged_writes",
    claim="After a power cut at any point the store is sound and holds every acknowledged key.",
    reopens=BOTH,
    whole_store=True,
    needs_syncs=True,
    cuts_writes=True,
    optional=True,
    settings=(BATCH, DISK_STATES),
    scenario=f"{SCENARIO} It must be sound, and list every key that was acknowledged before the cut.",
    limits=f"{LIMITS} It is optional: SQLite's default settings trade the last commit for speed.",
    fix="On SQLite, set `PRAGMA synchronous = FULL` on every connection, or EXTRA with "
    "`journal_mode=DELETE`. Sync a file of your own, and its directory after a rename.",
)
