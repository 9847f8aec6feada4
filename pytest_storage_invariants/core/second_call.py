"""Makes a test's call a second time: as another process would, or as a retry after a crash.

Another process acts on a call only through its databases. So each call is made in a run of its own, and a
snapshot carries what one has committed into the other's run. That needs no fork at the call, and so works
on threads, event loops and DuckDB alike.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from . import blame, compare
from .compare import InTurn, Made
from .finding import TEST_COMMITS, Finding, Mark, Reason, Unusable, by_design, in_doubt, untried
from .gaps import Gap, gaps_before, gaps_in
from .plan import Action, Capture, Focus, Restore
from .point import Moment, shared_callers
from .recording import Call, Recording
from .run import Run
from .snapshot import State
from .statement import Statement
from .times import LIKE_A_TIME
from .write import SourceIndex, Write

TESTS_OWN_SQL = by_design("the SQL is the test's own")
OWN_MEMORY = by_design("the source makes its own database in memory")
WAITS = by_design("a second call waits, as it may be meant to")
KEEPS_OTHERS_OUT = by_design("the source keeps other processes out of its database")
CANNOT_RUN = in_doubt("{why}")
NOT_REACHED = untried("the call was not reached a second time")
OTHER_STATEMENTS = untried("the call runs other statements each time")
OTHER_CHANGES = untried("the call stores something else each time")
OTHER_DATA = untried("its test stores other data in each run")
SOME_GAPS = Reason(
    "untried", "only {tried} of the {gaps} gaps between the call's transactions were tried", "design", "any"
)

_MOST_GAPS = 12
_MOST_READS = 8
_OTHER_SEEDS = ((2, 1), (5, 6), (7, 8), (9, 10))
"""Of the calls in turn that show what else random numbers lead to. A trial's calls have the seeds 1 and 2."""


class _Layout:
    """A call's statements on the databases that it changes, and the gaps between them."""

    def __init__(self, control: Recording, call: str, source: SourceIndex) -> None:
        every = control.statements_of(call)
        self.databases = frozenset(
            it.database for it in every if it.commit is not None and not _is_private(it, source)
        )
        self.statements = [statement for statement in every if statement.database in self.databases]
        self.gaps = gaps_in(self.statements)
        self.after_commits = [gap for gap in self.gaps if gap.committed]
        self.before_reads = [gap for gap in self.gaps if gap.later.commit is None][:_MOST_READS]

    @functools.cached_property
    def captures(self) -> tuple[Capture, ...]:
        """One for each gap that a check may ask for, so that one run serves them all."""
        changes = {change.chain: change for change in self.statements if change.commit is not None}.values()
        asked = [
            _some(gaps_before(it, self.statements, gaps))
            for it in changes
            for gaps in (self.gaps, self.after_commits)
        ]
        return tuple(
            map(Capture, dict.fromkeys(gap.point for gap in itertools.chain(*asked, self.before_reads)))
        )


_layout = functools.lru_cache(maxsize=4)(_Layout)


def _some(gaps: list[Gap]) -> list[Gap]:
    """Return the gaps to try. Of a long loop, those are the first turns and the last ones."""
    return gaps if len(gaps) <= _MOST_GAPS else [*gaps[:3], *gaps[-2:]]


def _is_private(statement: Statement, source: SourceIndex) -> bool:
    """Return whether a database is in memory by the source's own choice, and not by the test's."""
    connection = statement.connection
    if connection.is_on_file:
        return False
    return statement.is_on_new_connection or source.chooses_memory(connection, statement.chain)


def _is_as_at_the_start(state: State, first: Recording) -> bool:
    """Return whether a call that is made on this state would only repeat the first one."""
    return compare.is_identical(state, first.states.get("start", ())) and not first.draws_random


