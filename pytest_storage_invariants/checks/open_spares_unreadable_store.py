"""The check open.spares_unreadable_store."""

from ..core.check import Check
from ..core.engines import BOTH
from ..core.settings import LOCK_FOR, Setting

ATTEMPTS = Setting("attempts", "count", 10, "how many refused attempts the lock outlasts", 1)

CHECK = Check(
    id="open.spares_unreadable_store",
    claim="Opening a store that cannot be read may raise or start afresh, but keeps the old bytes.",
    reopens=BOTH,
    settings=(LOCK_FOR, ATTEMPTS),
    scenario="Opens, lists, writes and closes, ignoring errors, on a store that another process has locked, "
    "one with a damaged header, one with damaged pages, and one whose schema (on DuckDB, whose log) the "
    "engine cannot read. Afterwards the old bytes must be in some file under `directory`, which may be "
    "compressed with gzip, bzip2, xz or zip, unless the store lists every key.",
    limits="An opener that is still retrying after `attempts` refusals or `lock_for` gets the lock, so what "
    "it does on giving up is not seen.",
    fix="Never delete or overwrite a database because it would not open: the cause may be a lock or a newer "
    "release. Raise, or rename it and its log aside before starting afresh.",
)
