"""The experiments at one statement: a control first, and then each fault that a chosen check needs."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence

from ...verdict import Event, SiteVerdict
from ..wording import first_line
from . import checkers
from .checkers import CIRCUMSTANCES, Judgement
from .checks import SITE_CHECKS
from .runs import Address, FaultName, Reach, Run, Spot

Repeat = Callable[[Reach, Address, FaultName], Run]

_MOST_TESTS = 3


def try_spot(
    spot: Spot, reaches: Sequence[Reach], check_ids: Sequence[str], run: Repeat
) -> Iterator[tuple[str, SiteVerdict]]:
    """`reaches` are the tests that reach the statement, the most suitable first."""
    first: Address = (spot.chain, spot.kind, 1)
    reach, control, obstacle = _clean_control(reaches, first, run)
    run_once = functools.cache(lambda address, fault: run(reach, address, fault))
    for check_id in check_ids:
        for fault in SITE_CHECKS[check_id].faults_at(spot):
            if check_id == "checkpoint.refusal_is_not_fatal" and not (obstacle or control.changes_rows):
                continue
            disturbed = Run()
            if obstacle:
                judgement = Judgement("untried", obstacle)
            else:
                judgement, disturbed = _judge(check_id, fault, first, control, run_once)
            yield check_id, _site_verdict(spot, reach, fault, judgement, disturbed)


def _clean_control(reaches: Sequence[Reach], address: Address, run: Repeat) -> tuple[Reach, Run, str]:
    """A test whose control run is clean, or else why there is none. One that changes a row is preferred."""
    usable = [each for each in reaches if each.passed and not each.older_database]
    if not usable:
        older = next((each.older_database for each in reaches if each.passed), "")
        cause = (
            f"its tests change {older}, which was there before the run"
            if older
            else "no test that reaches it passes"
        )
        return reaches[0], Run(), cause
    controls = []
    for reach in usable[:_MOST_TESTS]:
        control = run(reach, address, "none")
        controls.append((reach, control, checkers.unusable(control)))
        if not (controls[-1][2] or control.changed_nothing):
            return controls[-1]
    return min(controls, key=lambda each: bool(each[2]))


def _judge(
    check_id: str, fault: FaultName, first: Address, control: Run, run: Callable[[Address, FaultName], Run]
) -> tuple[Judgement, Run]:
    address, is_own = first, True
    if fault == "reader" and not control.is_on_file:
        return Judgement("untried", "its test keeps the database in memory"), Run()
    if fault == "error" and control.repeats > 1:  # With an earlier row before it, half a batch can show.
        address = (*first[:2], 2)
    elif fault in ("lock", "brief"):
        if control.lock_taken_at is None:
            return Judgement("untried", "the test holds the write lock before the call"), Run()
        address = control.lock_taken_at
        is_own = address == first or address[1] == "begin"
    if address != first and fault == "error":
        control = run(address, "none")
        if obstacle := checkers.unusable(control):
            return Judgement("untried", obstacle), Run()
    disturbed = run(address, fault)
    if address[1] == "begin":  # A BEGIN has no table, so the change that follows it is counted instead.
        control = run(address, "none")
    judgement = checkers.not_fired(disturbed, fault) or SITE_CHECKS[check_id].judge(control, disturbed)
    if judgement.status == "failing" and not is_own:
        return Judgement("untried", "an earlier statement takes its lock, and fails there"), disturbed
    return judgement, disturbed


def _site_verdict(spot: Spot, reach: Reach, fault: FaultName, judgement: Judgement, run: Run) -> SiteVerdict:
    entry_points = (run.entry_point or spot.entry_point,)
    if judgement.status != "failing":
        return SiteVerdict(
            spot.site, judgement.status, judgement.reason, spot.where, entry_points, reach.test
        )
    lead = (
        f"after `{first_line(run.statement, 60)}` was made to fail"
        if fault == "error"
        else f"while {CIRCUMSTANCES[fault]}"
    )
    detail = run.detail if run.outcome == "hung" else ""
    reason = f"{lead}, {judgement.reason}"
    history = _history(run, fault)
    return SiteVerdict(
        spot.site, "failing", reason, spot.where, entry_points, reach.test, detail, history, spot.engine
    )


def _history(run: Run, fault: FaultName) -> tuple[Event, ...]:
    *statements, (_, end, _) = run.events
    outcome = "violated" if run.outcome == "returned" else run.outcome
    call = f"{run.entry_point.rpartition(':')[2]}()"
    error = first_line(run.detail) if run.outcome == "raised" else ""
    ends = [at for _, at, _ in run.events[1:]]
    return (
        Event("rival", CIRCUMSTANCES[fault], 0.0, round(end, 6), "held"),
        *(
            Event(
                "application",
                first_line(text, 80),
                round(at, 6),
                round(until, 6),
                "raised" if raised else "ok",
                first_line(raised),
            )
            for (text, at, raised), until in zip(statements, ends, strict=True)
        ),
        Event("application", call, 0.0, round(end, 6), outcome, error, culprit=True),
    )
