"""Makes a test's step as a twin of itself: beside a second caller, and again after a kill.

A twin is the same test, run again to the same step. Another process acts on a call only through the
database, so each twin has its own file, and an image carries what one has committed into the other's. That
needs no fork at the call, and so works on threads, event loops and DuckDB alike.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..adapter.judge.differences import MOST_REFERENCES
from ..core.snapshot import Snapshot
from ..core.steps import Address, Phase, Plan, Run, Statement, Step, Twin
from .old import judge_twins as twins
from .old.judge_steps import Judgement, by_design
from .old.judge_twins import Difference, InTurn, Made

_ABOUT_THE_SCHEMA = re.compile(r"(?is)pragma\b|.*\bsqlite_(?:temp_)?(?:master|schema)\b")
_CONTROLS = re.compile(r"(?i)(?:begin|commit|end|rollback|savepoint|release)\b|pragma\s+[\w.]+\s*=")
FOLLOWS_NO_CHANGE = "in this test the call's earlier commits change no row"
_OTHER_STATEMENTS = "the call runs other statements each time"
_MOST_READS = 8
_MOST_IN_A_SCRIPT = 4
_OTHER_SEEDS = ((2, 1), (5, 6), (7, 8), (9, 10))
"""Of the calls in turn that show what else Python's random numbers lead to. A trial's calls have 1 and 2."""
_SIMPLE = {"int", "str", "bool", "float"}


class Window(NamedTuple):
    """A time between two of a step's transactions, in which it holds no lock."""

    earlier: Statement
    """What the rest of the step may rely on: its last read, or its last change."""
    stop: Address
    """The first statement after it."""
    later: Statement
    committed: tuple[Statement, ...]
    """The changes that the step has stored by then."""

    @property
    def follows_commit(self) -> bool:
        return bool(self.committed)


class Story(NamedTuple):
    window: Window
    is_race: bool
    difference: Difference
    seconds: float
    """How long one whole call takes."""


class _Unusable(Exception):
    def __init__(self, judgement: Judgement) -> None:
        self.judgement = judgement


def windows(step: Sequence[Statement]) -> list[Window]:
    """SQLite keeps each transaction apart from others by itself, so only the times between them count."""
    changes_schema = any(each.address.kind == "schema" for each in step)
    found, earlier, committed = [], list[Statement](), dict[object, Statement]()
    starts = [index for index, each in enumerate(step) if each.opens_transaction or _interleaves(step, index)]
    for start, end in zip(starts, [*starts[1:], len(step)], strict=False):
        unit = step[start:end]
        changes = [each for each in unit if each.commit is not None]
        if unit[0].address.kind == "commit":
            changes = [each for each in step if each.committed_by == unit[0].address]
        reads = [each for each in unit if each.address.kind == "other" and not _CONTROLS.match(each.text)]
        reads = [each for each in reads if changes_schema or not _ABOUT_THE_SCHEMA.match(each.text)]
        if earlier and (changes or reads):
            later = (changes or reads)[0]
            related = [each for each in earlier if later.table and later.table in (each.table, *each.reads)]
            found.append(Window((related or earlier)[-1], unit[0].address, later, tuple(committed.values())))
        earlier += [*reads, *(each for each in changes if each.changed_rows)]
        for each in (each for each in changes if each.changed_rows):
            committed.setdefault((each.address.chain, each.table), each)
    return found


def _interleaves(step: Sequence[Statement], index: int) -> bool:
    """Whether a statement is a COMMIT before which another connection has just committed."""
    commit, before = step[index], step[index - 1]
    is_others = before.commit is not None and before.committed_by != commit.address
    return index > 0 and commit.address.kind == "commit" and is_others


