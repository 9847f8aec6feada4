"""The check checkpoint.never_silently_noops."""

from __future__ import annotations

from collections.abc import Iterator

from ..core import injections, outcomes, shared_rules
from ..core.abilities import Ability
from ..core.check import Check
from ..core.engines import DUCKDB
from ..core.finding import Finding, Rank, fails, holds, untried
from ..core.run import Run
from ..core.settings import Setting
from ..core.source_check import Description, Example, Experiment
from ..core.trial import Trial, try_each
from ..core.write import Write

REFUSALS = Setting("refusals", "count", 1, "how many defeated checkpoints in a row it takes to report", 1)

CHECK = Check(
    id="checkpoint.never_silently_noops",
    claim="A checkpoint that a rival defeats is reported, and an undisturbed one really completes.",
    needs=("checkpoint",),
    needs_wal=True,
    in_memory=DUCKDB,
    settings=(REFUSALS,),
    requires=(Ability.CONNECT, Ability.SEE_USE),
    scenario="Checkpoints undisturbed, and then up to `refusals` times beside a rival: on SQLite a reader "
    "pinned before the writes, on DuckDB an uncommitted CREATE TABLE begun after them. A report is raising, "
    "returning False, a rise in `skipped_checkpoints()`, a record of `logging` or loguru at WARNING or "
    "above, or output that calls itself a warning or an error. One that an undisturbed checkpoint also gave, "
    "numbers aside, does not count.",
    limits="Complete means that every frame is copied, whether or not the log is truncated. One that waits "
    "for the rival for ever fails at the timeout.",
    fix="On SQLite, read the row that `PRAGMA wal_checkpoint` answers, and warn unless busy is 0 and "
    "checkpointed equals log. On DuckDB, count or log the refusal that you catch.",
    fix_in_program="Read the row that `PRAGMA wal_checkpoint` answers, and log a warning to standard error "
    "unless busy is 0 and checkpointed equals log. In Go, `Exec` discards that row and returns no error: "
    "use `QueryRow(...).Scan(&busy, &frames, &checkpointed)`.",
)

EXAMPLE = Example(
    bad="""
        def tidy(db):
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    """,
    good="""
        def tidy(db):
            busy, _, _ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            if busy:
                logging.warning("a reader kept the checkpoint from completing")
    """,
    test="app.tidy(db)",
)

COUNTED = holds("the call counted it in {name}")
NOT_DEFEATED = untried("the rival did not defeat the checkpoint")
SILENT = fails(
    "{when}, the checkpoint in {name} does not complete, so the log grows and nobody is told",
    "outage",
    Rank.IN_ORDINARY_USE,
)

DESCRIPTION = Description(
    summary="A checkpoint does not complete, and nobody is told.",
    bug="When a reader is in the way, SQLite's checkpoint raises nothing and says so only in the row that "
    "it returns. Code that ignores that row, or hides DuckDB's refusal, lets the log grow unnoticed.",
    method="The checkpoint is run while another connection is reading on SQLite, or has uncommitted work on "
    "DuckDB. It fails if the checkpoint does not complete and the call neither reports nor counts that.",
    leaves_alone=[
        "A call holds if it counts the skipped checkpoint in one of the running objects or modules.",
        shared_rules.REPORTS,
    ],
    limits=[
        "The site is untried if the other connection does not defeat the checkpoint, as when the call waits "
        "for it to leave.",
    ],
)


@Experiment(
    check=CHECK,
    description=DESCRIPTION,
    example=EXAMPLE,
    faults=("a rival",),
    on=("checkpoint",),
)
def never_silently_noops(write: Write, run: Run) -> Iterator[Finding]:
    return try_each(write, run, injections.checkpoint_rival(write), judge)


def judge(trial: Trial) -> Finding:
    effect = trial.effect
    if not (effect.is_defeated or effect.busy_error) or effect.outlasted or trial.call.outcome == "hung":
        return NOT_DEFEATED()
    if told := outcomes.told(trial):
        return told
    for name, rise in trial.call.counted.items():
        if name not in trial.write.call.counted and rise in range(-1, 11):
            return COUNTED(name=name)
    return trial.blaming_the_catcher(SILENT())
