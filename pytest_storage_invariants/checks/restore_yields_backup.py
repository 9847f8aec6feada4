"""The check restore.yields_backup."""

from ..core.check import Check
from ..core.engines import BOTH

CHECK = Check(
    id="restore.yields_backup",
    claim="A backup restored over a crashed store gives exactly the backup's keys.",
    needs=("backup", "restore"),
    reopens=BOTH,
    requires=(),
    scenario="Backs up, writes more so that it stays in the log, and kills the process. A SQLite store with "
    "a rollback journal is left with a hot one. With no log left, the check is inconclusive. After "
    "`restore`, a fresh process must list exactly what it lists from the backup itself.",
    limits="A crash during the restore is not tried.",
    fix="Remove the old sidecars (`-wal`, `-shm` and `-journal`, or `.wal`) before the file goes in place, "
    "or the engine replays them over it.",
)
