"""Pure judgements of a disturbed run beside its clean control."""

from __future__ import annotations

from collections import Counter
from typing import Literal, NamedTuple

from ..wording import first_line, listed
from .runs import FaultName, Run

_LATE_RELEASE = 0.25
"""A call that was still being refused after so long had met a rival that the machine kept too long."""

CIRCUMSTANCES: dict[FaultName, str] = {
    "error": "a statement was made to fail",
    "lock": "a writer held the lock",
    "brief": "a writer held the lock briefly",
    "reader": "a reader held its snapshot",
    "defeat": "a rival was in the checkpoint's way",
}


class Judgement(NamedTuple):
    status: Literal["covered", "failing", "untried"]
    reason: str


def unusable(control: Run) -> str:
    """Why a control run is not clean, or nothing."""
    if control.obstacle:
        return f"the test cannot be repeated: {control.obstacle}"
    if not control.statement:
        return "run alone, the test does not reach it"
    if control.outcome != "returned":
        return f"with no fault, the call {'raises' if control.outcome == 'raised' else 'does not end'}"
    return "" if control.test_passed else "run alone with no fault, the test fails"


def not_fired(run: Run, fault: FaultName) -> Judgement | None:
    if run.obstacle or not run.outcome:
        return Judgement("untried", run.obstacle or "the call was not reached, or did not end, a second time")
    met = {"lock": run.refusal or run.outlasted, "brief": run.refusal or run.waited}.get(fault, True)
    return None if met else Judgement("untried", "the statement needs no lock there")


def errors_surface(control: Run, run: Run) -> Judgement:
    if run.outcome == "hung":
        return Judgement("failing", "the call never returned")
    if told := _told(control, run):
        return Judgement("covered", f"the call {told}")
    if not _is_lost(control, run):
        return Judgement("covered", "the call stored the change after all")
    if control.changed_nothing:
        return Judgement("untried", "the call hid the error, but in this test the statement changes no row")
    return Judgement(
        "failing", "the call returned as usual and reported nothing, but its change was not stored"
    )


def waits_for_writer(control: Run, run: Run) -> Judgement:
    harm = _harm(control, run)
    if harm and run.patience > _LATE_RELEASE:
        return Judgement("untried", "the machine was too busy to let the rival go in time")
    return Judgement("failing", harm) if harm else Judgement("covered", "the call waited for the rival")


def survives_readers(control: Run, run: Run) -> Judgement:
    if control.own_commit is None:
        return Judgement("untried", "the call leaves its commit to the test")
    if harm := _harm(control, run):
        return Judgement("failing", harm)
    if run.outlasted:
        return Judgement("failing", "the call could not go on until the reader left")
    return Judgement("covered", "the change was stored beside the reader")


def leaves_nothing_behind(control: Run, run: Run) -> Judgement:
    if control.pending:
        return Judgement("untried", "with no fault, too, the call leaves its transaction to the caller")
    if control.outlives_call and run.pending:
        tables = listed(sorted(set(run.pending)))
        return Judgement(
            "failing", f"the call left its change to {tables} pending, for the next commit to store"
        )
    if control.outlives_call and run.is_aborted:
        return Judgement("failing", "the call left its aborted transaction open, so the next one fails")
    return Judgement("covered", "the call left no change pending")


def is_atomic(control: Run, run: Run) -> Judgement:
    if control.own_commit is None:
        return Judgement("untried", "the call leaves its commit to the test")
    together = Counter(control.commits[control.own_commit])
    committed = Counter(change for commit in run.commits for change in commit)
    kept, missing = together & committed, together - committed
    # The source may have stored the same change by another statement.
    missing_tables = _by_table(together) - _by_table(committed)
    if kept and missing and missing_tables and not control.changed_nothing:
        stored, lost = listed(sorted({table for _, table in kept})), listed(sorted(missing_tables))
        return Judgement(
            "failing", f"half of a transaction was committed: a change to {stored} without one to {lost}"
        )
    return Judgement("covered", "all or none of the transaction was committed")


def _by_table(changes: Counter[tuple[int, str]]) -> Counter[str]:
    return Counter(table for _, table in changes.elements())


def never_silently_noops(control: Run, run: Run) -> Judgement:
    if not (run.is_defeated or run.refusal) or run.outlasted or run.outcome == "hung":
        return Judgement("untried", "the rival did not defeat the checkpoint")
    counts = (
        name for name, rise in run.counted.items() if name not in control.counted and rise in range(-1, 11)
    )
    if told := _told(control, run) or next((f"counted it in {name}" for name in counts), ""):
        return Judgement("covered", f"the call {told}")
    return Judgement(
        "failing", "the checkpoint did not complete, and the call returned as usual and reported nothing"
    )


def refusal_is_not_fatal(control: Run, run: Run) -> Judgement:
    if not run.refusal:
        return Judgement("untried", "DuckDB did not refuse the checkpoint")
    if run.outcome == "raised":
        return Judgement(
            "failing", f"the call, which also changes rows, raised {first_line(run.detail, 160)}"
        )
    return Judgement("covered", "the call went on after DuckDB refused its checkpoint")


def _told(control: Run, run: Run) -> str:
    """How a call told its caller or its operator of trouble, if it did."""
    if run.outcome == "raised":
        return "raised"
    if run.detail != control.detail:
        return "returned something else"
    usual = {shape for _, shape in control.reports}
    return next(
        (f"reported {first_line(text, 80)!r}" for text, shape in run.reports if shape not in usual), ""
    )


def _is_lost(control: Run, run: Run) -> bool:
    owed_by_the_end = max(control.stored_by_the_end, control.stored)
    return run.stored < control.stored and run.stored_by_the_end < owed_by_the_end


def _harm(control: Run, run: Run) -> str:
    """What a rival did to a call that the engine had turned away because of it."""
    if run.outcome == "hung":
        return "the call never returned"
    if run.outcome == "raised" and (run.refusal or run.is_defeated):
        return f"the call raised {first_line(run.detail, 160)}"
    if run.refusal and (_is_lost(control, run) or (run.pending and not control.pending)):
        return f"the call met {first_line(run.refusal, 100)}, and its change was not stored"
    return ""
