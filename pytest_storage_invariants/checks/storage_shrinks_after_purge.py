"""The check storage.shrinks_after_purge."""

from ..core.check import Check
from ..core.engines import BOTH
from ..core.settings import Setting

FILL = Setting("fill", "size", 2**17, "the length of all keys together", 2**15, duckdb_default=2**23)

CHECK = Check(
    id="storage.shrinks_after_purge",
    claim="Once every key is purged, the files give back most of what they grew by.",
    class_="liveness",
    needs=("purge",),
    reopens=BOTH,
    whole_store=True,
    optional=True,
    requires=(),
    settings=(FILL,),
    scenario="Measures a closed store's databases and logs when it is new, after `fill` bytes of long keys, "
    "and after `purge`. The keys must be gone, and so must more than half of the growth.",
    limits="It is optional: both engines use freed pages again, which is enough for a store of steady size. "
    "Other files are not measured.",
    fix="On SQLite, run VACUUM after a large delete, or create the database with `auto_vacuum` and, if that "
    "is INCREMENTAL, fetch every row of `PRAGMA incremental_vacuum`. On DuckDB, COPY FROM DATABASE to a new "
    "file, and put that in the old one's place.",
)