class SecondCall:
    """Raises Unusable, here or in a method, if the write's call cannot be made twice."""

    def __init__(self, write: Write, run: Run) -> None:
        if not write.commits_itself:
            raise Unusable(TEST_COMMITS())
        if write.is_relayed:
            raise Unusable(TESTS_OWN_SQL())
        if _is_private(write.statement, write.source):
            raise Unusable(OWN_MEMORY())
        self._write, self._run = write, run
        self.layout = _layout(write.control, write.statement.call, write.source)
        self.seconds = write.call.ended_at - self.layout.statements[0].at

    def gaps_before_the_write(self, after_a_commit: bool = False) -> list[Gap]:
        gaps = self.layout.after_commits if after_a_commit else self.layout.gaps
        return gaps_before(self._write.statement, self.layout.statements, gaps)

    def at_each(self, gaps: list[Gap], attempt: Callable[[Gap], Finding | None], held: Finding) -> Finding:
        """Return the first failure at any gap, or else what kept a gap from being judged, or else `held`."""
        tried, doubts = _some(gaps), []
        for finding in filter(None, map(attempt, tried)):
            if finding.status == "failing":
                return finding
            doubts.append(finding)
        if len(tried) < len(gaps):
            doubts.append(SOME_GAPS(tried=len(tried), gaps=len(gaps)))
        return doubts[0] if doubts else held

    def gap_before_reading_back(self) -> list[Gap]:
        """Return the gap before a read of the table that was changed, if a plain result may come from it."""
        changed = self._write.statement
        result = self._write.call.result
        if not (result.get("?", frozenset()) & {"int", "str", "bool", "float"} or ".output" in result):
            return []
        later = (gap for gap in self.layout.before_reads if gap.later.at > changed.at)
        return [gap for gap in later if changed.table in gap.later.reads][:1]

    def once_for_all_callers(self, spans: Sequence[tuple[Statement, Statement]]) -> None:
        """Postpone the trials if each span, from one statement to a later one, lies below the entry point."""
        keys = tuple(self._below_the_callers(earlier, later) for earlier, later in spans)
        if all(keys):
            self._run.once_for(keys)

    @property
    def first(self) -> Recording:
        """The whole call, undisturbed."""
        return self._run.reference(self._focus(1), *self.layout.captures)

    def with_fault(self, injection: Action) -> Recording:
        """Make the call under a fault, and capture its databases before and after."""
        return self._run(self._focus(1), injection)

    def made_at(self, gap: Gap) -> Made:
        """Make the whole call on what a first one had committed by a gap."""
        if not gap.committed and not self.first.draws_random:
            return self._made(self.first)
        if gap.point not in self.first.states:
            raise Unusable(CANNOT_RUN(why=why) if (why := self.first.skip_reason) else OTHER_STATEMENTS())
        if _is_as_at_the_start(state := self.first.states[gap.point], self.first):
            return self._made(self.first)
        return self._made_on(state, 2, self._run)

    def interrupted(self, gap: Gap) -> tuple[Made, Made] | None:
        """Return a call that stood still at a gap, and a second one that was made meanwhile.

        Return None if the first one holds a lock there, which keeps the second out.
        """
        if gap.point not in self.first.states:
            if self.first.is_locked:
                return None
            raise Unusable(CANNOT_RUN(why=why) if (why := self.first.skip_reason) else OTHER_STATEMENTS())
        second = self.made_at(gap)
        if compare.is_identical(second.state, self.first.states[gap.point]):  # The first cannot notice it.
            return self._made(self.first), second
        resumed = self._run(self._focus(1), Restore(gap.point, second.state))
        if resumed.is_locked:
            return None
        if not self._agrees(resumed, gap.point):
            raise Unusable(OTHER_CHANGES())
        return self._made(resumed, second.state), second

    def unexplained(self, judge: Callable[[list[InTurn]], Finding | None]) -> Finding | None:
        """Return the judge's failure, unless calls at a later time, with other random numbers, explain it."""
        references: list[InTurn] = []
        for reference in self._references():
            references.append(reference)
            if not (finding := judge(references)):
                return None
            if len(references) > 1 and not finding.comparison:
                break
        shown = (
            row for rows in (finding.comparison if finding else ()) for row in (*rows.expected, *rows.found)
        )
        if any(LIKE_A_TIME.search(row) or len(row) > 100 for row in shown):  # A long row is cut short.
            late = self._run.reference(replace(self._focus(3), is_late=True))
            return judge([*references, self._in_turn(late, 4)])
        return finding

    def site_of(self, gap: Gap) -> str:
        """Return the function that holds a gap."""
        return blame.parting(gap.later.chain, [gap.earlier.chain], self._write.source.place)[0]

    def blaming_the_gap(self, finding: Finding, gap: Gap, *marks: Mark) -> Finding:
        site, cause = blame.parting(gap.later.chain, [gap.earlier.chain], self._write.source.place)
        return replace(finding, site=site, cause=cause, at=gap.later.chain, marks=marks)

    def _references(self) -> Iterator[InTurn]:
        yield self._in_turn(self.first, 2)
        yield self._in_turn(self._run.reference(self._focus(3)), 4)
        for seed, next_seed in _OTHER_SEEDS if self.first.draws_random else ():
            yield self._in_turn(self._run.reference(self._focus(seed)), next_seed)._replace(
                is_alternative=True
            )

    def _in_turn(self, first: Recording, seed: int) -> InTurn:
        once = self._made(first)
        is_idle = _is_as_at_the_start(once.state, first)
        twice = once if is_idle else self._made_on(once.state, seed, self._run.reference)
        return InTurn(once, twice, before=first.states["start"])

    def _made_on(self, state: State, seed: int, run: Callable[[Action, Action], Recording]) -> Made:
        recording = run(self._focus(seed), Restore("start", state))
        made = self._made(recording, state)
        if recording.is_locked:
            raise Unusable(KEEPS_OTHERS_OUT())
        if not self._agrees(recording, "start"):
            raise Unusable(OTHER_DATA())
        return made

    def _agrees(self, recording: Recording, moment: Moment) -> bool:
        """Return whether a run had come to the same rows as the first one."""
        if moment not in recording.states:
            return False
        found, usual = dict(recording.states[moment]), dict(self.first.states[moment])
        return all(compare.is_same(((0, found[n]),), ((0, usual[n]),)) for n in found.keys() & usual.keys())

    def _made(self, recording: Recording, given: State = ()) -> Made:
        call = recording.calls.get(self._write.statement.call, Call())
        if call.outcome == "hung":
            raise Unusable(WAITS())
        if recording.is_locked and "end" not in recording.states:
            raise Unusable(KEEPS_OTHERS_OUT())
        if not (call.outcome and {"start", "end"} <= recording.states.keys()):
            raise Unusable(CANNOT_RUN(why=recording.skip_reason) if recording.skip_reason else NOT_REACHED())
        # A database that the call did not come to stays as it was.
        whole = dict((*self.first.states.get("start", ()), *given, *recording.states["end"]))
        return Made(call, tuple(sorted(whole.items())))

    def _focus(self, seed: int) -> Focus:
        return Focus(self._write.statement.call, self.layout.databases, seed, self.seconds)

    def _below_the_callers(self, earlier: Statement, later: Statement) -> tuple[object, ...]:
        """Return what is the same for every entry point that only calls the function of both statements.

        Return nothing if that function is the entry point.
        """
        place, one, other = self._write.source.place, earlier.chain, later.chain
        shared = len(shared_callers(one, other))
        below = [place(chain[-shared - 1]).function for chain in (one, other) if len(chain) > shared]
        if shared and below and (len(below) == 1 or below[0] != below[1]):
            shared -= 1  # One line holds the gap, as `save(load() + 1)` does, so it is more than a caller.
        shared = min(shared, len(blame.without_helpers(other, place)) - 1)
        handlers = tuple(line for line in other[len(other) - shared :] if place(line).catches)
        return (one[:-shared], other[:-shared], handlers) if shared else ()
