"""Pure checkers of a test's disturbed step, beside undisturbed runs of the same test."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ...core.steps import Firing, Run, Statement, Step
from ...core.verdict import Limit
from ...core.wording import first_line, listed

CHANGES_NO_ROW = "the call hid the error, but in this test the statement changes no row"
NO_LOG = "the database is not in WAL mode, so it has no log"
_LATE_RELEASE = 0.25
"""A call that was still being refused after so long had met a rival that the machine kept too long."""
_NOTHING = frozenset(("None", "NoneType", "null"))
_DROP = re.compile(r"(?i)drop\s+table")
_PLAIN_INSERT = re.compile(r"(?is)\s*insert\s+into\b(?!.*\bon\s+conflict\b)")

Blame = Literal["owner", "catcher", "entry point", "begin", "journal", "timeout"]
"""What must change: the function that owns the transaction, the one that caught the error, or a setting."""


class Judgement(NamedTuple):
    status: Literal["covered", "failing", "untried"]
    reason: str
    blame: Blame = "owner"
    may_be_noise: bool = False
    """It rests on a difference from the controls, which one more control could explain away."""
    limit: Limit = ""


_IN_STEPS = Judgement(
    "untried", "the call commits in steps, which write.survives_retry judges", "entry point", limit="steps"
)


def by_design(reason: str) -> Judgement:
    return Judgement("untried", reason, limit="design")


@dataclass(frozen=True)
class Trial:
    """A run in which a fault was placed, with one or more controls."""

    controls: tuple[Run, ...]
    usual: Statement
    """The statement that is being tried, as the first control ran it."""
    run: Run
    firing: Firing
    fell_off_the_end: bool = False
    """The function that caught the error ended with no `return`."""

    @property
    def statement(self) -> Statement:
        return self.run.statements[self.firing.statement]

    @property
    def step(self) -> Step:
        return self.run.steps[self.statement.step]

    @property
    def usual_step(self) -> Step:
        return self.controls[0].steps[self.usual.step]

    @property
    def commits_itself(self) -> bool:
        return self.controls[0].commits_itself(self.usual)


def errors_surface(trial: Trial) -> Judgement:
    if trial.step.outcome == "hung":
        return Judgement("failing", "the call never returned", "catcher")
    if told := _told(trial):
        return told
    if not _is_lost(trial, trial.statement.table):
        return Judgement("covered", "the call stored the change after all")
    if trial.firing.is_caught_by_test:
        return by_design("code outside the source caught the error")
    later = (each for each in trial.controls[0].beside(trial.usual) if each.at > trial.usual.at)
    if any(each.table == trial.usual.table and _DROP.match(each.text) for each in later):
        return by_design("the call hid the error, but it drops the table anyway")
    if not trial.usual.changed_rows:
        return Judgement("untried", CHANGES_NO_ROW)
    reason = "the call returned as usual and reported nothing, but its change was not stored"
    return Judgement("failing", reason, "catcher")


def waits_for_writer(trial: Trial) -> Judgement:
    if not (harm := _harm(trial)):
        return Judgement("covered", "the call waited for the rival")
    if trial.firing.patience > _LATE_RELEASE:
        return Judgement("untried", "the machine was too busy to let the rival go in time")
    return Judgement("failing", harm, "timeout" if trial.firing.busy_timeout < _LATE_RELEASE else "begin")


def survives_readers(trial: Trial) -> Judgement:
    if not trial.commits_itself:
        return by_design("the call leaves its commit to the test")
    harm = _harm(trial) or "the call could not go on until the reader left" * trial.firing.outlasted
    if harm:
        return Judgement("failing", harm, "journal" if trial.firing.has_rollback_journal else "owner")
    return Judgement("covered", "the change was stored beside the reader")


def leaves_nothing_behind(trial: Trial) -> Judgement:
    if trial.usual_step.leftovers or not trial.usual.began_at:
        return by_design("with no fault, too, the call leaves its transaction to the caller")
    for left in trial.step.leftovers if trial.step.outcome != "hung" else ():
        if left.is_on_new_connection and not trial.usual_step.keeps_connection:
            continue
        if left.tables:
            tables = listed(left.tables)
            harm = f"the call left its change to {tables} pending, for the next commit to store"
        elif left.is_aborted:
            harm = "the call left its aborted transaction open, so the next one fails"
        elif left.holds_lock:
            harm = "the call left its transaction open with the write lock, so no other connection can write"
        else:
            harm = "the call left open the transaction that it began, for the next call to meet"
        return Judgement("failing", harm)
    usual = _committed(trial.controls[0], trial.usual)
    if trial.step.outcome == "raised" and (half := _half_committed(trial, usual)):
        return Judgement("failing", half)
    if len({each.commit for each in usual if each.address.chain == trial.usual.address.chain}) > 1:
        return _IN_STEPS
    return Judgement("covered", "the call left no change pending and no lock held")


def is_atomic(trial: Trial) -> Judgement:
    if not trial.commits_itself:
        return by_design("the call leaves its commit to the test")
    usual = _committed(trial.controls[0], trial.usual)
    if half := _half_committed(trial, usual):
        return Judgement("failing", half)
    if twice := _stored_twice(usual, _committed(trial.run, trial.statement)):
        return Judgement("failing", f"the call tried again with no rollback, and added to {twice} twice")
    if len({each.commit for each in usual if each.address.kind == "rows" and each.changed_rows}) > 1:
        return _IN_STEPS
    return Judgement("covered", "all or none of the transaction was committed")


def never_silently_noops(trial: Trial) -> Judgement:
    firing = trial.firing
    if not (firing.is_defeated or firing.refusal) or firing.outlasted or trial.step.outcome == "hung":
        return Judgement("untried", "the rival did not defeat the checkpoint")
    if told := _told(trial):
        return told
    for name, rise in trial.step.counted.items():
        if name not in trial.usual_step.counted and rise in range(-1, 11):
            return Judgement("covered", f"the call counted it in {name}")
    reason = "the checkpoint did not complete, and the call returned as usual and reported nothing"
    return Judgement("failing", reason, "catcher")


def refusal_is_not_fatal(trial: Trial) -> Judgement:
    if not trial.firing.refusal:
        return Judgement("untried", "DuckDB did not refuse the checkpoint")
    if trial.step.outcome == "raised":
        error = first_line(trial.step.detail, 160)
        return Judgement("failing", f"the call, which also changes rows, raised {error}")
    return Judgement("covered", "the call went on after DuckDB refused its checkpoint")


def copy_holds_commits(trial: Trial) -> Judgement:
    if not trial.firing.lacks_commit or trial.firing.has_copied_log:
        return Judgement("covered", "the copy held the commit")
    if trial.step.outcome == "hung":
        return Judgement("untried", "the call did not end")
    reason = "the call copied the database's file without that commit, and reported nothing"
    return _told(trial) or Judgement("failing", reason)


def restore_yields_file(trial: Trial) -> Judgement:
    if not trial.firing.lacks_commit:
        return by_design("the call makes the new file from the database itself")
    if trial.firing.has_stale_commit and trial.step.outcome == "returned":
        return Judgement(
            "failing", "the call put a file in the database's place, and the old log was applied to it"
        )
    return Judgement("covered", "the old log did not reach the new file")


def _told(trial: Trial) -> Judgement | None:
    """How the step told its caller or its operator of trouble, if it did."""
    if trial.step.outcome == "raised":
        return Judgement("covered", "the call raised")
    if trial.firing.told:
        return Judgement("covered", trial.firing.told)
    usual = [step for each in trial.controls if (step := each.steps.get(trial.statement.step))]
    shapes = {report.shape for step in usual or [trial.usual_step] for report in step.reports}
    if report := next((each for each in trial.step.reports if each.shape not in shapes), None):
        return Judgement("covered", f"the call reported {first_line(report.text, 80)!r}", may_be_noise=True)
    # A step that ended before another thread ran its first statement has no result to compare.
    if (usual := [step for step in usual if step.result]) and _has_another_result(trial, usual):
        return Judgement("covered", "the call gave another result", may_be_noise=True)
    return None


def _has_another_result(trial: Trial, usual: list[Step]) -> bool:
    """At some path it has more new words than one control has beside another."""
    for path, words in trial.step.result.items():
        known = [step.result.get(path, frozenset()) for step in usual]
        new = words.difference(*known, _NOTHING if trial.fell_off_the_end else ())
        if len(new) > len(known[-1] - known[0]):
            return True
    return False


def _is_lost(trial: Trial, table: str) -> bool:
    """Fewer changes are stored than in the control, both by the step and by the end of the test.

    With no table, every change of rows counts.
    """
    control = trial.controls[0]

    def stored(run: Run, first: Statement) -> list[Statement]:
        if not table:  # A commit answers for the changes before it.
            first = run.beside(first)[0]
        later = (each for each in run.statements if each.at >= first.at and each.is_stored)
        return [each for each in later if each.table == table or (not table and each.address.kind == "rows")]

    first = control.at(trial.statement.address) or trial.usual
    owed, found = stored(control, first), stored(trial.run, trial.statement)
    in_step = sum(each.step == trial.statement.step for each in found)
    return len(found) < len(owed) and in_step < sum(each.step == first.step for each in owed)


def _harm(trial: Trial) -> str:
    """What a rival did to a step."""
    step, refusal = trial.step, trial.firing.refusal
    if step.outcome == "hung":
        return "the call never returned"
    if step.outcome == "raised":
        return f"the call raised {first_line(step.detail, 160)}"
    if _is_lost(trial, "") or (
        any(left.tables for left in step.leftovers) and not trial.usual_step.leftovers
    ):
        met = f"met {first_line(refusal, 100)}" if refusal else "returned"
        return f"the call {met}, and its change was not stored"
    return ""


def _committed(run: Run, statement: Statement) -> list[Statement]:
    """The changes that its step made and committed."""
    return [each for each in run.beside(statement) if run.commits_itself(each)]


def _half_committed(trial: Trial, usual: list[Statement]) -> str:
    """What the step stored and lost of the changes that the control commits together."""
    together = [each for each in usual if each.commit == trial.usual.commit and each.changed_rows]
    elsewhere = {each.address for each in usual if each.commit != trial.usual.commit}
    # The source may have stored the same change by another statement.
    instead = [each for each in _committed(trial.run, trial.statement) if each.address not in elsewhere]
    addresses = {each.address for each in instead}
    kept = _by_table(each for each in together if each.address in addresses)
    lost = _by_table(together) - _by_table(instead)
    half = f"a change to {listed(sorted(kept))} without one to {listed(sorted(lost))}"
    return f"half of a transaction was committed: {half}" if kept and lost else ""


def _stored_twice(usual: list[Statement], committed: list[Statement]) -> str:
    """A table that the same plain INSERT added to more often than in the control."""
    inserts = [each for each in committed if _PLAIN_INSERT.match(each.text)]
    others = {each.table for each in committed if not _PLAIN_INSERT.match(each.text)}
    extra, owed = _by_table(committed) - _by_table(usual), _by_place(usual)
    repeated = (place for place in _by_place(inserts) - owed if place in owed)
    return next((table for _, table in repeated if table in extra and table not in others), "")


def _by_place(changes: Iterable[Statement]) -> Counter[tuple[object, str]]:
    return Counter((each.address.chain, each.table) for each in changes)


def _by_table(changes: Iterable[Statement]) -> Counter[str]:
    return Counter(each.table for each in changes)
