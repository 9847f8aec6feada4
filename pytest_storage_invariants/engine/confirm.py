"""Calls a check so that nothing it raises ends the run, and calls it again before a failure is believed."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple

from ..core.endings import ChildDied
from ..core.finding import Finding, Unusable, in_doubt
from ..core.plan import Plan
from ..core.run import Postponed, Run

CHECK_RAISED = in_doubt("the check raised {error}")
NOT_REPEATED = in_doubt("a failure could not be repeated")

Attempt = Callable[[Run], Iterable[Finding]]
"""A check's logic, with its subject."""

_REPEATS_WITH_THREADS = 5


class Found(NamedTuple):
    finding: Finding
    position: int
    """Among the findings of its check."""
    trials: list[Plan]
    """The plans that it rests on."""


def findings(attempt: Attempt, run: Run, most: int | None = None) -> list[Found]:
    """Return the check's findings, or only the first so many. Raises Postponed."""
    found: list[Found] = []

    def add(finding: Finding) -> None:
        found.append(Found(finding, len(found), run.trials))
        run.trials = []

    run.trials = []
    try:
        for finding in attempt(run):
            add(finding)
            if len(found) == most:
                break
    except Unusable as unusable:
        add(unusable.finding)
    except (Postponed, ChildDied):
        raise
    except Exception as error:
        add(CHECK_RAISED(error=f"{type(error).__name__}: {error}"))
    return found


def guarded(logic: Callable[[], Finding | None]) -> Finding | None:
    """Return the finding of a check that only reads a recording."""
    try:
        return logic()
    except Exception as error:
        return CHECK_RAISED(error=f"{type(error).__name__}: {error}")


def confirmed(
    attempt: Attempt, run: Run, failure: Found, whole: bool = False, has_threads: bool = False
) -> Finding:
    """Return the failure if new trials show it again. With `whole`, those have their fixtures' teardown."""

    def again() -> Finding:
        found = findings(attempt, run.without(failure.trials, whole), failure.position + 1)
        return found[-1].finding if found else NOT_REPEATED()

    for _ in range(_REPEATS_WITH_THREADS if has_threads else 1):
        if (status := again().status) == "failing":
            continue
        # The teardown may be what reports the error.
        if status == "covered" and whole and not has_threads and (third := again()).status == "covered":
            return third
        return replace(NOT_REPEATED(), site=failure.finding.site)
    return failure.finding
