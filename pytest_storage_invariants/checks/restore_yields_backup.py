"""The check restore.yields_backup."""

from __future__ import annotations

from collections.abc import Iterator

from ..core import injections
from ..core.check import Check
from ..core.engines import BOTH, SQLITE
from ..core.faults import CommitInLog
from ..core.finding import Finding, Rank, by_design, fails, holds
from ..core.run import Run
from ..core.source_check import Description, Example, Experiment
from ..core.trial import Trial, try_each
from ..core.write import Write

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

EXAMPLE = Example(
    bad="""
        def restore(backup, path):
            shutil.copyfile(backup, path)
    """,
    good="""
        def restore(backup, path):
            for log in (f"{path}-wal", f"{path}-shm"):
                if os.path.exists(log):
                    os.remove(log)
            shutil.copyfile(backup, path)
    """,
    test='db.execute("VACUUM INTO ?", [f"{path}.old"])\ndb.close()\napp.restore(f"{path}.old", path)',
)

CLEAN = holds("the old log did not reach the new file")
FROM_ITSELF = by_design("the call makes the new file from the database itself")
STALE_LOG = fails("{when}, {name} lets the old log spoil the restored file", "data", Rank.IN_ORDINARY_USE)

DESCRIPTION = Description(
    summary="The old log spoils a restored database.",
    bug="After a crash, the database's log is still on disk. If a restore replaces only the main file, "
    "SQLite applies the old log to the backup.",
    method="The call that puts a file in the database's place is run with a commit left in the log. It "
    "fails if it returns and the old log is applied to the new file.",
    leaves_alone=[
        "A call that makes the new file from the database itself is not a restore, and is not judged.",
    ],
    limits=["A crash during the restore is not tested."],
)


@Experiment(
    check=CHECK,
    description=DESCRIPTION,
    example=EXAMPLE,
    faults=(CommitInLog.kind,),
    on=("replace",),
    engines=SQLITE,
)
def yields_backup(write: Write, run: Run) -> Iterator[Finding]:
    return try_each(write, run, injections.commit_in_log(write), judge)


def judge(trial: Trial) -> Finding:
    if not trial.effect.lacks_commit:
        return FROM_ITSELF()
    return STALE_LOG() if trial.effect.has_stale_commit and trial.call.outcome == "returned" else CLEAN()
