"""Questions that several checks ask of a trial: whether the call told anyone, and what it stored."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from . import fixes
from .finding import Finding, Mark, Rank, fails, holds
from .recording import Call, Recording
from .statement import Statement
from .trial import Trial
from .wording import first_line, listed

RAISED = holds("the call raised")
TOLD = holds("{how}")
REPORTED = holds("the call reported {text!r}")
OTHER_RESULT = holds("the call gave another result")
HUNG = fails("{when}, {name} never returns", "outage", Rank.BY_AN_ERROR)
CALL_FAILED = fails("{when}, {name} raises {error}", "outage", Rank.IN_ORDINARY_USE)
TURNED_AWAY = fails("{when}, {name} reports an error and stores nothing", "outage", Rank.IN_ORDINARY_USE)
NOT_STORED = fails(
    "{when}, {name} returns as usual, but its change to {table} is not stored", "data", Rank.BY_AN_ERROR
)
HALF_COMMITTED = fails(
    "{when}, {name} stores its change to {kept} without the one to {lost}",
    "data",
    Rank.BY_AN_ERROR,
    fix=fixes.ROLL_BACK,
)

_NOTHING = frozenset(("None", "NoneType", "null"))


def told(trial: Trial) -> Finding | None:
    """Return how the call told its caller or its operator of trouble, if it did."""
    if trial.call.outcome == "raised":
        return RAISED()
    if trial.effect.told:
        return TOLD(how=trial.effect.told)
    usual = [call for control in trial.controls if (call := control.calls.get(trial.statement.call))]
    shapes = {report.shape for call in usual or [trial.write.call] for report in call.reports}
    if report := next((report for report in trial.call.reports if report.shape not in shapes), None):
        return replace(REPORTED(text=first_line(report.text, 80)), may_be_noise=True)
    # A call that ended before another thread ran its first statement has no result to compare.
    if (usual := [call for call in usual if call.result]) and _has_another_result(trial, usual):
        return replace(OTHER_RESULT(), may_be_noise=True)
    return None


def _has_another_result(trial: Trial, usual: list[Call]) -> bool:
    """At some path the result has more new words than one control has beside another.

    Falling off the end of the function that caught the error is not a result.
    """
    left_at = trial.effect.left_at
    fell_off = left_at and not trial.write.source.place(left_at).returns
    for path, words in trial.call.result.items():
        known = [call.result.get(path, frozenset()) for call in usual]
        if len(words.difference(*known, _NOTHING if fell_off else ())) > len(known[-1] - known[0]):
            return True
    return False


def is_lost(trial: Trial, table: str) -> bool:
    """Return whether fewer changes are stored than in the control, both by the call and by the test's end.

    With no table, every change of rows counts.
    """

    def stored(recording: Recording, first: Statement) -> list[Statement]:
        if not table:  # A commit answers for the changes before it.
            first = recording.statements_of(first.call)[0]
        later = (it for it in recording.statements if it.at >= first.at and it.is_stored)
        return [it for it in later if it.table == table or (not table and it.point.kind == "rows")]

    control = trial.write.control
    first = control.at(trial.statement.point) or trial.write.statement
    owed, found = stored(control, first), stored(trial.recording, trial.statement)
    own_work = _calls_that_store_for_themselves(trial, owed, found)
    owed, found = ([it for it in changes if it.call not in own_work] for changes in (owed, found))
    by_the_call = sum(change.call == trial.statement.call for change in found)
    return len(found) < len(owed) and by_the_call < sum(change.call == first.call for change in owed)


def _calls_that_store_for_themselves(trial: Trial, owed: list[Statement], found: list[Statement]) -> set[str]:
    """Return the later calls whose changes do not make up for the one that failed.

    A store that kept the change writes it later unasked, or on top of a later call's own changes. A call
    that is given the data again, and repeats the statement or finds the row missing, knows of no failure.
    """
    usual = max(Counter(change.call for change in owed).values(), default=0)
    counts = Counter(change.call for change in found)

    def is_own_work(change: Statement) -> bool:
        if not trial.write.source.place(change.chain[-1]).takes_data:
            return False
        is_repeat = change.chain == trial.statement.chain and counts[change.call] <= usual
        before = (it for it in trial.recording.statements_of(change.call) if it.at < change.at)
        return is_repeat or any(change.table in statement.reads for statement in before)

    later = (
        change for change in found if change.call != trial.statement.call and not change.is_in_background
    )
    firsts = {change.call: change for change in reversed(list(later))}
    return {call for call, change in firsts.items() if is_own_work(change)}


def harm_by_rival(trial: Trial) -> Finding | None:
    call = trial.call
    if call.outcome == "hung":
        return HUNG()
    if call.outcome == "raised":
        return CALL_FAILED(error=first_line(call.detail, 160))
    is_left_pending = any(left.tables for left in call.leftovers) and not trial.write.call.leftovers
    if is_lost(trial, "") or is_left_pending:
        return replace(TURNED_AWAY(), may_be_noise=True) if told(trial) else NOT_STORED()
    return None


def half_committed(trial: Trial) -> Finding | None:
    """Fail a call that stored only some of the changes that the control commits together."""
    commit = trial.write.statement.commit
    usual = trial.write.control.committed_in(trial.write.statement.call)
    together = [change for change in usual if change.commit == commit and change.changed_rows]
    elsewhere = {change.point for change in usual if change.commit != commit}
    # The source may have stored the same change by another statement.
    instead = [it for it in trial.recording.committed_in(trial.statement.call) if it.point not in elsewhere]
    points = {change.point for change in instead}
    kept = by_table(change for change in together if change.point in points)
    lost = by_table(together) - by_table(instead)
    if not (kept and lost):
        return None
    stray = next(change.committed_at for change in instead if change.table in kept)
    half = HALF_COMMITTED(kept=listed(sorted(kept)), lost=listed(sorted(lost)))
    return replace(half, marks=(Mark(stray, "this commits the first half"),))


def by_table(changes: Iterable[Statement]) -> Counter[str]:
    return Counter(change.table for change in changes)
