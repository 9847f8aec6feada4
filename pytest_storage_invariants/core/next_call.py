"""Whether a store still works after an error: the same call is made again, in the same process."""

from __future__ import annotations

import functools
from dataclasses import replace

from . import compare, fixes
from .engines import is_refusal
from .faults import FailingStatement
from .finding import Finding, Rank, fails, in_doubt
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
    undisturbed = run.reference(CallAgain(name)).calls.get(CallAgain.NAME)
    can_be_repeated = undisturbed and undisturbed.outcome == "returned" and not compare.error_of(undisturbed)
    return replace(harm, site=trial.write.entry_point) if can_be_repeated else CANNOT_TELL()


def _harm(recording: Recording) -> Finding | None:
    if (call := recording.calls.get(CallAgain.NAME)) is None:
        return None
    statements = recording.statements_of(CallAgain.NAME)
    # The first call's error is still being raised, and its traceback may be all that holds a lock.
    if any(is_refusal(statement.error) for statement in statements):
        return None
    if call.outcome in ("hung", ""):
        return NEXT_HANGS()
    if error := compare.error_of(call):
        return NEXT_RAISES(error=first_line(error, 160))
    return None if any(statement.is_stored for statement in statements) else NEXT_DROPPED()
