"""Whether a store still works after an error: the same call is made again, in the same process."""

from __future__ import annotations

import functools
from dataclasses import replace

from . import compare, fixes, outcomes
from .engines import is_refusal
from .faults import FailingStatement
from .finding import Finding, Mark, Rank, advice, fails, in_doubt
from .plan import CallAgain
from .recording import Recording
from .run import Run
from .trial import Trial
from .wording import first_line

_spoilt = functools.partial(
    fails, rank=Rank.BY_AN_ERROR, habit="no clean-up after an error", fix=fixes.CLEAN_UP
)
NEXT_HANGS = _spoilt("{when}, the next call of {name} never returns", "outage")
NEXT_RAISES = _spoilt("{when}, the next call of {name} raises {error}", "outage")
NEXT_DROPPED = _spoilt("{when}, the next call of {name} returns and stores nothing", "data")
NOT_TRIED_AGAIN = advice(
    "{name} reports an error, and its next call does not try that work again",
    fix=fixes.Fix("If the work must not be skipped, mark it as done only after its commit."),
)
CANNOT_TELL = in_doubt(
    "after an error the same call did not work, but it cannot be made twice with no error either"
)


def failure(trial: Trial, run: Run) -> Finding | None:
    """A call that has committed something is left to the check on retries."""
    name, recording = trial.statement.call, trial.recording
    if not isinstance(trial.injection.fault, FailingStatement) or recording.committed_in(name):
        return None
    if not trial.write.commits_itself or trial.statement.is_in_background or trial.call.outcome == "hung":
        return None
    if trial.call.outcome == "returned" or trial.write.statement.is_in_background:
        recording = run(trial.injection, CallAgain(name))
    if not (harm := _harm(recording)):
        return None
    usual = run.reference(CallAgain(name))
    again = usual.calls.get(CallAgain.NAME)
    if not (again and again.outcome == "returned" and not compare.error_of(again)):
        return CANNOT_TELL()
    if harm.reason is NEXT_DROPPED and not _stores_again(usual) and _gives_up_a_chore(trial):
        harm = replace(NOT_TRIED_AGAIN(), marks=(Mark(trial.write.statement.chain, "this was made to fail"),))
    return replace(harm, site=trial.write.entry_point)


def _gives_up_a_chore(trial: Trial) -> bool:
    """Return whether a call that is given no data, such as a clean-up, caught and reported the error."""
    takes_data = trial.write.source.place(trial.write.statement.chain[-1]).takes_data
    return not takes_data and trial.call.outcome == "returned" and outcomes.told(trial) is not None


def _stores_again(recording: Recording) -> bool:
    return any(statement.is_stored for statement in recording.statements_of(CallAgain.NAME))


def _harm(recording: Recording) -> Finding | None:
    if (call := recording.calls.get(CallAgain.NAME)) is None:
        return None
    # The first call's error is still being raised, and its traceback may be all that holds a lock.
    if any(is_refusal(statement.error) for statement in recording.statements_of(CallAgain.NAME)):
        return None
    if call.outcome in ("hung", ""):
        return NEXT_HANGS()
    if error := compare.error_of(call):
        return NEXT_RAISES(error=first_line(error, 160))
    return None if _stores_again(recording) else NEXT_DROPPED()
