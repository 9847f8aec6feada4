"""The check write.is_atomic."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from ..core import blame, compare, fixes, injections, outcomes
from ..core.check import Check
from ..core.engines import BOTH
from ..core.finding import IN_STEPS, TEST_COMMITS, Finding, Mark, Rank, fails, holds
from ..core.run import Run
from ..core.second_call import SecondCall
from ..core.settings import BATCH, LOCK_FOR, STATEMENTS
from ..core.source_check import Description, Example, Experiment
from ..core.statement import Statement
from ..core.trial import Trial, try_each
from ..core.wording import counted
from ..core.write import Write

CHECK = Check(
    id="write.is_atomic",
    claim="Failed or killed at any step, a write leaves all of its changes to the tables or none.",
    reopens=BOTH,
    whole_store=True,
    settings=(BATCH, STATEMENTS, LOCK_FOR),
    scenario="Makes the same `write`, and the same `write_many`, on copies of one store: killed before each "
    "statement in turn, and failed at each change in turn. After a reopening, the harness reads the tables "
    "and compares them with copies that had no write and an undisturbed one. Values that differ between such "
    "copies, like times and random ids, are not compared. Nor are tables that the write leaves as they were.",
    limits="Some stores commit a write in steps on purpose. The verdict names the tables, so that you can "
    "judge. A step whose only change is to a time or a random value is not seen, and nor are other files.",
    fix="Put every statement of the write in one transaction, and roll it back on any error.",
)

EXAMPLE = Example(
    bad="""
        def save(db, text):
            try:
                db.execute("INSERT INTO notes VALUES (?)", [text])
                db.execute("INSERT INTO search VALUES (?)", [text])
            finally:
                db.commit()
    """,
    good="""
        def save(db, text):
            with db:
                db.execute("INSERT INTO notes VALUES (?)", [text])
                db.execute("INSERT INTO search VALUES (?)", [text])
    """,
    test='app.save(db, "hello")',
    schema="CREATE TABLE IF NOT EXISTS notes (text); CREATE TABLE IF NOT EXISTS search (text)",
)

ALL_OR_NONE = holds("all or none of the transaction was committed")
STORED_TWICE = fails(
    "{when}, {name} tries again with no rollback and adds to {table} twice",
    "data",
    Rank.BY_AN_ERROR,
    fix=fixes.ROLL_BACK,
)
ROWS_LOST = fails(
    "{when}, {name} leaves {table} with {has}, where it has at least {least} before and after a whole call",
    "data",
    Rank.BY_AN_ERROR,
    fix=fixes.ONE_TRANSACTION,
)

_REMOVES = re.compile(r"(?i)delete|truncate|drop\s+table|create\s+or\s+replace\s+table")
_PLAIN_INSERT = re.compile(r"(?is)\s*insert\s+into\b(?!.*\bon\s+conflict\b)")

DESCRIPTION = Description(
    summary="After an error, only part of a write is stored.",
    bug="Changes that belong together must be stored together. A commit that also runs after an error "
    "stores the first change without the second.",
    method="Each statement that changes rows is made to fail. The call fails if part of one transaction is "
    "committed, if its own retry adds a row twice, or if deleted rows stay deleted and are not replaced.",
    fixes={
        "If half is committed, or a row is added twice": fixes.ROLL_BACK,
        "If deleted rows are not replaced": fixes.ONE_TRANSACTION,
    },
    leaves_alone=[
        "A call that commits in steps is left to `write.survives_retry`, unless the error leaves a table "
        "with fewer rows than it has both before and after a whole call.",
    ],
    limits=[
        "A change that the test commits, and not the source, is not judged.",
        "Files other than the database are not compared.",
    ],
)


@Experiment(
    check=CHECK,
    description=DESCRIPTION,
    example=EXAMPLE,
    faults=("a failed statement",),
)
def is_atomic(write: Write, run: Run) -> Iterator[Finding]:
    return try_each(
        write,
        run,
        injections.failed_statement(write) if write.commits_itself else [TEST_COMMITS()],
        lambda trial: judge(trial, run),
    )


def judge(trial: Trial, run: Run) -> Finding:
    usual = trial.write.control.committed_in(trial.write.statement.call)
    if half := outcomes.half_committed(trial):
        return half
    if table := _stored_twice(usual, trial.recording.committed_in(trial.statement.call)):
        return STORED_TWICE(table=table)
    if len({change.commit for change in usual if change.changed_rows and _changes_rows(change)}) > 1:
        return _rows_lost(trial, run) or replace(IN_STEPS(), site=trial.write.entry_point)
    return ALL_OR_NONE()


def _rows_lost(trial: Trial, run: Run) -> Finding | None:
    """Fail a call whose error leaves a table with fewer rows than both before and after a whole call."""
    committed = trial.recording.committed_in(trial.statement.call)
    removal = next((it for it in committed if it.changed_rows and _REMOVES.match(it.text)), None)
    if removal is None or trial.write.is_relayed:
        return None
    calls = SecondCall(trial.write, run)
    whole, failed = calls.first.states, calls.with_fault(trial.injection).states
    if "end" not in whole or "end" not in failed:
        return None
    before, after, found = (
        compare.joined(state).tables for state in (whole["start"], whole["end"], failed["end"])
    )
    for name in sorted(before.keys() & after.keys()):
        has, least = (
            len(found[name].rows) if name in found else 0,
            min(len(before[name].rows), len(after[name].rows)),
        )
        if has < least:
            site, cause = blame.parting(trial.statement.chain, [removal.chain], trial.write.source.place)
            lost = ROWS_LOST(table=name, has=counted(has, "row"), least=least)
            mark = Mark(removal.committed_at, "this commits the deletion")
            return replace(lost, site=site, cause=cause, marks=(mark,))
    return None


def _changes_rows(change: Statement) -> bool:
    return change.point.kind == "rows" or bool(_REMOVES.match(change.text))


def _stored_twice(usual: list[Statement], committed: list[Statement]) -> str:
    """Return a table that the same plain INSERT added to more often than in the control."""
    inserts = Counter((it.chain, it.table) for it in committed if _PLAIN_INSERT.match(it.text))
    owed = Counter((change.chain, change.table) for change in usual)
    changed_otherwise = {change.table for change in committed if not _PLAIN_INSERT.match(change.text)}
    extra = outcomes.by_table(committed) - outcomes.by_table(usual)
    repeated = (table for chain, table in inserts - owed if (chain, table) in owed)
    return next((table for table in repeated if table in extra and table not in changed_otherwise), "")
