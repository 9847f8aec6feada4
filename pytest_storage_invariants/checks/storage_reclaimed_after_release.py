"""The check storage.reclaimed_after_release."""

from ..core.abilities import Ability
from ..core.check import Check
from ..core.engines import DUCKDB
from ..core.settings import Setting

WRITES = Setting("writes", "count", 300, "the most writes that reclaiming may take", 2, duckdb_default=20)
FRAMES = Setting("frames", "count", 20_000, "SQLite: the log length by which a checkpoint must be due", 1)

CHECK = Check(
    id="storage.reclaimed_after_release",
    claim="Once a rival leaves and work goes on, the space that it pinned is reclaimed.",
    class_="liveness",
    in_memory=DUCKDB,
    needs_wal=True,
    settings=(WRITES, FRAMES),
    requires=(Ability.CONNECT,),
    scenario="Work is a write, followed by `checkpoint()` if there is one. SQLite: works beside a reader, "
    "while the rival lengthens the log past the automatic checkpoint's threshold (in a second round, to "
    "`frames`). After the reader leaves, the log must restart. DuckDB: works beside a reader and then beside "
    "uncommitted work. Afterwards a checkpoint must complete, and the tables must carry no more dead rows "
    "than after the same work with no rival.",
    limits="File size is never judged. On DuckDB it needs `checkpoint()` or a write that checkpoints.",
    fix="Keep checkpointing after a skip: no flag that stays off, no transaction or cursor left open by the "
    "failed attempt. On SQLite, leave `wal_autocheckpoint` on unless you checkpoint yourself.",
)