class Twins:
    """Of one step, on one of its databases."""

    def __init__(self, run: Callable[[Plan], Run], phase: Phase, control: Run, usual: Statement) -> None:
        self._run, self._phase, self._usual, self._control = run, phase, usual, control
        self._step = [each for each in control.beside(usual) if each.connection.file == usual.connection.file]
        self._windows = windows(self._step)
        self._before_reads = [each for each in self._windows if each.later.commit is None][:_MOST_READS]
        self._seconds = control.steps[usual.step].ended_at - self._step[0].at
        self._first_run: Run | None = None
        self._references: list[InTurn] = []
        self._made: dict[tuple[Address, bool], Made] = {}

    def windows_of(self, usual: Statement, is_race: bool) -> list[Window]:
        after = self._window_of_reading_back(usual) if is_race else None
        return [each for each in (*self._windows_before(usual, not is_race), after) if each]

    def with_no_window(self, usual: Statement, is_race: bool) -> Judgement:
        if is_race:
            return Judgement("covered", "the change relies on nothing from before its transaction")
        before = (each for each in self._step if each.commit is not None and each.at < usual.at)
        follows_one = any(each.commit != usual.commit for each in before)
        return Judgement(
            "covered", FOLLOWS_NO_CHANGE if follows_one else "the change is in the call's first commit"
        )

    def judge(self, found: list[Window], is_race: bool) -> tuple[Judgement, Story | None]:
        try:
            story = next(filter(None, map(self._race if is_race else self._retry, found)), None)
        except _Unusable as unusable:
            return unusable.judgement, None
        if story:
            return Judgement("failing", story.difference.reason), story
        if is_race:
            return Judgement("covered", "tables and results were those of two calls in turn"), None
        return Judgement("covered", "made again after a kill, the call finished its work"), None

    def forget_trials(self) -> None:
        """The calls in turn are kept."""
        self._made.clear()

    def _windows_before(self, usual: Statement, follows_commit: bool) -> list[Window]:
        """Before each transaction that stores a line's statements. Of a loop, only the first."""
        commits = {each.commit for each in self._step if each.address.chain == usual.address.chain} - {None}
        found: dict[str, Window] = {}
        for each in self._windows:
            if each.later.commit in commits and (each.follows_commit or not follows_commit):
                found.setdefault(f"{each.later.text[:6]} {each.later.table}", each)
        return list(found.values())[:_MOST_IN_A_SCRIPT]

    def _window_of_reading_back(self, usual: Statement) -> Window | None:
        """Before a read of the table that it changed, from which a plain result may come."""
        if not self._control.steps[usual.step].result.get("?", frozenset()) & _SIMPLE:
            return None
        later = (each for each in self._before_reads if each.later.at > usual.at)
        return next((each for each in later if usual.table in each.later.reads), None)

    def _race(self, window: Window) -> Story | None:
        if window.stop not in self._first.images:
            if self._first.is_locked:
                return None
            raise _Unusable(Judgement("untried", self._first.obstacle or _OTHER_STATEMENTS))
        second = self._second(window)
        if (window.stop, True) not in self._made:
            run = self._twin(1, stops={window.stop: second.image})
            if run.is_locked:
                return None
            if window.stop not in run.images or not twins.is_same(
                run.images[window.stop], self._first.images[window.stop]
            ):
                raise _Unusable(Judgement("untried", "the call stores something else each time"))
            self._made[window.stop, True] = self._made_in(run)
        first = self._made[window.stop, True]
        removes = window.later.address.kind == "schema" or window.later.text.lower().startswith("delete")
        story = self._story(
            window, True, lambda references: twins.race(first, second.step, references, removes)
        )
        if story and self._first.has_own_lock:
            raise _Unusable(by_design("the source takes a lock of its own, which a twin cannot share"))
        return story

    def _retry(self, window: Window) -> Story | None:
        again = self._second(window)
        story = self._story(window, False, lambda references: twins.retry(again, references))
        if story is None:
            return None
        spoilt = {rows.name.lower() for rows in story.difference.rows}
        earlier = next((each for each in window.committed if each.table in spoilt), window.committed[-1])
        return story._replace(window=window._replace(earlier=earlier))

    def _story(
        self, window: Window, is_race: bool, judge: Callable[[list[InTurn]], Difference | None]
    ) -> Story | None:
        """A difference counts only if calls with other random numbers, at a later time, do not explain it."""
        if not self._references:
            self._references.append(self._in_turn(self._first, 2))
        while difference := judge(self._references):
            if not (another := self._another_reference(difference)):
                return Story(window, is_race, difference, self._seconds)
            self._references.append(another)
        return None

    def _another_reference(self, difference: Difference) -> InTurn | None:
        """None if no more of them could explain a difference."""
        if len(self._references) == 1:
            return self._in_turn(self._twin(3), 4)
        alternatives = sum(each.is_alternative for each in self._references)
        if difference.rows and self._first.draws_random and alternatives < len(_OTHER_SEEDS):
            seed, next_seed = _OTHER_SEEDS[alternatives]
            return self._in_turn(self._twin(seed), next_seed)._replace(is_alternative=True)
        is_enough = len(self._references) - alternatives >= MOST_REFERENCES
        if difference.may_be_noise and not is_enough and self._may_draw_in_sql():
            return self._in_turn(self._twin(1), 2)
        return None

    def _may_draw_in_sql(self) -> bool:
        """In a statement, or in a default, a trigger or a view, whose SQL is part of an image."""
        in_schema = b"random" in self._first.images["end"].data.lower()
        return in_schema or any(each.mentions_random for each in self._step)

    @property
    def _first(self) -> Run:
        self._first_run = self._first_run or self._run_the_first()
        return self._first_run

    def _run_the_first(self) -> Run:
        """The whole call, with an image at each window that may be asked for."""
        others = {
            each.connection.file for each in self._control.beside(self._usual) if each.commit is not None
        }
        if others - {self._usual.connection.file}:
            raise _Unusable(by_design("the call changes more than one database"))
        firsts = {each.address.chain: each for each in reversed(self._step) if each.commit is not None}
        found = [
            window
            for each in firsts.values()
            for follows in (False, True)
            for window in self._windows_before(each, follows)
        ]
        found += self._before_reads
        return self._twin(1, stops={each.stop: None for each in found})

    def _second(self, window: Window) -> Made:
        """The whole call, made on what the first had committed by a window."""
        if not window.follows_commit and not self._first.draws_random:
            return self._made_in(self._first)
        if (window.stop, False) not in self._made:
            if window.stop not in self._first.images:
                raise _Unusable(Judgement("untried", self._first.obstacle or _OTHER_STATEMENTS))
            self._made[window.stop, False] = self._call_on(self._first.images[window.stop], 2)
        return self._made[window.stop, False]

    def _in_turn(self, first: Run, seed: int) -> InTurn:
        once = self._made_in(first)
        return InTurn(once, self._call_on(once.image, seed))

    def _call_on(self, image: Snapshot, seed: int) -> Made:
        run = self._twin(seed, start=image)
        made = self._made_in(run)
        if not twins.is_same(run.images["start"], self._first.images["start"]):
            raise _Unusable(Judgement("untried", "its test stores other data in each run"))
        return made

    def _made_in(self, run: Run) -> Made:
        step = run.steps.get(self._usual.step, Step())
        if step.outcome == "hung":
            raise _Unusable(by_design("a second call waits, as it may be meant to"))
        if run.is_locked and "end" not in run.images:
            raise _Unusable(by_design("the source keeps other processes out of its database"))
        if not (step.outcome and {"start", "end"} <= run.images.keys()):
            raise _Unusable(Judgement("untried", run.obstacle or "the call was not reached a second time"))
        return Made(step, run.images["end"])

    def _twin(
        self, seed: int, start: Snapshot | None = None, stops: dict[Address, Snapshot | None] | None = None
    ) -> Run:
        usual = self._usual
        twin = Twin(usual.step, self._step[0].connection.opened_at, seed, self._seconds, start, stops or {})
        return self._run(Plan(phase=self._phase, twin=twin))
