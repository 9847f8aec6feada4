"""The check failure.leaves_nothing_behind."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import replace

from ..core import fixes, injections, next_call, outcomes
from ..core.check import Check
from ..core.engines import DUCKDB, SQLITE
from ..core.finding import IN_STEPS, Finding, Rank, Reason, by_design, fails, holds
from ..core.recording import Leftover
from ..core.run import Run
from ..core.settings import BATCH, LOCK_FOR, STATEMENTS
from ..core.source_check import Description, Example, Experiment
from ..core.trial import Trial, try_each
from ..core.wording import listed
from ..core.write import Write

CHECK = Check(
    id="failure.leaves_nothing_behind",
    claim="After a failed write no lock or half batch remains, and the next write works.",
    in_memory=DUCKDB,
    reopens=SQLITE,
    needs_syncs=True,
    cuts_writes=True,
    settings=(BATCH, STATEMENTS, LOCK_FOR),
    scenario="Fails `write` and `write_many` at each change in turn, at each COMMIT that a deferred foreign "
    "key could fail, with a failing and a full disk, at each sync, and on SQLite with a rival's lock. On "
    "DuckDB it also fails the checkpoint in a write and in `checkpoint`. Each time the write lock must be "
    "free, the next write must work, and a batch must be whole or absent. A DuckDB that invalidated itself "
    "is reopened first, but only if the call raised.",
    limits="A write that is still retrying after `lock_for` is not failed; the verdict counts those.",
    fix="Roll back on every error, and keep a batch in one transaction. On SQLite, `with connection:` does "
    "both, unless sqlite3 is in autocommit mode. On DuckDB, call `rollback()`, as "
    "`with connection:` closes it.",
    fix_in_program="Roll back on every error, and keep a batch in one transaction. In Go, `defer "
    "tx.Rollback()` after `Begin`, and run each statement on `tx`.",
)

EXAMPLE = Example(
    bad="""
        def save(db, texts):
            db.executemany("INSERT INTO notes VALUES (?)", zip(texts))
            db.commit()
    """,
    good="""
        def save(db, texts):
            with db:
                db.executemany("INSERT INTO notes VALUES (?)", zip(texts))
    """,
    test='app.save(db, ["one", "two"])',
)

CLEAN = holds("the call left no change pending and no lock held")
CALLERS_TRANSACTION = by_design("with no fault, too, the call leaves its transaction to the caller")
CLEANUP_WITHHELD = by_design("the test holds the session, or keeps the clean-up after a request from running")
HALF_PENDING = fails(
    "{when}, {name} leaves half of its work, on {tables}, for the next commit to store",
    "data",
    Rank.BY_AN_ERROR,
    habit="no rollback of half a transaction",
    fix=fixes.ROLL_BACK,
)
_left_open = functools.partial(
    fails, harm="outage", rank=Rank.BY_AN_ERROR, habit="no rollback after an error", fix=fixes.ROLL_BACK
)
PENDING = _left_open("{when}, {name} keeps the write lock, with its change to {tables} pending")
ABORTED = _left_open("{when}, {name} leaves its aborted transaction open, so the next one fails")
LOCKED = _left_open("{when}, {name} keeps the write lock, so no other connection can write")
OPEN = _left_open("{when}, {name} leaves its transaction open, for the next call to meet")

DESCRIPTION = Description(
    summary="After an error, a transaction stays open or the next call does not work.",
    bug="An error in the middle of a transaction does not end the transaction. With no rollback, the "
    "connection keeps the write lock, and its next commit stores half of the failed work.",
    method="A statement or a commit is made to fail, or meets another connection's lock. The call fails if "
    "half of a transaction is committed, or if a transaction stays open with a change, the write lock or "
    "the call's own `BEGIN`. The call is then made again, and must work.",
    fixes={
        "If a transaction is left open or half committed": fixes.ROLL_BACK,
        "If the next call does not work": fixes.CLEAN_UP,
    },
    leaves_alone=[
        "A call that leaves its transaction to its caller even when nothing fails is not judged. Nor is a "
        "call whose test holds the session, or keeps the clean-up after a request from running.",
        "A call that commits in steps is left to `write.survives_retry`.",
        "A chore that is given no data, such as a timed clean-up, may report the error and skip its next "
        "turn as it does after a success. That gives advice.",
    ],
    limits=[
        "The call after the error is the same call with the same arguments. It is not made if it is a "
        "generator, or if it uses up an argument such as an iterator or a file.",
    ],
)


@Experiment(
    check=CHECK,
    description=DESCRIPTION,
    example=EXAMPLE,
    faults=("a failed statement", "a failed commit", "a writer"),
)
def leaves_nothing_behind(write: Write, run: Run) -> Iterator[Finding]:
    if write.call.leftovers or not write.statement.began_at:
        return iter([CALLERS_TRANSACTION()])
    kinds = [injections.failed_statement, injections.failed_commit, injections.refused_commit]
    # With a rollback journal, a reader makes SQLite refuse the commit and leave the transaction open.
    if write.engine == "sqlite" and write.statement.connection.is_on_file and write.commit:
        kinds.append(injections.reader)
    return try_each(
        write,
        run,
        [it for kind in (*kinds, injections.writer) for it in kind(write)],
        lambda trial: judge(trial, run),
    )


def judge(trial: Trial, run: Run) -> Finding:
    write = trial.write
    for left in trial.call.leftovers if trial.call.outcome != "hung" else ():
        if write.call.keeps_connection or not left.is_on_new_connection:
            if trial.call.lacks_cleanup:
                return CLEANUP_WITHHELD()
            return _reason_for(left, trial)(tables=listed(left.tables))
    if trial.call.outcome == "raised" and (half := outcomes.half_committed(trial)):
        return half
    usual = write.control.committed_in(write.statement.call)
    if len({change.commit for change in usual if change.chain == write.statement.chain}) > 1:
        return replace(IN_STEPS(), site=write.entry_point)
    if failure := next_call.failure(trial, run):
        return CLEANUP_WITHHELD() if trial.call.lacks_cleanup else failure
    return CLEAN()


def _reason_for(left: Leftover, trial: Trial) -> Reason:
    if left.tables:
        return PENDING if trial.statement.point.kind == "commit" else HALF_PENDING
    return ABORTED if left.is_aborted else LOCKED if left.holds_lock else OPEN
