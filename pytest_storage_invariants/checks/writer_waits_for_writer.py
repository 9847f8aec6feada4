"""The check writer.waits_for_writer."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ..core import fixes, injections, outcomes
from ..core.check import Check
from ..core.engines import SQLITE
from ..core.faults import Writer
from ..core.finding import Finding, Mark, by_design, holds, untried
from ..core.run import Run
from ..core.settings import BATCH, LINGER, STATEMENTS
from ..core.source_check import Description, Example, Experiment
from ..core.trial import Trial, try_each
from ..core.write import Write

CHECK = Check(
    id="writer.waits_for_writer",
    claim="A short write by another connection delays a write and does not fail it.",
    class_="liveness",
    engines=SQLITE,
    reopens=SQLITE,
    settings=(LINGER, BATCH, STATEMENTS),
    scenario="A rival takes the write lock. Once the write has met it, the rival stays for `linger` and "
    "commits, which outdates any snapshot that the write read from. The key must be stored. This is done for "
    "`write` and any `write_many`, and again before each later transaction of one that has several.",
    limits="It shows patience for `linger`, not for the longest write that you have.",
    fix="Set a busy timeout, and begin any transaction that reads before it writes with BEGIN IMMEDIATE: "
    "a deferred one fails at once, whatever the timeout. Under sqlite3's `autocommit=False`, run "
    "`COMMIT; BEGIN IMMEDIATE`.",
    fix_in_program="Set a busy timeout on every connection, and begin any transaction that reads before it "
    "writes with BEGIN IMMEDIATE: a deferred one fails at once, whatever the timeout. In Go, put both in "
    "the data source name, so that the whole pool has them: `_txlock=immediate`, and "
    "`_pragma=busy_timeout(5000)` for modernc or `_busy_timeout=5000` for mattn.",
)

EXAMPLE = Example(
    bad="""
        def number(db):
            with db:
                db.execute("BEGIN")
                (count,) = db.execute("SELECT count(*) FROM notes").fetchone()
                db.execute("INSERT INTO notes VALUES (?)", [count])
    """,
    good="""
        def number(db):
            with db:
                db.execute("BEGIN IMMEDIATE")
                (count,) = db.execute("SELECT count(*) FROM notes").fetchone()
                db.execute("INSERT INTO notes VALUES (?)", [count])
    """,
    test="app.number(db)",
)

WAITED = holds("the call waited for the rival")
TOO_BUSY = untried("the machine was too busy to let the rival go in time")
TESTS_TIMEOUT = by_design("it has a short busy timeout, which the source did not choose")

_LATE_RELEASE = 0.25
"""A call that was still being refused after so long had met a rival that the machine kept too long."""

DESCRIPTION = Description(
    summary="A write fails at once when another connection writes briefly.",
    bug="A transaction that starts with a plain `BEGIN` and reads first cannot wait for the write lock. If "
    'another connection is writing, it gets "database is locked" at once, whatever its timeout. A '
    "connection with no busy timeout fails in the same way.",
    method="Another connection takes the write lock, and commits soon after the call has met it. The call "
    "fails if it raises or loses its change.",
    fixes={
        "If the transaction reads before it writes": fixes.LOCK_FIRST,
        "If the busy timeout is short": fixes.BUSY_TIMEOUT,
    },
    leaves_alone=[
        "A transaction whose first statement is a write can wait for the lock, and needs no `BEGIN "
        "IMMEDIATE`.",
        "A short timeout is not judged if the test opened the database, since the source did not choose it.",
    ],
    limits=[
        "The check shows that the call waits for a brief write, and not for the longest write that you have.",
    ],
)


@Experiment(
    check=CHECK,
    description=DESCRIPTION,
    example=EXAMPLE,
    faults=("a writer",),
    on=("rows", "schema"),
    engines=SQLITE,
)
def waits_for_writer(write: Write, run: Run) -> Iterator[Finding]:
    return try_each(write, run, injections.writer(write, Writer(commit=True, hurry=False)), judge)


def judge(trial: Trial) -> Finding:
    write = trial.write
    if not (harm := outcomes.harm_by_rival(trial)):
        return WAITED()
    if trial.effect.patience > _LATE_RELEASE:
        return TOO_BUSY()
    if trial.effect.busy_timeout < _LATE_RELEASE:
        harm = replace(harm, fix=fixes.BUSY_TIMEOUT)
        return write.blaming_the_setting(harm, "a short busy timeout") or TESTS_TIMEOUT()
    if began_at := write.statement.began_at:
        mark = Mark(began_at, "the transaction begins here, without the write lock")
        reason = replace(harm.reason, habit="a deferred BEGIN", fix=fixes.LOCK_FIRST)
        return replace(harm, reason=reason, marks=(mark,))
    return harm
