"""Makes a test's call twice on the same objects, in turn or overlapping, from two threads or tasks."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from . import compare
from .compare import InTurn, Made
from .effects import Overlapped
from .finding import TEST_COMMITS, Finding, Unusable, by_design, in_doubt
from .plan import CallAgain, Overlap
from .recording import Call, Recording
from .run import Run
from .second_call import CANNOT_RUN, NOT_REACHED, OTHER_STATEMENTS, TESTS_OWN_SQL, WAITS
from .times import LIKE_A_TIME
from .write import Write

TESTS_CHOICE = by_design("the test chose the connection, and other callers may each have their own")
PRIVATE = by_design("the test calls a private function, whose callers may hold a lock")
IN_BACKGROUND = by_design("it runs in the background, where its call may not wait for it")
ONE_THREAD = by_design("a second thread cannot make the call even in turn: {error}")
NEVER_ENDS = in_doubt("the two calls did not both end")
SHARED_INSIDE = in_doubt("the call opens a connection for its own threads, which a second call cannot share")
_OPENS = re.compile(r"open|connect|init|set_?up|start|migrat|enter__|_app$")


def only_opens(write: Write) -> bool:
    """Return whether a call is the one that opens the store, which is made before any caller can share it."""
    is_kept = write.call.keeps_connection or _name(write) == "__init__"
    return (
        is_kept and bool(_OPENS.search(_name(write))) and all(it.is_on_new_connection for it in write.beside)
    )


def has_own_connection(write: Write) -> bool:
    """Return whether a call opens all that it uses, and lets go of it. Raises Unusable if that is unclear."""
    if write.call.keeps_connection or not all(it.is_on_new_connection for it in write.beside):
        return False
    if any(it.is_handed_on and it.thread != it.connection.thread for it in write.beside):
        raise Unusable(SHARED_INSIDE())
    return True


def _name(write: Write) -> str:
    return write.entry_point.rpartition(":")[2].rpartition(".")[2]


class Raced(NamedTuple):
    first: Made
    second: Call
    shut_out_until: int


class Overlaps:
    """Raises Unusable, here or in a method, if the write's call cannot be made twice."""

    def __init__(self, write: Write, run: Run) -> None:
        changes = [it for it in write.beside if it.point.kind in ("rows", "schema") and it.is_stored]
        if not all(map(write.control.commits_itself, changes)):
            raise Unusable(TEST_COMMITS())
        if write.is_relayed:
            raise Unusable(TESTS_OWN_SQL())
        # Under a web framework, what a view awaits from aiosqlite looks like work in the background.
        if write.statement.is_in_background and write.statement.stack not in ("aiosqlite", "sqlalchemy"):
            raise Unusable(IN_BACKGROUND())
        name = _name(write)
        if name.startswith("_") and not name.endswith("__"):
            raise Unusable(PRIVATE())
        self._call, self._run = write.statement.call, run
        self._databases = frozenset(statement.database for statement in changes)
        self._seconds = 1 + 3 * (write.call.ended_at - write.beside[0].at)
        usual = run.reference(self._action(None, 1))
        outcome, second = self._outcome(usual), usual.calls[CallAgain.NAME]
        self.pauses = outcome.pauses
        if write.statement.is_in_background and (
            outcome.outlives_call or not usual.at(write.statement.point)
        ):
            raise Unusable(IN_BACKGROUND())
        if write.source.may_be_lent(write.statement, outcome):
            raise Unusable(TESTS_CHOICE())
        error = compare.error_of(second)
        if "same thread" in error or (
            error and not usual.statements_of(CallAgain.NAME) and not compare.is_turned_away(second)
        ):
            raise Unusable(ONE_THREAD(error=error.partition("\n")[0][:120]))

    def at(self, pause: int) -> Raced:
        """Make the second call while the first stands still at one of `pauses`."""
        recording = self._run(self._action(pause, 1))
        outcome = self._outcome(recording, NEVER_ENDS())
        if not outcome.has_paused:
            raise Unusable(OTHER_STATEMENTS())
        first = Made(recording.calls[self._call], recording.states.get("end", ()))
        return Raced(first, recording.calls[CallAgain.NAME], outcome.shut_out_until)

    def unexplained(self, judge: Callable[[list[InTurn]], Finding | None]) -> Finding | None:
        """Return the judge's failure, unless calls at a later time, with other random numbers, explain it."""
        references = [self._in_turn(1)]
        if not judge(references):
            return None
        references.append(self._in_turn(2))
        finding = judge(references)
        shown = [row for it in (finding.comparison if finding else ()) for row in (*it.expected, *it.found)]
        if any(LIKE_A_TIME.search(row) or len(row) > 100 for row in shown):  # A long row is cut short.
            return judge([*references, self._in_turn(3, is_late=True)])
        return finding

    def _in_turn(self, seed: int, is_late: bool = False) -> InTurn:
        recording = self._run.reference(self._action(None, seed, is_late))
        after_first = self._outcome(recording).after_first
        return InTurn(
            Made(recording.calls[self._call], after_first),
            Made(recording.calls[CallAgain.NAME], recording.states.get("end", ())),
            before=recording.states.get("start", ()),
        )

    def _action(self, pause: int | None, seed: int, is_late: bool = False) -> Overlap:
        return Overlap(self._call, self._databases, seed, self._seconds, is_late, pause)

    def _outcome(self, recording: Recording, if_hung: Finding | None = None) -> Overlapped:
        if recording.skip_reason:
            raise Unusable(CANNOT_RUN(why=recording.skip_reason))
        if not (recording.overlapped and self._call in recording.calls):
            raise Unusable(NOT_REACHED())
        calls = (recording.calls.get(name, Call()) for name in (self._call, CallAgain.NAME))
        if any(call.outcome in ("", "hung") for call in calls):
            raise Unusable(if_hung or WAITS())
        if self._databases and "end" not in recording.states:
            raise Unusable(OTHER_STATEMENTS())
        return recording.overlapped
