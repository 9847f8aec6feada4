"""One run of a team's test, as plain data: its calls, their statements, and what came of the plan."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from .effects import Effect, LongList, Overlapped, Reopening, StoreHistory
from .inputs import UNKNOWN, Inputs
from .point import Line, Moment, Point
from .refusal import Refusal
from .reports import Report
from .snapshot import State
from .statement import Statement

Result = Mapping[str, frozenset[str]]
"""A value taken apart: the words at each path into it."""


STATUS = ".<status>"
"""The path of an HTTP status or an exit status. A value's own key or attribute `status` is not one."""


class Test(NamedTuple):
    id: str
    position: int
    """It stands in for an id that is different each time that the tests are collected."""
    file: str
    parent: str
    """Tests with the same parent share fixtures."""


class Leftover(NamedTuple):
    """A transaction that was open when a call had ended."""

    tables: tuple[str, ...] = ()
    """The tables with changes that are pending."""
    holds_lock: bool = False
    is_aborted: bool = False
    is_explicit: bool = False
    """The source began it, so its next BEGIN fails, or its next statement joins it."""
    is_on_new_connection: bool = False
    """The call opened the connection, which the error's traceback may be all that holds."""


@dataclass
class Call:
    """A call from the test that ran statements of the source, with the work that it handed on."""

    outcome: Literal["returned", "raised", "hung", ""] = ""
    detail: str = ""
    """The text of the error, or the stacks."""
    is_waiting: bool = False
    """Whether it `hung` in a wait that would have ended by itself."""
    raises_the_fault: bool = False
    """Whether what it raised is a fault's error, or was raised from one."""
    raises_own_error: bool = False
    """Whether the project defines the class of what it raised, or that error has a 4xx status."""
    result: Result = field(default_factory=dict)
    ids: frozenset[str] = frozenset()
    """Under a `Focus`: the ids in what it returned, which `result` leaves out as noise."""
    answer: str = ""
    """What it returned, in a few words for people."""
    reports: tuple[Report, ...] = ()
    counted: Mapping[str, float] = field(default_factory=dict)
    """After a checkpoint: by how much each number in the running objects and modules changed."""
    commits: int = 0
    """How many of the run's commits had been made when it ended."""
    leftovers: tuple[Leftover, ...] = ()
    lacks_cleanup: bool = False
    """Whether the test kept the application's own clean-up after a request from running."""
    keeps_connection: bool = True
    """False if it opened connections and nothing held them afterwards."""
    writes_files: bool = False
    ended_at: float = 0.0


@dataclass(eq=False)
class Recording:
    """The watched run of a test has no calls, and only the first statement of each kind from each chain."""

    statements: list[Statement] = field(default_factory=list)
    calls: dict[str, Call] = field(default_factory=dict)
    """By a name that is the same in every run of the test."""
    test_passed: bool = False
    has_no_failure: bool = False
    """In the watched run: the test passed, was skipped, or failed as it is marked to."""
    refusals: list[Refusal] = field(default_factory=list)
    """What confinement refused."""
    skip_reason: str = ""
    """Why the test could not be run as planned."""
    inputs: Inputs = UNKNOWN
    """In the watched run, the last test of a batch has those of the whole batch."""

    effect: Effect | None = None
    overlapped: Overlapped | None = None
    states: dict[Moment, State] = field(default_factory=dict)
    stores: list[StoreHistory] = field(default_factory=list)
    reopening: Reopening | None = None
    long_list: LongList | None = None
    draws_random: bool = False
    """The call in focus drew random numbers."""
    is_locked: bool = False
    """A lock kept a database from being captured or restored."""
    has_own_lock: bool = False
    """The source has locked a file or used a socket, with which it may keep other processes out."""

    further: list[Statement] = field(default_factory=list)
    """The watched run's queued changes, and those with other SQL from a chain among `statements`."""
    outside: dict[Line, str] = field(default_factory=dict)
    """The summary of each write by the project's own code outside the source."""
    tables: set[str] = field(default_factory=set)
    """The tables whose rows anything changed."""
    size: int = 0
    """Its statements, a long one counting as several. Unlike its time, this is the same in every run."""
    seconds: float = 0.0
    slept: float = 0.0
    """The seconds of sleep that the test's own thread asked for."""
    has_database: bool = False
    unseen_drivers: frozenset[str] = frozenset()
    """The loaded drivers of SQLite or DuckDB whose statements cannot be seen."""
    has_threads: bool = False
    """Whether the test ran the source on threads of its own."""
    has_fixed_port: bool = False

    @property
    def changes(self) -> list[Statement]:
        """The watched run's changes of rows and of the schema."""
        return [it for it in (*self.statements, *self.further) if it.point.kind in ("rows", "schema")]

    def at(self, point: Point) -> Statement | None:
        return self._by_point.get(point)

    def statements_of(self, call: str) -> list[Statement]:
        return self._by_call.get(call, [])

    def commits_itself(self, statement: Statement) -> bool:
        """Return whether a change had been committed by the end of its own call."""
        return statement.commit is not None and statement.commit < self.calls[statement.call].commits

    def committed_in(self, call: str) -> list[Statement]:
        """Return the changes that a call both made and committed."""
        return [statement for statement in self.statements_of(call) if self.commits_itself(statement)]

    @functools.cached_property
    def _by_point(self) -> dict[Point, Statement]:
        return {statement.point: statement for statement in reversed(self.statements)}

    @functools.cached_property
    def _by_call(self) -> dict[str, list[Statement]]:
        by_call: dict[str, list[Statement]] = {}
        for statement in self.statements:
            by_call.setdefault(statement.call, []).append(statement)
        return by_call
