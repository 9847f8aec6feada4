"""The check write.errors_surface."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

from ..core import fixes, injections, outcomes, shared_rules
from ..core.check import Check
from ..core.engines import BOTH
from ..core.finding import Finding, Rank, Reason, advice, by_design, fails, holds, in_doubt
from ..core.run import Run
from ..core.settings import BATCH, LOCK_FOR, STATEMENTS
from ..core.source_check import Description, Example, Experiment
from ..core.trial import Trial, try_each
from ..core.write import Write

CHECK = Check(
    id="write.errors_surface",
    claim="Under a lasting lock or a full disk, a write either raises or is stored.",
    reopens=BOTH,
    needs_syncs=True,
    cuts_writes=True,
    settings=(LOCK_FOR, BATCH, STATEMENTS),
    scenario="Calls `write` and `write_many` while every write to a file fails, with an I/O error and with "
    "a full disk, and on SQLite while a rival holds the write lock or, with a rollback journal, a read "
    "lock. Each sync of the write is failed in turn too, where it can be traced. A write that returns must "
    "be found by a fresh process. One that is still waiting after `lock_for` must end once the fault is "
    "lifted.",
    limits="A retry loop of your own that gives up silently only after more than `lock_for` is not caught.",
    fix="Let the error reach the caller. Across a writer thread, hand it back through a future, and fail "
    "the waiting callers if the thread dies.",
)

EXAMPLE = Example(
    bad="""
        def save(db, text):
            try:
                with db:
                    db.execute("INSERT INTO notes VALUES (?)", [text])
            except sqlite3.OperationalError:
                pass
    """,
    good="""
        def save(db, text):
            with db:
                db.execute("INSERT INTO notes VALUES (?)", [text])
    """,
    test='app.save(db, "hello")',
)

STORED = holds("the call stored the change after all")
CAUGHT_OUTSIDE = by_design("code outside the source caught the error")
TABLE_DROPPED = by_design("the call hid the error, but it drops the table anyway")
NO_ROW = Reason(
    "untried", "the call hid the error, but in this test the statement changes no row", another_test="any"
)
MAY_GIVE_UP = in_doubt("the call was still trying when the rival left, and may give up in silence later")
PUT_IN_WORDS = advice("{name} returns a failed write's error as text, and in this test nobody is shown it")
HIDDEN = fails("{when}, {name} loses its change to {table} and tells nobody", "data", Rank.BY_AN_ERROR)

DESCRIPTION = Description(
    summary="A write fails, and the caller is told nothing.",
    bug="A lock or a full disk can fail any write. If a handler, a thread or a task swallows the error, the "
    "caller believes that the data is stored.",
    method="A statement or a commit is made to fail, or another connection keeps the write lock. The call "
    "fails if it hangs, or if it loses its change and reports nothing. The site is the function that caught "
    "the error, or that started the task or the future that kept it.",
    fixes={
        "If a handler drops the error": fixes.LET_IT_THROUGH,
        "If the error stays in a thread or a task": fixes.HAND_IT_BACK,
    },
    leaves_alone=[
        "A call holds if it tries again and stores the change.",
        shared_rules.REPORTS,
        "A call that returns the error as text, which nobody is shown in the test, gives advice.",
    ],
    limits=[
        "A lasting lock is lifted after 120 attempts, or after three seconds of waits that cannot be "
        "skipped. If the call may still give up in silence after that, its site is untried.",
        "A call has hung if it then idles for the subject's `timeout`, which is 5 s by default. On Linux a "
        "deadlock, in which every thread waits for another with no timeout, is noticed at once.",
    ],
)


@Experiment(
    check=CHECK,
    description=DESCRIPTION,
    example=EXAMPLE,
    faults=("a failed statement", "a failed commit", "a writer"),
    cost=0,
    finds_lost_data=True,
    needs_teardown=True,
)
def errors_surface(write: Write, run: Run) -> Iterator[Finding]:
    kinds = (injections.failed_statement, injections.failed_commit, injections.writer, injections.disk_errors)
    return try_each(write, run, [injection for kind in kinds for injection in kind(write)], judge)


def judge(trial: Trial) -> Finding:
    usual = trial.write.statement
    if trial.call.outcome == "hung":
        return trial.blaming_the_catcher(outcomes.HUNG())
    if told := outcomes.told(trial):
        return told
    places = list(map(trial.write.source.place, usual.chain))
    if trial.effect.outlasted and any(place.catches and not place.retries_for_ever for place in places):
        return trial.blaming_the_catcher(MAY_GIVE_UP())
    if not outcomes.is_lost(trial, trial.statement.table):
        return STORED()
    if trial.effect.is_caught_by_test:
        return CAUGHT_OUTSIDE()
    later = (it for it in trial.write.beside if it.at > usual.at and it.table == usual.table)
    if any(re.match(r"(?i)drop\s+table", statement.text) for statement in later):
        return TABLE_DROPPED()
    callers = (above for place, above in itertools.pairwise(places) if place.catches)
    if trial.effect.is_returned and (caller := next(callers, None)) and not caller.drops_result:
        return trial.blaming_the_catcher(PUT_IN_WORDS())
    is_callers_own = trial.write.may_catch and not usual.is_in_background
    fix = fixes.LET_IT_THROUGH if is_callers_own else fixes.HAND_IT_BACK
    return trial.blaming_the_catcher(replace(HIDDEN(), fix=fix)) if usual.changed_rows else NO_ROW()
