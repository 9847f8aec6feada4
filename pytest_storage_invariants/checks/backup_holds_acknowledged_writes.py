"""The check backup.holds_acknowledged_writes."""

from __future__ import annotations

from collections.abc import Iterator

from ..core import injections, outcomes, shared_rules
from ..core.check import Check
from ..core.engines import BOTH
from ..core.faults import CommitInLog
from ..core.finding import Finding, Rank, by_design, fails, holds, untried
from ..core.run import Run
from ..core.source_check import Description, Example, Experiment
from ..core.trial import Trial, try_each
from ..core.write import Write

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
    fix="A copy of the file alone misses the log. On SQLite, use the backup API, or VACUUM INTO outside a "
    "transaction. On DuckDB, use COPY FROM DATABASE.",
)

EXAMPLE = Example(
    bad="""
        def back_up(db, path, target):
            shutil.copyfile(path, target)
    """,
    good="""
        def back_up(db, path, target):
            db.execute("VACUUM INTO ?", [str(target)])
    """,
    test='app.back_up(db, path, tmp_path / "backup.db")',
)

HELD = holds("the copy held the commit")
DID_NOT_END = untried("the call did not end")
ENGINE_COPIED = holds("the engine made the copy, on a connection that saw the commit")
BY_A_CHILD = by_design("a child process may copy the database, and no copy with the commit was found")
INCOMPLETE = fails(
    "{when}, the copy that {name} makes lacks it, and nobody is told", "data", Rank.IN_ORDINARY_USE
)
REFUSED_IN_SILENCE = untried("the call met {error}, so the engine may have made no copy")

DESCRIPTION = Description(
    summary="A backup lacks the latest commits.",
    bug="Recent commits stay in the database's log until a checkpoint moves them to the main file. A copy "
    "of the main file alone opens without an error, and lacks those commits.",
    method="The call that makes the backup is run with a commit left in the log. It fails if the copy lacks "
    "that commit and the call reports nothing.",
    leaves_alone=[
        "A copy by Python, or by one program such as `cp`, `rsync` or `tar`, holds if the file has the "
        "commit by then or the log is copied too.",
        "`VACUUM INTO`, SQLite's backup API, `EXPORT DATABASE` and `COPY FROM DATABASE` hold if the "
        "connection sees the commit and no lock turns the engine away.",
        "A pipeline, or another command that speaks of a backup, a copy or a dump, holds if a file that the "
        "command names then has the commit. Otherwise the site is untried.",
        shared_rules.REPORTS,
    ],
    limits=["No write runs during the backup."],
)


@Experiment(
    check=CHECK,
    description=DESCRIPTION,
    example=EXAMPLE,
    faults=(CommitInLog.kind,),
    on=("copy", "backup", "child copy"),
)
def holds_acknowledged_writes(write: Write, run: Run) -> Iterator[Finding]:
    return try_each(write, run, injections.commit_in_log(write), judge)


def judge(trial: Trial) -> Finding:
    kind, effect = trial.statement.point.kind, trial.effect
    if kind == "child copy":
        return HELD() if effect.has_copy_with_commit else BY_A_CHILD()
    if kind != "backup" and (not effect.lacks_commit or effect.has_copied_log):
        return HELD()
    if trial.call.outcome == "hung":
        return DID_NOT_END()
    if effect.lacks_commit:
        return outcomes.told(trial) or INCOMPLETE()
    if effect.busy_error or trial.call.outcome == "raised":
        return outcomes.told(trial) or REFUSED_IN_SILENCE(error=effect.busy_error)
    return ENGINE_COPIED()
